"""Row deduplication of a count matrix."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dccc_core.errors import InputError
from dccc_core.linalg import kernels
from dccc_core.linalg.matrices import as_counts
from dccc_core.results import UNASSIGNED, DeduplicatedCounts


def deduplicate_rows(
    counts: csr_array, unknown_counts: NDArray[np.floating] | None = None
) -> DeduplicatedCounts:
    """Return the distinct, non-empty rows of `counts`, ordered by content hash.

    `counts` has shape (n_documents, n_terms). Duplicates then cannot form their own clusters, input
    order cannot change a result, and any prefix of the rows is an unbiased sample. `unknown_counts`
    holds the out-of-vocabulary tokens of each document, which lower its confidence.
    """
    counts = as_counts(counts)
    if counts.shape[0] == 0:
        raise InputError("There are no documents to cluster. Add some and run again.")
    nonempty_rows = np.flatnonzero(np.diff(counts.indptr))
    if len(nonempty_rows) == 0:
        raise InputError(
            f"None of the {counts.shape[0]:,} documents has a usable term: a word that is not a "
            "stop word, a number or a symbol, and that occurs in two documents or more. "
            "Add more documents, or check that the right text is being read."
        )
    _, first_indices, inverse, duplicate_counts = np.unique(
        _hash_rows(counts)[nonempty_rows],
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    row_indices = np.full(counts.shape[0], UNASSIGNED, np.int32)
    row_indices[nonempty_rows] = inverse
    return DeduplicatedCounts(
        as_counts(counts[nonempty_rows[first_indices]]),
        duplicate_counts.astype(np.int32),
        row_indices,
        None if unknown_counts is None else unknown_counts.astype(np.float32),
    )


def select_document_counts(
    collection: DeduplicatedCounts, documents: NDArray[np.intp] | slice
) -> csr_array:
    """Return one row of counts for each of `documents`; an empty row for one without a row."""
    rows = collection.row_indices[documents]
    selected = collection.counts[rows[rows >= 0]]
    indptr = selected.indptr[np.append(0, np.cumsum(rows >= 0))]
    shape = len(rows), selected.shape[1]
    return as_counts(csr_array((selected.data, selected.indices, indptr), shape=shape))


def find_distinct_rows(counts: csr_array) -> NDArray[np.intp]:
    """Return the index of the first occurrence of each distinct, non-empty row."""
    nonempty_rows = np.flatnonzero(np.diff(counts.indptr))
    return nonempty_rows[np.unique(_hash_rows(counts)[nonempty_rows], return_index=True)[1]]


def _hash_rows(counts: csr_array) -> NDArray[np.uint64]:
    digests = np.empty(counts.shape[0], np.uint64)
    kernels.hash_rows(counts.indptr, counts.indices, counts.data.view(np.int32), digests)
    return digests
