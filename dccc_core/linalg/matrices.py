"""Operations on sparse count matrices, with dense memory bounded by one block of rows."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dccc_core.errors import InputError
from dccc_core.linalg import kernels
from dccc_core.linalg.threads import map_in_parallel
from dccc_core.results import Floats, Labels

_BLOCK_CELLS = 1 << 20
_PRODUCTS_PER_THREAD = 5_000_000


def as_counts(matrix: object) -> csr_array:
    """Validate `matrix` and return it as canonical float32/int32 CSR, copying only if needed."""
    counts = csr_array(matrix, dtype=np.float32)
    if counts.nnz >= 2**31:
        raise InputError(
            f"The matrix has {counts.nnz:,} non-zero counts, above the limit of 2,147,483,647. "
            "Fit a sample and predict the rest."
        )
    if counts.nnz and not 0 <= counts.data.min() <= counts.data.max() < np.inf:
        raise InputError(
            "The count matrix has negative or non-finite values. "
            "Pass counts, such as those of TextVectorizer."
        )
    if not (counts.has_canonical_format and counts.data.all()):
        counts = counts.copy()
        counts.sum_duplicates()
        counts.eliminate_zeros()
    counts.indices = counts.indices.astype(np.int32, copy=False)
    counts.indptr = counts.indptr.astype(np.int32, copy=False)
    return counts


def with_values(matrix: csr_array, values: Floats) -> csr_array:
    """Return a matrix that shares the index arrays of `matrix` and has `values` as data."""
    return csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def scale_rows(matrix: csr_array, factors: NDArray[np.floating]) -> csr_array:
    value_factors = np.repeat(factors.astype(np.float32), np.diff(matrix.indptr))
    return with_values(matrix, np.multiply(value_factors, matrix.data, out=value_factors))


def scale_columns(matrix: csr_array, factors: NDArray[np.floating]) -> csr_array:
    return with_values(matrix, matrix.data * factors.astype(np.float32).take(matrix.indices))


def get_leading_rows(matrix: csr_array, max_rows: int) -> csr_array:
    return matrix if max_rows >= matrix.shape[0] else matrix[:max_rows]


def iter_row_blocks(matrix: csr_array, width: int, start: int = 0) -> Iterator[slice]:
    """Yield row slices from `start`, small enough to copy and score for `width` clusters."""
    n_rows = matrix.shape[0]
    for rows in iter_blocks(n_rows - start, max(width, matrix.nnz // max(1, n_rows))):
        yield slice(start + rows.start, start + rows.stop)


def iter_blocks(n_rows: int, width: int) -> Iterator[slice]:
    """Yield row slices whose dense size at `width` columns is bounded."""
    step = max(1, _BLOCK_CELLS // max(1, width))
    for start in range(0, n_rows, step):
        yield slice(start, min(start + step, n_rows))


def multiply_sparse_dense(matrix: csr_array, dense: Floats, rows: slice | None = None) -> Floats:
    """Return `matrix[rows] @ dense`. Each row's result is independent of the others."""
    indptr = matrix.indptr if rows is None else matrix.indptr[rows.start : rows.stop + 1]
    out = np.zeros((len(indptr) - 1, dense.shape[1]), np.float32)
    kernels.add_product(indptr, matrix.indices, matrix.data, np.ascontiguousarray(dense), out)
    return out


def multiply_in_parallel(matrix: csr_array, dense: Floats) -> Floats:
    """Return `matrix @ dense`, splitting a large product across threads by rows."""
    n_blocks = min(4, 1 + matrix.nnz * dense.shape[1] // _PRODUCTS_PER_THREAD)
    boundaries = np.linspace(0, matrix.shape[0], n_blocks + 1).astype(int)
    blocks = map(slice, boundaries[:-1], boundaries[1:], strict=True)
    return np.concatenate(
        map_in_parallel(lambda rows: multiply_sparse_dense(matrix, dense, rows), blocks)
    )


def sum_rows(matrix: csr_array) -> Floats:
    return multiply_sparse_dense(matrix, np.ones((matrix.shape[1], 1), np.float32))[:, 0]


def sum_by_label(matrix: csr_array, labels: Labels, n_clusters: int) -> Floats:
    """Return term totals of shape (n_terms, n_clusters), ignoring rows labeled -1."""
    out = np.zeros((matrix.shape[1], n_clusters), np.float32)
    kernels.add_by_label(matrix.indptr, matrix.indices, matrix.data, labels, out)
    return out


def softmax(scores: Floats) -> Floats:
    odds = scores - scores.max(axis=1, keepdims=True)
    # Clip to avoid subnormal floats, which slow down later arithmetic.
    np.exp(np.maximum(odds, -40, out=odds), out=odds)
    odds /= np.einsum("nc->n", odds)[:, None]
    return np.asarray(odds)


def argmax_rows(scores: Floats) -> Labels:
    return np.asarray(scores.argmax(axis=1), np.int32)


def find_best_columns(matrix: csr_array, weights: Floats) -> Labels:
    """Return the row-wise argmax of `matrix @ weights`, of shape (n_rows,)."""
    best = np.empty(matrix.shape[0], np.int32)
    for rows in iter_blocks(len(best), weights.shape[1]):
        best[rows] = multiply_sparse_dense(matrix, weights, rows).argmax(axis=1)
    return best
