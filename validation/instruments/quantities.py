"""The quantities that the theorems bound, for one mean adjacency matrix."""

import numpy as np
from scipy.linalg.blas import ssymv

from nx_sbm_multi.metrics import label_error
from nx_sbm_multi.spectral.eigen import top_eigenpairs
from nx_sbm_multi.spectral.operators import symmetric
from nx_sbm_multi.spectral.plain import second_vector, split_in_half

# Only the eigenvalue is wanted, and this gives it to about 0.1%.
NORM_TOLERANCE = 0.2
# With this share of the matrix stored, a dense product is the faster.
MIN_DENSE_SHARE = 0.04


def noise_norm(cell, upper, rng, kept=1.0):
    """Return ‖M‖, the larger end of the spectrum of M = A − E[A].

    Graphs have no loops, so E[A] is A_E less (a/n) I, which has the same eigenvectors.
    Rows and columns of M count only where `kept` is true.
    """
    n, a, b, _ = cell
    adjacency = _product(upper.astype(np.float32))
    space = cell.expected_space

    def noise(rows):
        rows = rows * kept
        expected = (rows @ space.T * [a + b, a - b]) @ space - a / n * rows
        return (adjacency(rows.astype(np.float32)) - expected) * kept

    squares, _ = top_eigenpairs(
        lambda rows: noise(noise(rows)), 2 * n, 1, rng, tolerance=NORM_TOLERANCE
    )
    return float(np.sqrt(squares[0]))


def recovery(cell, space):
    """Return sin∠(W, W_E), sin∠(u2, v2) and γ, taking `space` for W."""
    expected = cell.expected_space
    v2 = second_vector(space)
    return {
        "subspace_angle": _sine(np.linalg.svd(space @ expected.T)[1].min()),
        "vector_angle": _sine(v2 @ expected[1]),
        # Both splits are even, so each block loses the same share of its nodes.
        "error": label_error(cell.blocks, split_in_half(v2)),
    }


def _sine(cosine):
    return float(np.sqrt(max(0.0, 1 - cosine**2)))


def _product(upper):
    if upper.nnz < MIN_DENSE_SHARE * upper.shape[0] ** 2:
        return symmetric(upper)
    lower = upper.toarray().T
    return lambda rows: np.array([ssymv(1.0, lower, row, lower=1) for row in rows])
