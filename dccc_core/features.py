"""The ensemble's features: log-scaled, length-normalized counts of a bounded sample."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dccc_core.linalg.matrices import (
    as_counts,
    get_leading_rows,
    iter_blocks,
    scale_rows,
    sum_rows,
    with_values,
)
from dccc_core.results import FeatureTransform, Floats

# The members and the classifier train on at most this sample, then label every row.
MAX_SAMPLE_ROWS = 100_000
MAX_SAMPLE_TERMS = 100_000
# A document's weight is capped at that of this many median-length documents.
_MAX_LENGTH_FACTOR = 10


@dataclass(frozen=True)
class Sample:
    transform: FeatureTransform
    values: csr_array
    """The transformed leading rows, of shape (n_sample_rows, n_sample_terms)."""
    counts: csr_array
    """The same rows and terms before the transform."""


def take_sample(
    counts: csr_array, max_rows: int = MAX_SAMPLE_ROWS, max_terms: int = MAX_SAMPLE_TERMS
) -> Sample:
    """Transform the first `max_rows` rows, restricted to their `max_terms` most frequent terms."""
    rows = get_leading_rows(counts, max_rows)
    frequency = compute_document_frequency(rows)
    most_frequent = np.argsort(-frequency, kind="stable")[: min(max_terms, (frequency > 0).sum())]
    terms = np.sort(most_frequent).astype(np.int32)
    selected = _select_columns(rows, terms)
    log_counts = _apply_log1p(selected)
    lengths = sum_rows(log_counts)
    max_length = _MAX_LENGTH_FACTOR * float(np.median(lengths[lengths > 0]))
    # Scale the mean value to 1, so that smoothing has the same strength in every corpus.
    scale = log_counts.nnz / float(np.sqrt(np.minimum(lengths, max_length)).sum(dtype=np.float64))
    transform = FeatureTransform(terms, True, scale, max_length)
    return Sample(transform, _normalize_lengths(log_counts, transform), selected)


def transform_counts(transform: FeatureTransform, counts: csr_array) -> csr_array:
    """Return features of shape (n_rows, len(transform.terms)). Rows are independent."""
    selected = _select_columns(counts, transform.terms)
    return _normalize_lengths(_apply_log1p(selected) if transform.damped else selected, transform)


def create_l1_transform(n_terms: int) -> FeatureTransform:
    """Return the paper's transform, which divides counts by the document length."""
    return FeatureTransform(np.arange(n_terms, dtype=np.int32), False, 1.0, 1.0)


def compute_document_frequency(counts: csr_array) -> NDArray[np.int64]:
    frequency = np.zeros(counts.shape[1], np.int64)
    # Process in blocks, because bincount copies its input to int64.
    for block in iter_blocks(counts.nnz, 1):
        frequency += np.bincount(counts.indices[block], minlength=len(frequency))
    return frequency


def compute_idf(counts: csr_array) -> Floats:
    idf = 1 + np.log((1 + counts.shape[0]) / (1 + compute_document_frequency(counts)))
    return np.asarray(idf, np.float32)


def _select_columns(counts: csr_array, terms: NDArray[np.int32]) -> csr_array:
    return counts if len(terms) == counts.shape[1] else as_counts(counts[:, terms])


def _apply_log1p(counts: csr_array) -> csr_array:
    return with_values(counts, np.log1p(counts.data))


def _normalize_lengths(values: csr_array, transform: FeatureTransform) -> csr_array:
    lengths = np.maximum(sum_rows(values), np.float32(1e-30))
    totals = np.sqrt(np.minimum(lengths, transform.max_length)) if transform.damped else 1
    return scale_rows(values, transform.scale * totals / lengths)
