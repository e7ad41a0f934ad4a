"""Clusters the documents of one topic into parts."""

import numpy as np
from numpy.typing import NDArray

from dccc_core.collection import deduplicate_rows
from dccc_core.edits.documents import Documents
from dccc_core.errors import InputError
from dccc_core.in_memory_fit import fit_in_memory


def split_documents(
    documents: Documents, is_member: NDArray[np.bool_], n_parts: int, seed: int
) -> list[NDArray[np.intp]]:
    """Return the indices of each part of the documents in `is_member`, largest part first."""
    if (distinct_count := len(documents.select_distinct(is_member))) < n_parts:
        raise InputError(
            f"The topic cannot be split into {n_parts} parts: the number of its distinct "
            f"documents, without those that were moved to it, is {distinct_count:,}."
        )
    indices = np.flatnonzero(is_member)
    collection = deduplicate_rows(documents.counts[indices])
    vectors = None if documents.vectors is None else documents.vectors[indices]
    labels = fit_in_memory(
        collection, n_parts, "ensemble", seed, vectors=vectors
    ).predictions.cluster
    parts = [indices[labels == label] for label in np.unique(labels[labels >= 0])]
    return sorted(parts, key=len, reverse=True)
