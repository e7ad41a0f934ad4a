"""Drift detection: compares the documents added since a fit with its training documents."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dccc_core.classification.confidence import estimate_unknown_share
from dccc_core.collection import find_distinct_rows
from dccc_core.features import compute_document_frequency
from dccc_core.linalg.matrices import as_counts, sum_rows
from dccc_core.results import DeduplicatedCounts, Predictions
from dccc_core.stored_names import artifact

# Fewer distinct documents than this never count as drift.
_MIN_DOCUMENTS = 10
# The fraction of the tokens expected in the vocabulary that must be out of vocabulary.
_MIN_UNKNOWN_INCREASE = 0.2
# The minimum increase, in standard errors.
_MIN_Z_SCORE = 4
# A term is emerging if it passes both thresholds.
_MIN_FREQUENCY_RATIO = 2
_MIN_LOG_LIKELIHOOD_RATIO = 12
_MIN_EMERGING_FRACTION = 0.1
_MIN_CONFIDENCE_RATIO = 0.7


@artifact("baseline")
@dataclass(frozen=True)
class DriftBaseline:
    """The statistics of a fit that `measure_drift` compares with."""

    n_documents: int
    frequency: NDArray[np.int32]
    """Shape (n_terms,): document frequencies."""
    unknown_share: float
    """The expected out-of-vocabulary rate of a new document from the same distribution."""
    confidence: float


@artifact("drift")
@dataclass(frozen=True)
class Drift:
    """Observed and expected statistics of the new documents. Duplicates count once."""

    n_documents: int
    unknown_share: float
    expected_unknown_share: float
    surging_share: float
    """The fraction of the new documents that contain an emerging term."""
    confidence: float
    expected_confidence: float
    drifted: bool
    reason: str
    """The cause of the drift, or an empty string."""


def compute_drift_baseline(
    collection: DeduplicatedCounts, predictions: Predictions
) -> DriftBaseline:
    counts = collection.counts
    frequency = compute_document_frequency(counts)
    unknown_share = estimate_unknown_share(counts, frequency)
    # A user's decision has confidence 1, which says nothing about the model.
    is_predicted = (collection.row_indices >= 0) & ~predictions.by_user
    confidence = _compute_mean(predictions.confidence[is_predicted])
    return DriftBaseline(counts.shape[0], frequency.astype(np.int32), unknown_share, confidence)


def measure_drift(
    baseline: DriftBaseline,
    new_counts: csr_array,
    new_unknown: NDArray[np.number],
    new_predictions: Predictions,
) -> Drift:
    """Compare all documents added since the fit with `baseline`.

    `new_counts` has shape (n_documents, n_terms), in the fit's vocabulary. `new_unknown` has shape
    (n_documents,) and holds the number of out-of-vocabulary tokens.
    """
    counts = as_counts(new_counts)
    rows = _select_distinct_rows(counts, new_unknown)
    counts, unknown, n_rows = counts[rows], new_unknown[rows], len(rows)
    unknown_share = _compute_mean(unknown / (unknown + sum_rows(counts)))
    surging_share = _compute_mean(counts @ _find_emerging_terms(baseline, counts) > 0)
    assigned = (new_predictions.cluster[rows] >= 0) & ~new_predictions.by_user[rows]
    confidence = _compute_mean(new_predictions.confidence[rows][assigned])

    expected = baseline.unknown_share
    reason = ""
    if _is_significant_increase(
        unknown_share, expected, _MIN_UNKNOWN_INCREASE * (1 - expected), n_rows
    ):
        reason = f"{unknown_share:.0%} of their words are unknown, against {expected:.0%} expected"
    elif surging_share >= _MIN_EMERGING_FRACTION and surging_share * n_rows >= _MIN_DOCUMENTS:
        reason = f"{surging_share:.0%} of them use words that were rare until now"
    elif _is_significant_increase(
        1 - confidence,
        1 - baseline.confidence,
        (1 - _MIN_CONFIDENCE_RATIO) * baseline.confidence,
        int(assigned.sum()),
    ):
        reason = f"their mean confidence is {confidence:.2f}, against {baseline.confidence:.2f}"
    return Drift(
        n_rows,
        unknown_share,
        expected,
        surging_share,
        confidence,
        baseline.confidence,
        bool(reason),
        reason and f"the new documents differ: {reason}",
    )


def _select_distinct_rows(counts: csr_array, unknown: NDArray[np.number]) -> NDArray[np.intp]:
    """Return the indices of the distinct rows and of those with only unknown tokens."""
    return np.union1d(
        find_distinct_rows(counts), np.flatnonzero((np.diff(counts.indptr) == 0) & (unknown > 0))
    )


def _find_emerging_terms(baseline: DriftBaseline, counts: csr_array) -> NDArray[np.bool_]:
    """Return a mask of the terms that are far more frequent in `counts` than in the fit.

    A burst within a known topic uses terms that are frequent in the fit, so it does not count.
    """
    observed = compute_document_frequency(counts)
    growth = max(1, counts.shape[0] / baseline.n_documents)
    expected = (baseline.frequency + 2) * counts.shape[0] / baseline.n_documents + 1e-9
    log_likelihood_ratio = observed * np.log(np.maximum(observed, 1) / expected) - (
        observed - expected
    )
    frequent = observed >= _MIN_FREQUENCY_RATIO * growth * (baseline.frequency + 2)
    return np.asarray(frequent & (log_likelihood_ratio > _MIN_LOG_LIKELIHOOD_RATIO))


def _is_significant_increase(observed: float, expected: float, margin: float, n_rows: int) -> bool:
    """Return whether a mean of values in [0, 1] rose significantly and by over `margin`."""
    if n_rows < _MIN_DOCUMENTS:
        return False
    standard_error = (expected * (1 - expected) / n_rows) ** 0.5
    return bool(observed - expected > max(margin, _MIN_Z_SCORE * standard_error))


def _compute_mean(values: NDArray[np.number | np.bool_]) -> float:
    return float(values.mean()) if len(values) else 0.0
