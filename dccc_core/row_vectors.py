"""Aligns the documents' embeddings with a collection's distinct rows."""

import numpy as np
from numpy.typing import NDArray

from dccc_core.linalg.kernels import compile_kernel
from dccc_core.results import DeduplicatedCounts, Floats, Labels, Vectors

# The value of each float16 bit pattern, since numba has no float16 type.
_HALF_VALUES = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)


def get_row_vectors(collection: DeduplicatedCounts, vectors: Vectors, rows: slice) -> Floats:
    """Return the mean of the non-zero `vectors` over the duplicates of each row in `rows`."""
    row_indices = collection.row_indices
    documents = np.flatnonzero((row_indices >= rows.start) & (row_indices < rows.stop))
    # Half-precision numbers add up exactly in double precision, so their order does not matter.
    sums = np.zeros((rows.stop - rows.start, vectors.shape[1]))
    counts = np.zeros(len(sums), np.int64)
    _add_vectors(
        vectors.view(np.uint16), _HALF_VALUES, documents, row_indices - rows.start, sums, counts
    )
    sums /= np.maximum(counts, 1)[:, None]
    return sums.astype(np.float32)


@compile_kernel
def _add_vectors(
    bits: NDArray[np.uint16],
    half_values: Floats,
    documents: NDArray[np.intp],
    targets: Labels,
    sums: NDArray[np.float64],
    counts: NDArray[np.int64],
) -> None:
    """Add the vector of each of `documents` to its target row, and count the non-zero ones."""
    for document in documents:
        target, is_present = targets[document], False
        for column in range(bits.shape[1]):
            value = half_values[bits[document, column]]
            sums[target, column] += value
            is_present |= value != 0
        counts[target] += is_present
