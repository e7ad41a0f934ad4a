"""The sample of a fit's documents with which recent documents are compared."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from dccc_core.linalg.matrices import as_counts
from dccc_core.results import DeduplicatedCounts, Labels, Predictions
from dccc_core.stored_names import artifact

_MIN_ROWS, _MAX_ROWS = 2000, 20_000
_MAX_VALUES = 600_000
# A small topic of a large corpus must be in the sample, or its spike would look new.
_MIN_ROWS_PER_CLUSTER = 20


@artifact("reference-sample")
@dataclass(frozen=True)
class ReferenceSample:
    """A uniform sample of `n_uniform` distinct documents, followed by more of small clusters."""

    counts: csr_array
    clusters: Labels
    n_uniform: int


def draw_reference_sample(
    collection: DeduplicatedCounts, predictions: Predictions, n_documents: int
) -> ReferenceSample:
    """Sample the distinct rows of the first `n_documents` documents."""
    row_indices = collection.row_indices[:n_documents]
    has_row = row_indices >= 0
    # The rows are in hash order, so a prefix is a uniform sample.
    rows, first_indices = np.unique(row_indices[has_row], return_index=True)
    clusters = predictions.cluster[:n_documents][has_row][first_indices]
    n_affordable = (np.diff(collection.counts.indptr)[rows].cumsum() <= _MAX_VALUES).sum()
    n_uniform = min(max(int(n_affordable), _MIN_ROWS), _MAX_ROWS, len(rows))
    order = np.argsort(clusters, kind="stable")
    ranks = np.arange(len(order)) - np.searchsorted(clusters[order], clusters[order])
    selected = np.union1d(np.arange(n_uniform), order[ranks < _MIN_ROWS_PER_CLUSTER])
    counts = as_counts(collection.counts[rows[selected]])
    return ReferenceSample(counts, clusters[selected], n_uniform)
