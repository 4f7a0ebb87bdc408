"""Reads one matrix: SciPy, NumPy, or a data frame with the names of its nodes."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import networkx as nx
import numpy as np
import scipy.sparse as sp

from nx_sbm_multi._types import Array, Node
from nx_sbm_multi.snapshots import pairs as packed
from nx_sbm_multi.snapshots.arrays import Snapshot
from nx_sbm_multi.snapshots.edges import (
    ROUNDING,
    check_weights,
    paired,
    run_one_way,
    simplify,
)
from nx_sbm_multi.snapshots.nodes import NodeIndex

# An array with no more columns than this may be a list of edges.
EDGE_COLUMNS = 4
# Up to this many nodes, the positions in a full matrix are kept for the next one.
MAX_KEPT_TRIANGLE = 2_000
# With fewer entries, sorting them is the quicker test of symmetry.
MIN_PROBED_ENTRIES = 10_000
_NO_MATRIX = (
    "this table is no matrix: read one with a row for each edge with "
    "Snapshots.from_edgelist(), or give a matrix its node names as the index"
)


def is_matrix(candidate: object) -> bool:
    """Tell whether `candidate` is one matrix, and not a stack of them."""
    if isinstance(candidate, np.ndarray):
        return candidate.ndim < 3 and (candidate.ndim == 2 or candidate.dtype != object)
    return sp.issparse(candidate) or hasattr(candidate, "columns")


def unstacked(stack: Array) -> Array:
    """Return a stack of matrices with the snapshots along its first axis."""
    first, second, third = stack.shape
    if first == second == third and first:
        slices = stack[0], stack[:, :, 0]
        leads, trails = (np.allclose(x, x.T, equal_nan=True) for x in slices)
        return np.moveaxis(stack, 2, 0) if trails and not leads else stack
    return np.moveaxis(stack, 2, 0) if first == second else stack


def read_matrix(matrix: Any, index: NodeIndex, weighted: bool) -> Snapshot:
    """Return the edges and nodes of `matrix`, numbered by `index`.

    A rectangular one is two-mode. Without names, its columns are numbered after its
    rows.
    """
    rows: Sequence[Node] | None = None
    columns: Sequence[Node] | None = None
    if hasattr(matrix, "columns"):
        matrix, rows, columns = _frame(matrix)
    _check(matrix)
    height, width = matrix.shape
    if rows is None or columns is None:
        rows = range(height)
        first = 0 if height == width else height
        columns = range(first, first + width)
        names: Sequence[Node] = range(first + width)
    else:
        numbers = {name: at for at, name in enumerate(dict.fromkeys([*rows, *columns]))}
        names = list(numbers)
    present, aligned = index.add(names), rows == columns
    if aligned and weighted and (upper := _full(matrix) or _mirrored(matrix)):
        snapshot = Snapshot(*upper, present)
    else:
        source, target, values = _entries(matrix)
        if isinstance(names, range):
            target = target if aligned else target + height
        else:
            target = np.array([numbers[name] for name in columns], int).take(target)
        if weighted and not np.isfinite(values.sum()):
            values = np.where(source == target, 0, values)
            check_weights(values, lambda at: (names[source[at]], names[target[at]]))
        pairs, weights, arcs = paired(
            source, target, values if weighted else values != 0
        )
        snapshot = Snapshot(pairs, weights, present, arcs=arcs)
    if height and width and len(names) == height + width:
        sides = (np.arange(len(names)) >= height).astype(np.int8)
        snapshot = snapshot._replace(arcs=None, sides=sides)
    arcs = snapshot.arcs
    snapshot = snapshot._replace(in_order=arcs is None or run_one_way(arcs))
    if index.is_range or np.array_equal(present, np.arange(len(present))):
        return snapshot
    return snapshot._replace(present=np.arange(len(present))).renumbered(present)


def _frame(frame: Any) -> tuple[Any, list[Node] | None, list[Node] | None]:
    """Return the numbers of a data frame, and the names of its rows and columns."""
    if not hasattr(frame, "to_numpy") or (cells := frame.to_numpy()).dtype.kind in "US":
        raise nx.NetworkXError(_NO_MATRIX)
    columns = list(frame.columns)
    rows = list(getattr(frame, "index", range(len(cells))))
    if cells.dtype == object:
        if any(isinstance(cell, str) for cell in cells[:1].ravel()):
            raise nx.NetworkXError(_NO_MATRIX)
        try:
            cells = frame.to_numpy(float, na_value=np.nan)
        except TypeError, ValueError:
            raise nx.NetworkXError(_NO_MATRIX) from None
    for names in (rows, columns):
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise nx.NetworkXError(
                f"{twice!r} names two rows or two columns of a matrix"
            )
    if columns == list(range(len(columns))) and rows == list(range(len(rows))):
        return cells, None, None
    if set(rows) == set(columns):
        return cells, rows, columns
    if set(map(str, rows)) == set(columns):
        # As read from a CSV file, whose header is always text.
        return cells, rows, list(map({str(x): x for x in rows}.__getitem__, columns))
    if rows == list(range(len(rows))) or len(columns) <= EDGE_COLUMNS:
        # Rows with no names are those of the columns, as in a Polars corr().
        if not (
            len(rows) == len(columns) and np.allclose(cells, cells.T, equal_nan=True)
        ):
            raise nx.NetworkXError(_NO_MATRIX)
        rows = columns
    return cells, rows, columns


def _check(matrix: Any) -> None:
    if matrix.ndim != 2:
        raise nx.NetworkXError(f"a matrix has two axes, not the shape {matrix.shape}")
    height, width = matrix.shape
    if (
        height != width
        and min(height, width) <= EDGE_COLUMNS
        and not sp.issparse(matrix)
    ):
        raise nx.NetworkXError(
            f"an adjacency matrix must be square, but its shape is {matrix.shape}: "
            "read a list of edges with Snapshots.from_edgelist(), and pass so narrow a "
            "two-mode matrix as a SciPy sparse array"
        )
    if matrix.dtype.kind not in "biuf":
        raise nx.NetworkXError(
            f"an adjacency matrix must hold real numbers, not {matrix.dtype}"
        )


def _full(matrix: Any) -> tuple[Array, Array | None] | None:
    """Read a symmetric array that is mostly filled, with no search for its entries."""
    if type(matrix) is not np.ndarray or not 1 < len(matrix) <= MAX_KEPT_TRIANGLE:
        return None
    if 2 * np.count_nonzero(matrix[0]) < len(matrix):
        return None
    pairs, above, below = _triangle(len(matrix))
    cells = matrix.ravel("K")
    upper, lower = (cells.take(x).astype(float, copy=False) for x in (above, below))
    low, high = upper.min(), upper.max()
    if not np.isfinite([low, high]).all():
        return None
    lower -= upper
    if not max(lower.max(), -lower.min()) <= ROUNDING * max(high, -low):
        return None
    return (pairs, upper) if low < high and upper.all() else simplify(pairs, upper)


def _mirrored(matrix: Any) -> tuple[Array, Array | None] | None:
    """Read a symmetric sparse matrix, with no sort of its lower triangle.

    Only a symmetric one has the same product with a random vector as its transpose
    (Freivalds's test), and then both add up the same terms in the same order.
    """
    if not (sp.issparse(matrix) and matrix.format in ("csr", "csc")):
        return None
    if matrix.nnz < MIN_PROBED_ENTRIES or not matrix.has_canonical_format:
        return None
    rows = matrix if matrix.format == "csr" else matrix.T
    low, high = rows.data.min(), rows.data.max()
    # A light arc could be lost in the rounding of heavy ones.
    if not 0 < high * ROUNDING < low:
        return None
    probe = 1 + np.random.default_rng(0).random(rows.shape[0])
    product = rows @ probe
    if not (np.array_equal(product, rows.T @ probe) and np.isfinite(product).all()):
        return None
    source, target, values = _entries(rows)
    above = np.flatnonzero(source < target)
    pairs = packed.pack_ordered(source.take(above), target.take(above))
    return simplify(pairs, None if low == high == 1 else values.take(above))


@lru_cache(maxsize=1)
def _triangle(size: int) -> tuple[Array, Array, Array]:
    first, second = np.triu_indices(size, 1)
    return (
        packed.pack_ordered(first, second),
        first * size + second,
        second * size + first,
    )


def _entries(matrix: Any) -> tuple[Array, Array, Array]:
    if not sp.issparse(matrix):
        dense = np.ma.filled(matrix, 0).view(np.ndarray)
        positions = np.flatnonzero(dense != 0)
        source, target = np.divmod(positions, max(dense.shape[1], 1))
        return source, target, dense[source, target]
    if matrix.format == "csc":
        target, source, values = _entries(matrix.T)
        return source, target, values
    if matrix.format != "csr" or not matrix.has_canonical_format:
        # Repeated entries add up: on a copy, in a type that they cannot overflow.
        entries = matrix.tocoo()
        cells = entries.data.astype(np.float64), (entries.row, entries.col)
        matrix = sp.coo_array(cells, matrix.shape).tocsr()
    rows = np.arange(matrix.shape[0], dtype=matrix.indices.dtype)
    return rows.repeat(np.diff(matrix.indptr)), matrix.indices, matrix.data
