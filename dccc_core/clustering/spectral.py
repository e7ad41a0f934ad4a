"""Embeds documents by the leading singular vectors of a weighted document-term matrix."""

import numpy as np
from scipy.sparse import csr_array

from dccc_core.features import compute_idf
from dccc_core.linalg.matrices import (
    multiply_in_parallel,
    scale_columns,
    scale_rows,
    sum_rows,
    with_values,
)
from dccc_core.results import Floats

_ITERATIONS = 5
_OVERSAMPLING = 10


def compute_spectral_embedding(
    values: csr_array, n_dimensions: int, rng: np.random.Generator, idf_power: float = 0.5
) -> Floats:
    """Embed the degree-normalized document-term graph, which emphasizes rare terms."""
    return _compute_truncated_svd(_build_normalized_graph(values, idf_power), n_dimensions, rng)


def compute_lsa_embedding(values: csr_array, n_dimensions: int, rng: np.random.Generator) -> Floats:
    """Embed the TF-IDF matrix (latent semantic analysis), which emphasizes frequent terms."""
    return _compute_truncated_svd(_compute_tfidf(values, 1), n_dimensions, rng)


def _compute_truncated_svd(
    matrix: csr_array, n_dimensions: int, rng: np.random.Generator
) -> Floats:
    """Return an embedding of shape (n_rows, <= n_dimensions) by randomized subspace iteration.

    Components are ordered by decreasing singular value.
    """
    # Dense work is proportional to the iterated dimension, and short texts have few terms.
    by_terms = matrix.shape[0] > 2 * matrix.shape[1]
    outer, inner = (matrix.T.tocsr(), matrix) if by_terms else (matrix, matrix.T.tocsr())
    width = min(n_dimensions + _OVERSAMPLING, *matrix.shape)
    basis = rng.standard_normal((outer.shape[0], width), np.float32)
    for _ in range(_ITERATIONS):
        image = multiply_in_parallel(outer, multiply_in_parallel(inner, basis))
        image64 = image.astype(np.float64)
        eigenvalues, eigenvectors = np.linalg.eigh(image64.T @ image64)
        # Smaller eigenvalues are rounding error in a matrix of lower rank than `width`.
        components = np.flatnonzero(eigenvalues > 1e-10 * eigenvalues[-1])[::-1]
        basis = image @ (eigenvectors[:, components] / np.sqrt(eigenvalues[components])).astype(
            np.float32
        )
    if by_terms:
        return multiply_in_parallel(matrix, basis[:, :n_dimensions])
    singular_values = (eigenvalues[components] ** 0.25).astype(np.float32)
    return np.asarray(basis * singular_values)[:, :n_dimensions]


def _compute_tfidf(values: csr_array, idf_power: float) -> csr_array:
    """Return `values` times IDF to `idf_power`, with rows of unit L2 norm."""
    weighted = scale_columns(values, compute_idf(values) ** idf_power)
    norms = np.sqrt(sum_rows(with_values(weighted, weighted.data**2)))
    return scale_rows(weighted, 1 / np.maximum(norms, 1e-30))


def _build_normalized_graph(values: csr_array, idf_power: float = 0.5) -> csr_array:
    unit = _compute_tfidf(values, idf_power)
    # Regularize the degrees, so that a few documents with a rare term cannot dominate a component.
    row_degrees, term_degrees = sum_rows(unit), unit.sum(axis=0)
    graph = scale_rows(unit, (row_degrees + row_degrees.mean()) ** -0.5)
    return scale_columns(graph, (term_degrees + 2 * term_degrees.mean()) ** -0.5)
