"""What is known of the nodes, as a block of numbers for each feature."""

from collections.abc import Hashable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp

from nx_sbm_multi._types import Array, Node

# A number is cut at quantiles, more for more nodes, so that a middle range can mark a
# community.
BINS = 8, 32
# More columns of numbers than this are one feature, as an embedding or word counts are.
MAX_SEPARATE = 20


def is_missing(value: Any) -> bool:
    """Tell whether `value` is None, NaN, or one of the missing values of pandas."""
    return (
        value is None
        or type(value).__name__ in ("NAType", "NaTType")
        or (isinstance(value, Real) and value != value)
    )


def read_known(known: Any, nodes: Sequence[Node]) -> tuple[Array, list[Hashable]]:
    """Return the number of each node's known group, or -1; and the groups' names."""
    if not hasattr(known, "items"):
        raise ValueError(
            f"known must be a dict from nodes to groups, not {type(known).__name__}"
        )
    given = {node: name for node, name in known.items() if not is_missing(name)}
    names: dict[Hashable, int] = {}
    numbers = [
        names.setdefault(given[x], len(names)) if x in given else -1 for x in nodes
    ]
    if given and not names:
        raise ValueError(
            f"known names no node: it has {next(iter(given))!r}, and the snapshots "
            f"{nodes[0]!r}"
        )
    return np.array(numbers, np.int32), list(names)


def read_features(
    features: Any, nodes: Sequence[Node], attributes: Mapping[Node, Any]
) -> dict[Hashable, sp.csr_array]:
    """Return ``N × columns`` numbers for each feature; a missing value is all 0."""
    if sp.issparse(features) or (
        isinstance(features, np.ndarray) and features.dtype.kind in "biuf"
    ):
        return {"features": _by_row(features, nodes)}
    if hasattr(features, "iloc"):
        frame = features.to_frame() if features.ndim == 1 else features
        if not frame.index.is_unique:
            raise ValueError(
                "features has two rows for "
                f"{frame.index[frame.index.duplicated()][0]!r}"
            )
        if (frame.index.get_indexer(list(nodes)) < 0).all():
            raise ValueError(
                f"no row of features is a node, such as {nodes[0]!r}: index it by node"
            )
        frame, blocks = frame.reindex(list(nodes)), {}
        if (
            len((numbers := frame.select_dtypes(["number", "bool"])).columns)
            > MAX_SEPARATE
        ):
            blocks["numbers"] = _standardised(numbers.to_numpy(float, na_value=np.nan))
            frame = frame.drop(columns=numbers.columns)
        return blocks | {
            name: _column(cells.tolist(), cells.dtype == "category")
            for name, cells in frame.items()
        }
    columns = {}
    for name in [features] if isinstance(features, str) else features:
        if not isinstance(name, Hashable):
            raise ValueError(
                "features must be attribute names, a data frame, or a NumPy or "
                "SciPy matrix"
            )
        columns[name] = [attributes.get(node, {}).get(name) for node in nodes]
        if all(map(is_missing, columns[name])):
            listed = (
                ", ".join(sorted(map(repr, set().union(*attributes.values()))))
                or "none"
            )
            raise ValueError(f"no node has the attribute {name!r}; they have: {listed}")
    return {name: _column(values, False) for name, values in columns.items()}


def _by_row(matrix: Any, nodes: Sequence[Node]) -> sp.csr_array:
    """Return the row of each node, which is a number or, from a file, its text."""
    matrix = matrix.reshape(-1, 1) if matrix.ndim == 1 else matrix
    rows = np.array([int(str(x)) if str(x).isdecimal() else -1 for x in nodes])
    held = np.flatnonzero((rows >= 0) & (rows < matrix.shape[0]))
    if not len(held):
        raise ValueError(
            "row i of a matrix of features is the node i, but the nodes are like "
            f"{nodes[0]!r}: use a data frame indexed by node"
        )
    if not sp.issparse(matrix):
        matrix = (
            _standardised(matrix)
            if matrix.shape[1] > 1
            else _column(matrix[:, 0].tolist(), False)
        )
    chosen = sp.csr_array(
        (np.ones(len(held)), (held, rows[held])), (len(nodes), matrix.shape[0])
    )
    block = chosen @ sp.csr_array(matrix)
    block.data[~np.isfinite(block.data)] = 0
    return block


def _standardised(matrix: Array) -> sp.csr_array:
    values = np.ma.masked_invalid(matrix.astype(float))
    if np.ma.filled(values == 0, True).mean() < 0.5:
        values = (values - values.mean(axis=0)) / values.std(axis=0)
    return sp.csr_array(values.filled(0))


def _column(values: list[Any], categorical: bool) -> sp.csr_array:
    """Return a column for each category, word or range of numbers."""
    given = [at for at, value in enumerate(values) if not is_missing(value)]
    cells = [values[at] for at in given]
    if not categorical and all(isinstance(x, Real) for x in cells):
        numbers = np.array(cells, float)
        # Whole numbers that repeat may be codes, so each gets a column.
        bins = int(np.clip(len(cells) ** 0.5, *BINS))
        whole = not (numbers[np.isfinite(numbers)] % 1).any()
        if len(set(cells)) > (len(cells) / BINS[0] if whole else bins):
            cuts = np.sort(numbers)[np.arange(1, bins) * len(numbers) // bins]
            cells = cuts.searchsorted(numbers).tolist()
    elif cells and all(
        isinstance(x, np.ndarray | list)
        and len(x) == len(cells[0])
        and all(isinstance(y, Real) for y in x)
        for x in cells
    ):
        vectors = np.full((len(values), len(cells[0])), np.nan)
        vectors[given] = cells
        return _standardised(vectors)
    columns: dict[Any, int] = {}
    entries = [
        (row, columns.setdefault(word, len(columns)))
        for row, cell in zip(given, cells, strict=True)
        for word in (
            sorted(cell, key=str)
            if isinstance(cell, list | set | frozenset)
            else [cell]
        )
    ]
    places = tuple(np.array(entries, int).reshape(-1, 2).T)
    return sp.csr_array(
        (np.ones(len(entries)), places), (len(values), max(len(columns), 1))
    )
