"""Detects rows that belong to no topic, such as random strings, before they can claim a cluster."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dccc_core.features import compute_document_frequency
from dccc_core.linalg.matrices import (
    as_counts,
    iter_blocks,
    iter_row_blocks,
    multiply_sparse_dense,
    with_values,
)
from dccc_core.results import UNASSIGNED, DeduplicatedCounts, Method

# Outliers are defined against a majority, which a small or mostly unrelated corpus lacks.
_MIN_ROWS = 20
_MAX_OUTLIER_FRACTION = 1 / 3
# The most frequent terms, which together make up this fraction of the non-zeros, are common.
_COMMON_FRACTION = 1 / 3
# A term is private to a group of rows that holds this fraction of its other occurrences.
_PRIVATE_FRACTION = 0.75
# Thresholds on the median number of terms per row. Among very short rows, isolation is ordinary.
# Among long rows it is so unusual that a term stays private despite one chance match elsewhere.
_MIN_MEDIAN_LENGTH = 3
_LONG_MEDIAN_LENGTH = 8
# A term marks a topic within a group if its frequency is this many Poisson standard deviations
# above the group's mean, or if it occurs in this fraction of the group and in this many rows.
_TOPICAL_Z_SCORE = 4
_TOPICAL_FRACTION = 0.2
_MIN_TOPICAL_ROWS = 5
# A row also has a topic if this many others share half of its terms, and at least this many terms.
_MIN_NEIGHBORS = 2
_MIN_SHARED_TERMS = 3
# The log-likelihood ratio by which uniformly random terms must beat the corpus frequencies.
_MIN_LOG_ODDS = 7


def remove_outliers(collection: DeduplicatedCounts, method: Method) -> DeduplicatedCounts:
    """Return `collection` without its outlier rows, whose documents get row index -1.

    Method "paper" has no outlier detection, and keeps every row.
    """
    if method == "paper":
        return collection
    inliers = ~find_outliers(collection.counts)
    if inliers.all():
        return collection
    new_indices = np.where(inliers, np.cumsum(inliers) - 1, UNASSIGNED)
    # Index -1 selects the appended sentinel, so UNASSIGNED maps to itself.
    row_indices = np.append(new_indices, UNASSIGNED).astype(np.int32)[collection.row_indices]
    return DeduplicatedCounts(
        as_counts(collection.counts[inliers]),
        collection.duplicate_counts[inliers],
        row_indices,
        collection.unknown_counts,
    )


def find_outliers(counts: csr_array) -> NDArray[np.bool_]:
    """Return a mask of shape (n_rows,) of the outliers among distinct, non-empty `counts`.

    An outlier's terms are either unused by the rest of the corpus or implausibly rare, and in both
    cases do not recur among the other outliers as a topic's terms would.
    """
    n_rows = counts.shape[0]
    outliers = np.zeros(n_rows, bool)
    if n_rows < _MIN_ROWS:
        return outliers
    frequency = compute_document_frequency(counts)
    outliers[_find_isolated_rows(counts, frequency)] = True
    outliers[_find_uniform_rows(counts, frequency)] = True
    return outliers if outliers.mean() <= _MAX_OUTLIER_FRACTION else np.zeros(n_rows, bool)


def _find_isolated_rows(counts: csr_array, frequency: NDArray[np.int64]) -> NDArray[np.intp]:
    """Return the largest group of rows whose terms are mostly private to it, and never topical."""
    median_length = np.median(np.diff(counts.indptr))
    if median_length < _MIN_MEDIAN_LENGTH:
        return np.empty(0, np.intp)
    chance_matches = int(median_length >= _LONG_MEDIAN_LENGTH)
    descending = np.sort(frequency)[::-1]
    threshold = descending[np.searchsorted(np.cumsum(descending), _COMMON_FRACTION * counts.nnz)]
    rows = np.flatnonzero(_sum_over_terms(counts, frequency >= threshold) == 0)
    # Releasing a row makes its terms less private, which releases the rows that share them.
    while len(rows):
        group = counts[rows]
        group_frequency = compute_document_frequency(group)
        private = group_frequency - 1 + chance_matches >= _PRIVATE_FRACTION * (frequency - 1)
        isolated = 2 * _sum_over_terms(group, private) > np.diff(group.indptr)
        if isolated.all():
            isolated = ~_find_topical_rows(group, private)
        if isolated.all():
            break
        rows = rows[isolated]
    return rows


def _find_uniform_rows(counts: csr_array, frequency: NDArray[np.int64]) -> NDArray[np.intp]:
    """Return the rows whose terms look like uniform draws from the vocabulary."""
    log_ratios = np.log(np.maximum(frequency, 1) / frequency[frequency > 0].mean())
    rows = np.flatnonzero(_sum_over_terms(counts, log_ratios) < -_MIN_LOG_ODDS)
    if len(rows) == 0:
        return rows
    # A small topic has rare terms too, but its rows share them.
    return rows[~_find_topical_rows(counts[rows], frequency > 0)]


def _find_topical_rows(group: csr_array, eligible_terms: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return a mask of the rows with close neighbors, or with an eligible term that recurs."""
    n_rows = group.shape[0]
    frequency = compute_document_frequency(group)
    mean = frequency[frequency > 0].mean()
    threshold = min(mean + _TOPICAL_Z_SCORE * mean**0.5, _TOPICAL_FRACTION * n_rows)
    recurring = eligible_terms & (frequency >= max(threshold, _MIN_TOPICAL_ROWS))
    topical = _sum_over_terms(group, recurring) > 0

    presence = group.sign()
    transposed = presence.T.tocsr()
    min_shared = np.maximum(np.diff(group.indptr) / 2, _MIN_SHARED_TERMS)
    for rows in iter_blocks(n_rows, n_rows):
        shared = (presence[rows] @ transposed).tocoo()
        close = shared.row[shared.data >= min_shared[rows][shared.row]]
        # Each row is also its own neighbor.
        topical[rows] |= np.bincount(close, minlength=shared.shape[0]) > _MIN_NEIGHBORS
    return topical


def _sum_over_terms(counts: csr_array, term_values: NDArray[np.generic]) -> NDArray[np.float32]:
    """Return each row's sum of `term_values` over its distinct terms."""
    column = term_values.astype(np.float32)[:, None]
    blocks = (counts[rows] for rows in iter_row_blocks(counts, 1))
    return np.concatenate(
        [
            multiply_sparse_dense(with_values(block, np.ones_like(block.data)), column)[:, 0]
            for block in blocks
        ]
    )
