"""Validates embeddings."""

import numpy as np
from numpy.typing import ArrayLike

from dccc_core.clustering.kmeans import normalize_rows
from dccc_core.errors import InputError
from dccc_core.linalg.matrices import iter_blocks
from dccc_core.results import Vectors

_UNIT_TOLERANCE = 2e-3


def as_vectors(embeddings: ArrayLike, n_rows: int) -> Vectors:
    """Return unit float16 vectors of shape (n_rows, n_dimensions). Zero rows mean missing."""
    provided = np.asarray(embeddings)
    if provided.ndim != 2 or len(provided) != n_rows or not provided.shape[1]:
        raise InputError(
            f"The embeddings have shape {provided.shape}, but there are {n_rows:,} documents. "
            "Pass a dense array with one row per document, in the order of the counts."
        )
    vectors = np.empty(provided.shape, np.float16)
    for rows in iter_blocks(*provided.shape):
        if provided.dtype.kind not in "biuf" or not np.isfinite(provided[rows]).all():
            raise InputError(
                "The embeddings hold values that are not finite numbers. "
                "Give a document without an embedding a row of zeros."
            )
        block = provided[rows].astype(np.float64)
        # Rows that are already unit vectors stay as they are, so that this function is idempotent.
        is_unit = np.abs(np.einsum("nd,nd->n", block, block) - 1) < _UNIT_TOLERANCE
        block[~is_unit] = normalize_rows(block[~is_unit])
        vectors[rows] = block
    return vectors
