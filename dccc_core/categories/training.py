"""Semi-supervised training: EM with the labeled rows clamped, then a discriminative correction."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dccc_core.classification.offsets import fit_offsets
from dccc_core.clustering.kmeans import normalize_rows
from dccc_core.clustering.mixture import (
    compute_leave_one_out_scores,
    encode_one_hot,
    estimate_mixture,
)
from dccc_core.features import compute_idf
from dccc_core.linalg.matrices import (
    argmax_rows,
    as_counts,
    multiply_sparse_dense,
    scale_columns,
    softmax,
)
from dccc_core.results import UNASSIGNED, Discriminant, Floats, Labels
from dccc_core.semantic.discriminant import PcaProjection
from dccc_core.semantic.neighbors import build_neighbor_graph, compute_neighbor_scores

Mask = NDArray[np.bool_]

_EM_ITERATIONS = 8
_STEP_SIZE = 0.7
_MIN_MEMBERSHIP = 0.05
# A labeled row counts as up to this many others, so that a few labels can hold their cluster.
_MAX_LABEL_WEIGHT = 4
# The weights in an E-step of the mixture, the initial regression and the embeddings.
_MIXTURE_WEIGHT, _REGRESSION_WEIGHT, _EMBEDDING_WEIGHT = 0.8, 0.3, 0.1
_NEIGHBOR_WEIGHT = 3
_INITIAL_SHARPNESS = 2
# The weight of the generative scores in the final model, which the regression then corrects.
_GENERATIVE_WEIGHT = 0.4
_IDF_POWER = 0.7
# The inverse ridge penalties of the two regressions, for rows of unit norm.
_INITIAL_VARIANCE, _CORRECTION_VARIANCE = 10, 3
_TOLERANCE = 1e-3
# Below this many rows per class, a regression is cheap. The initial one needs no more.
_MAX_INITIAL_ROWS = 100


@dataclass(frozen=True)
class TrainingSet:
    """The rows of a steered fit. Each array has one item per row."""

    values: csr_array
    labels: Labels
    """A user's category, or -1."""
    discovered: Labels
    """The initial cluster of an unlabeled row that belongs to no category, or -1."""
    n_clusters: int
    embeddings: PcaProjection | None

    @cached_property
    def term_scales(self) -> Floats:
        """The factors that turn `values` into TF-IDF rows with a mean squared norm of 1."""
        idf = compute_idf(self.values) ** _IDF_POWER
        squares = np.square(scale_columns(self.values, idf).data).sum(dtype=np.float64)
        return np.asarray(idf / np.sqrt(squares / len(self.labels)), np.float32)

    @cached_property
    def neighbor_graph(self) -> csr_array:
        """The nearest-neighbor graph of `embeddings`."""
        assert self.embeddings is not None
        return build_neighbor_graph(normalize_rows(self.embeddings.points), self.n_clusters)


@dataclass(frozen=True)
class Classifier:
    weights: Floats
    bias: Floats
    semantic: Discriminant | None
    scores: Floats
    """Shape (n_rows, n_clusters). The score of an unlabeled row excludes its own counts."""


def train_classifier(data: TrainingSet, held_out: Mask) -> Classifier:
    """Train on the rows of `data` that are not `held_out`, and score every row."""
    labels = np.where(held_out, UNASSIGNED, data.labels).astype(np.int32)
    is_labeled = labels >= 0
    # Some rows of each discovered cluster act as its labels in the regressions, which would
    # otherwise learn that the cluster never occurs.
    label_counts = np.bincount(labels[is_labeled])
    is_proxy = _select_leading(data.discovered, int(np.median(label_counts[label_counts > 0])))
    targets = np.where(is_proxy, data.discovered, labels)
    memberships = _run_clamped_em(data, labels, held_out, _compute_initial_scores(data, targets))

    mixture = estimate_mixture(data.values, memberships)
    scores = _GENERATIVE_WEIGHT * compute_leave_one_out_scores(data.values, memberships)
    semantic = None
    if data.embeddings:
        discriminant = data.embeddings.fit_discriminant(_keep_best(memberships))
        semantic = discriminant.scale_scores(_GENERATIVE_WEIGHT * _EMBEDDING_WEIGHT)
        scores += semantic.compute_scores(data.embeddings.vectors)
    targets[is_proxy & (argmax_rows(memberships) != targets)] = UNASSIGNED
    offsets = _fit_regression(data, targets, scores, _CORRECTION_VARIANCE)
    return Classifier(
        _GENERATIVE_WEIGHT * mixture.weights + offsets,
        _GENERATIVE_WEIGHT * (mixture.bias - mixture.bias.mean()),
        semantic,
        scores + multiply_sparse_dense(data.values, offsets),
    )


def rank_within_class(labels: Labels) -> NDArray[np.intp]:
    """Return, for each item of `labels`, the number of earlier items with the same label."""
    order = np.argsort(labels, kind="stable")
    ranks = np.empty(len(labels), np.intp)
    ranks[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return ranks


def _select_leading(labels: Labels, max_rows: int) -> Mask:
    return (labels >= 0) & (rank_within_class(labels) < max_rows)


def _compute_initial_scores(data: TrainingSet, targets: Labels) -> Floats:
    """Return the standardized scores of a supervised model, of shape (n_rows, n_clusters)."""
    targets = np.where(_select_leading(targets, _MAX_INITIAL_ROWS), targets, UNASSIGNED)
    zeros = np.zeros((len(targets), data.n_clusters), np.float32)
    weights = _fit_regression(data, targets, zeros, _INITIAL_VARIANCE)
    scores = _standardize(multiply_sparse_dense(data.values, weights))
    if data.embeddings:
        embedding_scores = data.embeddings.compute_scores(encode_one_hot(targets, data.n_clusters))
        embedding_scores -= embedding_scores.mean(axis=1, keepdims=True)
        scores = _standardize(scores + _standardize(embedding_scores))
    return scores


def _keep_best(memberships: Floats) -> Floats:
    """Keep each row's best cluster. Soft memberships would blur the means of the embeddings."""
    return memberships * encode_one_hot(argmax_rows(memberships), memberships.shape[1])


def _standardize(scores: Floats) -> Floats:
    """Center each cluster, so that one whose few examples use common terms does not win all."""
    centered = scores - scores.mean(axis=0, dtype=np.float64)
    return np.asarray(centered / max(float(centered.std()), 1e-6), np.float32)


def _fit_regression(data: TrainingSet, targets: Labels, scores: Floats, variance: float) -> Floats:
    """Return the weights, of shape (n_terms, n_clusters), that move `scores` toward `targets`."""
    rows = np.flatnonzero(targets >= 0)
    values = data.values[rows]
    terms = np.unique(values.indices)
    weights = np.zeros((values.shape[1], data.n_clusters), np.float32)
    if len(terms):
        scales = data.term_scales[terms] * np.float32(variance**0.5)
        features = scale_columns(as_counts(values[:, terms]), scales)
        one_hot = encode_one_hot(targets[rows], data.n_clusters)
        weights[terms] = scales[:, None] * fit_offsets(features, scores[rows], one_hot, _TOLERANCE)
    return weights


def _run_clamped_em(
    data: TrainingSet, labels: Labels, held_out: Mask, initial_scores: Floats
) -> Floats:
    """Return weighted memberships of shape (n_rows, n_clusters); zeros for `held_out` rows."""
    is_free, is_discovered = (labels < 0) & ~held_out, data.discovered >= 0
    label_counts = np.bincount(labels[labels >= 0], minlength=data.n_clusters)
    label_weight = float(np.clip(is_free.sum() / label_counts.sum(), 1, _MAX_LABEL_WEIGHT))
    memberships = label_weight * encode_one_hot(labels, data.n_clusters)
    if not is_free.any():
        return memberships

    # A row starts in its discovered cluster, or else in the categories.
    has_labels = label_counts > 0
    soft = softmax(np.where(has_labels, _INITIAL_SHARPNESS * initial_scores, np.float32(-1e9)))
    soft[is_discovered] = encode_one_hot(data.discovered[is_discovered], data.n_clusters)
    soft, prior = soft[is_free], _REGRESSION_WEIGHT * initial_scores[is_free]
    for _ in range(_EM_ITERATIONS):
        memberships[is_free] = soft * (soft >= _MIN_MEMBERSHIP * soft.max(axis=1, keepdims=True))
        scores = compute_leave_one_out_scores(data.values, memberships)
        if data.embeddings:
            scores += _EMBEDDING_WEIGHT * data.embeddings.compute_scores(_keep_best(memberships))
            scores += _NEIGHBOR_WEIGHT * compute_neighbor_scores(data.neighbor_graph, memberships)
        posterior = _balance_categories(_MIXTURE_WEIGHT * scores[is_free] + prior, label_counts)
        soft += _STEP_SIZE * (posterior - soft)
    memberships[is_free] = posterior * (posterior >= _MIN_MEMBERSHIP)
    return memberships


def _balance_categories(scores: Floats, label_counts: NDArray[np.int64]) -> Floats:
    """Return the softmax of `scores`, with category sizes pulled toward the labels' proportions.

    Otherwise a broad category absorbs its neighbors. The pull is partial, since the labels are
    seldom a random sample.
    """
    posterior, has_labels = softmax(scores), label_counts > 0
    factors = np.ones(len(label_counts))
    for _ in range(4):
        row_totals = np.einsum("nc,c->n", posterior, factors.astype(np.float32))
        sizes = factors * np.einsum("nc,n->c", posterior, 1 / row_totals) + 1e-3
        expected = label_counts * sizes[has_labels].sum() / label_counts.sum()
        factors *= np.where(has_labels, expected / sizes / factors, 1) ** 0.4
    posterior *= factors.astype(np.float32)
    return np.asarray(posterior / np.einsum("nc->n", posterior)[:, None])
