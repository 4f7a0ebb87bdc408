"""Adjacency matrices in NumPy, MATLAB and Matrix Market files."""

import inspect
import io
from collections.abc import Callable
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse as sp
lazy from scipy.io import loadmat, mmread

from nx_sbm_multi.readers.labels import natural_key, sided_names
from nx_sbm_multi.readers.matrices import unstacked
from nx_sbm_multi.readers.sources import Source


def _as_arrays(read: Any, stream: Any) -> Any:
    """Ask for sparse arrays where SciPy offers them, since it warns otherwise."""
    offered = "spmatrix" in inspect.signature(read).parameters
    return read(stream, **({"spmatrix": False} if offered else {}))


def _read_numpy(stream: Any) -> dict[str, Any]:
    content = np.load(stream, allow_pickle=False)
    if isinstance(content, np.ndarray):
        return {"": content}
    if "format" in content and "shape" in content:
        stream.seek(0)
        return {"": sp.load_npz(stream)}
    return dict(content)


def _read_matlab(stream: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in _as_arrays(loadmat, stream).items():
        cells = (
            value.ravel("F")
            if getattr(value, "dtype", None) == np.dtype(object)
            else None
        )
        found |= (
            {name: value}
            if cells is None
            else {f"{name} {at}": x for at, x in enumerate(cells)}
        )
    return found


def _read_market(stream: Any) -> dict[str, Any]:
    return {"": _as_arrays(mmread, stream)}


READERS: dict[str, Callable[[Any], dict[str, Any]]] = {
    ".npy": _read_numpy,
    ".npz": _read_numpy,
    ".mat": _read_matlab,
    ".mtx": _read_market,
}


def read_matrix_file(source: Source) -> dict[str, Any]:
    """Return the matrices in `source` by name: the square ones, if there are any."""
    with source.open() as stream:
        data = io.BytesIO(stream.read())
    try:
        content = READERS[source.suffix](data)
    except Exception as error:
        cause = (
            "it holds Python objects, which are never loaded"
            if "pickle" in str(error)
            else error
        )
        raise ValueError(
            f"{source} cannot be read as {source.suffix}: {cause}"
        ) from None
    found: dict[str, Any] = {}
    for name in sorted(content, key=natural_key):
        shape: Any = getattr(value := content[name], "shape", ())
        if (
            len(shape) in (2, 3)
            and min(shape[:2] if shape[0] > 1 else shape[1:]) > 1
            and value.dtype.kind in "biuf"
        ):
            found |= (
                {name: value}
                if len(shape) == 2
                else {
                    f"{name} {at}".strip(): x for at, x in enumerate(unstacked(value))
                }
            )
    if not found:
        raise ValueError(f"{source} holds no matrix of numbers")
    return {name: x for name, x in found.items() if x.shape[0] == x.shape[1]} or found


def as_two_mode(matrix: Any) -> nx.Graph:
    """Return the graph between the rows and the columns of `matrix`."""
    graph = nx.bipartite.from_biadjacency_matrix(
        sp.coo_array(getattr(matrix, "values", matrix))
    )
    if not hasattr(matrix, "columns"):
        return graph
    rows, columns = sided_names(list(matrix.index), list(matrix.columns))
    return nx.relabel_nodes(graph, dict(enumerate(rows + columns)))
