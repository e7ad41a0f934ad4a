"""Adjusts a classifier to users' corrections, so that similar documents follow them."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dccc_core.classification.offsets import fit_offsets
from dccc_core.classification.predictions import compute_scores
from dccc_core.edits.documents import Documents
from dccc_core.edits.patterns import learn_patterns
from dccc_core.features import compute_idf, transform_counts
from dccc_core.linalg.matrices import as_counts, scale_columns, softmax
from dccc_core.results import Labels, Model

# A correction outweighs this share of an average topic, times the root of the number of
# corrections: a few are exceptions, whereas many are a sample of the errors.
_WEIGHT_SHARE = 0.05
_WEIGHT_RANGE = 2, 300
# The prior standard deviation of the change in a typical document's log-odds. It falls from the
# larger value with the number of corrections, so that many generalize through their shared terms.
_PRIOR_SCALE_RANGE = 0.6, 4.0
_PRIOR_SCALE_EXPONENT = -0.3
_MAX_CORRECTIONS = 20_000
# Bounds the cost of an iteration: non-zero features plus scores, of the other documents.
_MAX_REFERENCE_CELLS = 600_000


def learn_corrections(
    model: Model, documents: Documents, targets: Labels, by_user: NDArray[np.bool_]
) -> Model:
    """Return `model` with the weights of the corrected documents' terms adjusted.

    `targets` has shape (n_documents,): a user's cluster, or -1. The adjustment is a ridge-penalized
    logistic regression. Its targets are the corrections and, for the most similar other documents,
    the present probabilities, so one correction does not overrule many confident documents.
    Among those, documents in `by_user`, such as earlier corrections, weigh as much as a new one.
    """
    corrected = documents.select_distinct(targets >= 0)[:_MAX_CORRECTIONS]
    if not len(corrected):
        return model
    values = transform_counts(model.transform, documents.counts)
    terms = np.unique(values[corrected].indices)
    if not len(terms) or len(model.bias) < 2:
        return model
    mean_size = documents.collection.counts.shape[0] / len(model.bias)
    weight = np.clip(_WEIGHT_SHARE * mean_size * len(corrected) ** 0.5, *_WEIGHT_RANGE)
    prior_scale = max(
        _PRIOR_SCALE_RANGE[0], _PRIOR_SCALE_RANGE[1] * len(corrected) ** _PRIOR_SCALE_EXPONENT
    )
    # The prior favors rare terms, which affect few other documents.
    idf = compute_idf(values)
    squared_norms = scale_columns(values, idf).power(2).sum(axis=1)
    scales = idf[terms] * (prior_scale / np.sqrt(np.median(squared_norms[squared_norms > 0])))
    features = scale_columns(as_counts(values[:, terms]), scales)

    others = documents.select_distinct(targets < 0)
    others = others[_rank_references(features[others], features[corrected], len(model.bias))]
    rows = np.concatenate([corrected, others])
    vectors = None if documents.vectors is None else documents.vectors[rows]
    scores = compute_scores(model, as_counts(values[rows]), vectors)
    row_weights = np.where(by_user[rows], weight, 1).astype(np.float32)
    weights = model.weights.copy()
    for cluster, change in learn_patterns(values[rows], idf, scores, targets[rows], row_weights):
        weights[:, cluster] += change

    weighted_targets = softmax(scores) * row_weights[:, None]
    weighted_targets[: len(corrected)] = 0
    weighted_targets[np.arange(len(corrected)), targets[corrected]] = weight
    offsets = fit_offsets(as_counts(features[rows]), scores, weighted_targets)
    weights[terms] += scales[:, None] * offsets
    return replace(model, weights=weights)


def _rank_references(others: csr_array, corrected: csr_array, n_clusters: int) -> NDArray[np.intp]:
    """Return the rows of `others` that are most similar to `corrected`, within the cell limit."""
    similarities = others @ np.asarray(corrected.sum(axis=0)).ravel()
    order = np.argsort(-similarities, kind="stable")[: np.count_nonzero(similarities)]
    return order[np.cumsum(np.diff(others.indptr)[order] + n_clusters) <= _MAX_REFERENCE_CELLS]
