"""Symmetric matrices as functions, so that none is stored twice or made dense."""

from collections.abc import Callable

import scipy.sparse as sp

from nx_sbm_multi._threads import thread_map
from nx_sbm_multi._types import Array

type Operator = Callable[[Array], Array]
"""Takes ``(count, n)`` row vectors, and returns their products in a new array."""

# Up to here a dense product costs less than the calls around a sparse one.
MAX_DENSE_NODES = 256


def symmetric(upper: sp.sparray) -> Operator:
    """Return the product with ``upper + upper.T``, the two halves on two threads."""
    if upper.shape[0] <= MAX_DENSE_NODES:
        half = upper.toarray()
        dense = half + half.T
        return lambda vectors: vectors @ dense
    halves = [upper, upper.T]

    def product(vectors: Array) -> Array:
        columns = vectors.T.copy() if len(vectors) > 1 else vectors[0]
        size = upper.nnz * len(vectors)
        total, other = thread_map(lambda half: half @ columns, halves, size)
        total += other
        return total.T.reshape(vectors.shape)

    return product
