"""Chooses the documents whose review improves the topics most."""

import heapq

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dccc_core.edits.documents import Documents
from dccc_core.features import compute_idf
from dccc_core.linalg.matrices import as_counts, scale_columns, scale_rows
from dccc_core.results import Predictions

# The candidates are the least confident documents. Their similarities form a dense matrix.
_MAX_CANDIDATES = 3000
_MAX_CANDIDATE_NONZEROS = 300_000
# Confidence is optimistic, so a confident document may be wrong too.
_MIN_UNCERTAINTY = 0.2


def choose_review_documents(
    documents: Documents, predictions: Predictions, limit: int
) -> NDArray[np.intp]:
    """Return the indices of up to `limit` documents to review, the least confident first.

    Duplicates are listed once, and documents that a user has decided are not listed.
    """
    rows = documents.collection.row_indices
    is_decided = np.isin(rows, rows[predictions.by_user])
    candidates = documents.select_distinct((predictions.runner_up >= 0) & ~is_decided)
    order = np.argsort(predictions.confidence[candidates], kind="stable")
    candidates = candidates[order[: max(_MAX_CANDIDATES, limit)]]
    counts = documents.collection.counts[rows[candidates]]
    count = int(np.searchsorted(counts.indptr[1:], _MAX_CANDIDATE_NONZEROS)) + 1
    ranked, others = np.split(candidates, [min(count, _MAX_CANDIDATES)])
    uncertainty = _MIN_UNCERTAINTY + np.sqrt(np.maximum(1 - predictions.confidence[ranked], 0))
    chosen = _choose_covering_rows(counts[: len(ranked)], uncertainty, limit)
    return np.concatenate([ranked[np.sort(chosen)], others])[:limit]


def _choose_covering_rows(
    counts: csr_array, uncertainty: NDArray[np.floating], limit: int
) -> NDArray[np.intp]:
    """Return rows of `counts` that resemble many uncertain rows, and not each other.

    A correction also moves similar documents, so this greedily maximizes the sum of each row's
    `uncertainty` times its squared cosine similarity to the nearest chosen row.
    """
    values = scale_columns(as_counts(counts.log1p()), compute_idf(counts))
    values = scale_rows(values, 1 / np.sqrt(np.maximum(values.power(2).sum(axis=1), 1e-30)))
    similarities = (values @ values.T).toarray() ** 2
    np.fill_diagonal(similarities, 1)
    coverage = np.zeros(len(uncertainty), np.float32)

    def compute_gain(row: int) -> float:
        return float((np.maximum(similarities[row] - coverage, 0) * uncertainty).sum())

    # A gain only decreases, so a stale one is an upper bound.
    heap = [(-compute_gain(row), row) for row in range(len(uncertainty))]
    heapq.heapify(heap)
    chosen: list[int] = []
    while heap and len(chosen) < limit:
        _, row = heapq.heappop(heap)
        if heap and (entry := (-compute_gain(row), row)) > heap[0]:
            heapq.heappush(heap, entry)
            continue
        chosen.append(row)
        np.maximum(coverage, similarities[row], out=coverage)
    return np.array(chosen, np.intp)
