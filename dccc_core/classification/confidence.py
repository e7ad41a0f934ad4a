"""Confidence: a cluster's probability among the clusters, times the text's familiarity.

Familiarity is near 1 for a text that uses the corpus's words as its documents do. It falls as the
text has more out-of-vocabulary tokens, or rarer known terms, than its length makes likely, and as
its embedding, if any, is further from the clusters than theirs.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from dccc_core.clustering.kmeans import normalize_rows, sum_points_by_label
from dccc_core.errors import InputError
from dccc_core.features import compute_document_frequency
from dccc_core.linalg.matrices import (
    get_leading_rows,
    multiply_sparse_dense,
    softmax,
    sum_rows,
    with_values,
)
from dccc_core.results import (
    Calibration,
    DeduplicatedCounts,
    EmbeddingSupport,
    Floats,
    Labels,
    Vectors,
)

# The mixture treats terms as independent, which exaggerates its log-odds.
MIXTURE_INVERSE_TEMPERATURE = 0.6

_MAX_SAMPLE_ROWS = 20_000
# The log-odds that a text is familiar, if both of its z-scores are 0.
_TYPICAL_LOG_ODDS = 3.0
_RARITY_WEIGHT = 0.8
# Being more typical than this is no further evidence.
_MAX_Z_SCORE = 1.0
# New documents always bring some new words, even if the corpus was written from templates.
_MIN_UNKNOWN_SHARE = 0.02
# The standard deviation of the out-of-vocabulary share of long documents: a slope and a minimum.
_UNKNOWN_SPREAD = 0.3, 0.02
_MIN_DOCUMENT_VARIANCE = 0.02
# Terms of natural text vary more than this. A small or artificial corpus may not.
_MIN_TERM_VARIANCE = 1.0
_MIN_FAMILIARITY = 1e-6
# An embedding also understands words that the vocabulary lacks.
_MIN_EMBEDDED_FAMILIARITY = 0.5
# The bounds allow for a small or templated corpus, whose embeddings are unusually concentrated.
_LOW_QUANTILE, _MAX_LOW_SIMILARITY, _MIN_SPREAD = 0.1, 0.5, 0.1


def as_unknown_counts(values: ArrayLike | None, n_documents: int) -> Floats | None:
    """Validate the numbers of out-of-vocabulary tokens that a caller passes."""
    if values is None:
        return None
    counts = np.asarray(values, np.float32)
    if counts.shape != (n_documents,) or not (np.isfinite(counts) & (counts >= 0)).all():
        raise InputError(
            f"unknown_counts must hold {n_documents:,} non-negative numbers, one per document."
        )
    return counts


def estimate_unknown_share(counts: csr_array, frequency: NDArray[np.int64]) -> float:
    """Return the expected out-of-vocabulary share of a new document like the rows of `counts`."""
    # A held-out document would lose the terms with a document frequency of 2.
    rare_counts = multiply_sparse_dense(counts, (frequency <= 2).astype(np.float32)[:, None])[:, 0]
    rare_fraction = float((rare_counts / sum_rows(counts)).mean())
    # Terms with a document frequency of 1 are already dropped; natural text has twice as many.
    return 3 * rare_fraction / (1 + 2 * rare_fraction)


def estimate_calibration(collection: DeduplicatedCounts, inverse_temperature: float) -> Calibration:
    """Return the statistics of `collection` that `compute_familiarity` compares a text with."""
    counts = collection.counts
    frequency = compute_document_frequency(counts)
    sample = get_leading_rows(counts, _MAX_SAMPLE_ROWS)
    # Leave one out, so that a row's terms are as frequent as those of a new document.
    held_out = np.log(np.maximum(frequency - 1, 1), dtype=np.float32)
    means = _average_over_terms(sample, held_out).astype(np.float64)
    term_variance = float(held_out[sample.indices].var(dtype=np.float64))
    document_variance = means.var() - (term_variance / np.diff(sample.indptr)).mean()
    unknown_share = max(estimate_unknown_share(sample, frequency), _MIN_UNKNOWN_SHARE)
    if collection.unknown_counts is not None:
        # A small corpus, or one with phrases, drops more terms than the estimate assumes.
        documents = np.flatnonzero(collection.row_indices >= 0)
        unknown = collection.unknown_counts[documents]
        shares = unknown / (unknown + sum_rows(counts)[collection.row_indices[documents]])
        unknown_share = max(unknown_share, float(shares.mean(dtype=np.float64)))
    return Calibration(
        inverse_temperature=inverse_temperature,
        max_confidence=1.0,
        typical_log_odds=_TYPICAL_LOG_ODDS,
        unknown_share=unknown_share,
        log_frequency=np.log(np.maximum(frequency, 1), dtype=np.float32),
        mean_log_frequency=float(means.mean()),
        term_variance=max(term_variance, _MIN_TERM_VARIANCE),
        document_variance=max(float(document_variance), 0) + _MIN_DOCUMENT_VARIANCE,
    )


def compute_familiarity(
    calibration: Calibration | None,
    counts: csr_array,
    unknown_counts: NDArray[np.floating] | None,
    vectors: Vectors | None,
) -> Floats:
    """Return a factor from 0 to 1 per row of `counts`; 1 for a model without a calibration.

    `unknown_counts` has shape (n_rows,): the out-of-vocabulary tokens, or None if not counted.
    """
    if calibration is None:
        return np.ones(counts.shape[0], np.float32)
    n_terms = np.maximum(np.diff(counts.indptr), 1)
    deviation = _average_over_terms(counts, calibration.log_frequency)
    deviation -= calibration.mean_log_frequency
    variance = calibration.document_variance + calibration.term_variance / n_terms
    z_scores = np.minimum(deviation / np.sqrt(variance), _MAX_Z_SCORE)
    log_odds = calibration.typical_log_odds + _RARITY_WEIGHT * z_scores
    if unknown_counts is not None:
        expected, lengths = calibration.unknown_share, unknown_counts + sum_rows(counts)
        lengths = np.maximum(lengths, 1)
        slope, minimum = _UNKNOWN_SPREAD
        variance = expected * (1 - expected) / lengths + (slope * expected + minimum) ** 2
        z_scores = (expected - unknown_counts / lengths) / np.sqrt(variance)
        log_odds += np.minimum(z_scores, _MAX_Z_SCORE)
    familiarity = np.maximum((1 + np.tanh(log_odds / 2)) / 2, _MIN_FAMILIARITY)
    if vectors is not None:
        embedded = np.maximum(familiarity, _MIN_EMBEDDED_FAMILIARITY)
        embedded *= compute_embedding_familiarity(calibration, vectors)
        familiarity = np.where(vectors.any(axis=1), embedded.clip(_MIN_FAMILIARITY), familiarity)
    return np.asarray(calibration.max_confidence * familiarity, np.float32)


def estimate_support(vectors: Floats, labels: Labels, n_clusters: int) -> EmbeddingSupport | None:
    """Return the support of the non-zero `vectors`, whose clusters are `labels`, or None."""
    is_present = vectors.any(axis=1) & (labels >= 0)
    if not is_present.any():
        return None
    vectors = vectors[is_present]
    centers = normalize_rows(sum_points_by_label(vectors, labels[is_present], n_clusters))
    similarities = (vectors @ centers.T).max(axis=1)
    low_similarity = min(float(np.quantile(similarities, _LOW_QUANTILE)), _MAX_LOW_SIMILARITY)
    return EmbeddingSupport(centers, low_similarity, max(float(similarities.std()), _MIN_SPREAD))


def compute_embedding_familiarity(calibration: Calibration | None, vectors: Vectors) -> Floats:
    """Return a factor from 0 to 1 that falls as a vector is far from every cluster's center."""
    if calibration is None or (support := calibration.support) is None:
        return np.ones(len(vectors), np.float32)
    similarities = np.einsum("nd,kd->nk", vectors.astype(np.float32), support.centers).max(axis=1)
    # The log-odds are 2 at the low quantile, and change by 2 per standard deviation.
    return np.asarray(
        (1 + np.tanh(1 + (similarities - support.low_similarity) / support.spread)) / 2
    )


def compute_probabilities(scores: Floats, familiarity: NDArray[np.generic]) -> NDArray[np.float64]:
    """Return rows that sum to 1. The share of a row that is not familiar is spread evenly."""
    weight = familiarity.astype(np.float64)[:, None]
    probabilities = weight * softmax(scores) + (1 - weight) / scores.shape[1]
    return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))


def _average_over_terms(counts: csr_array, term_values: Floats) -> Floats:
    presence = with_values(counts, np.ones_like(counts.data))
    totals = multiply_sparse_dense(presence, term_values[:, None])[:, 0]
    return np.asarray(totals / np.maximum(np.diff(counts.indptr), 1), np.float32)
