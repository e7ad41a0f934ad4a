"""DTWC: a classifier on discriminative term weights."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dccc_core.classification.confidence import MIXTURE_INVERSE_TEMPERATURE, estimate_calibration
from dccc_core.clustering.mixture import encode_one_hot, estimate_mixture
from dccc_core.features import create_l1_transform, take_sample
from dccc_core.linalg.matrices import multiply_sparse_dense, sum_rows
from dccc_core.results import Consensus, DeduplicatedCounts, Labels, Method, Model
from dccc_core.weightings import Doubles, compute_term_weights

# Only three coefficients per class are fitted, so a sample suffices.
_SAMPLE_CELLS = 2_000_000
_MAX_NEWTON_STEPS = 50


def train_classifier(collection: DeduplicatedCounts, consensus: Consensus, method: Method) -> Model:
    """Train a linear classifier on the rows that have a consensus label."""
    n_members = len(consensus.members)
    if method == "paper":
        model = fit_dtwc(collection.counts, consensus.labels, "rr", n_members)
        return replace(model, calibration=estimate_calibration(collection, 1.0))
    sample = take_sample(collection.counts)
    consensus_labels = encode_one_hot(
        consensus.labels[: sample.values.shape[0]], consensus.n_clusters
    )
    mixture = estimate_mixture(sample.values, consensus_labels)
    bias = mixture.bias - mixture.bias.mean()
    calibration = estimate_calibration(collection, MIXTURE_INVERSE_TEMPERATURE)
    return Model(sample.transform, mixture.weights, bias, n_members, calibration=calibration)


def fit_dtwc(counts: csr_array, labels: Labels, weighting: str, n_members: int = 0) -> Model:
    """Fit the paper's classifier on the rows of `counts` whose label is not -1.

    A class's discriminant is linear in a document's two pooled scores, which are linear in its
    relative term frequencies, so the discriminant is folded into the term weights.
    """
    n_classes = int(labels.max()) + 1
    weights = compute_term_weights(counts, labels, n_classes, weighting)
    rows = _sample_labeled_rows(labels, _SAMPLE_CELLS // n_classes)
    sample = counts[rows]
    lengths = np.maximum(sum_rows(sample), np.finfo(np.float32).tiny)[:, None]
    positive_scores = multiply_sparse_dense(sample, np.maximum(weights, 0)) / lengths
    negative_scores = multiply_sparse_dense(sample, np.maximum(-weights, 0)) / lengths
    positive_slope, negative_slope, bias = np.array(
        [
            _fit_discriminant(
                positive_scores[:, label], negative_scores[:, label], labels[rows] == label
            )
            for label in range(n_classes)
        ],
        np.float32,
    ).T
    weights *= np.where(weights > 0, positive_slope, -negative_slope)
    return Model(create_l1_transform(len(weights)), weights, bias.copy(), n_members)


def _sample_labeled_rows(labels: Labels, size: int) -> NDArray[np.intp]:
    """Return about `size` evenly spaced indices of labeled rows that cover every class."""
    labeled = np.flatnonzero(labels >= 0)
    _, first_indices = np.unique(labels[labeled], return_index=True)
    return np.union1d(labeled[:: 1 + len(labeled) // size], labeled[first_indices])


def _fit_discriminant(
    positive_scores: Doubles, negative_scores: Doubles, in_class: NDArray[np.bool_]
) -> Doubles:
    """Return two slopes and an intercept, by ridge logistic regression (damped Newton)."""
    features = np.array([positive_scores, negative_scores, np.ones(len(in_class))])
    sign = np.where(in_class, 1.0, -1.0)
    # A small penalty keeps the intercept finite when there is only one class.
    ridge = np.array([1, 1, 1e-6])

    # einsum, unlike a matrix product, adds in the same order on any number of threads.
    def compute_margins(coefficients: Doubles) -> Doubles:
        return np.asarray(sign * np.einsum("d,dn->n", coefficients, features))

    def compute_loss(coefficients: Doubles) -> float:
        return float(
            np.logaddexp(0, -compute_margins(coefficients)).sum()
            + (ridge * coefficients**2).sum() / 2
        )

    coefficients = np.zeros(3)
    loss = compute_loss(coefficients)
    for _ in range(_MAX_NEWTON_STEPS):
        error = (1 - np.tanh(compute_margins(coefficients) / 2)) / 2
        gradient = ridge * coefficients - np.einsum("dn,n->d", features, sign * error)
        hessian = np.einsum("dn,en->de", features * (error * (1 - error)), features) + np.diag(
            ridge
        )
        step = np.linalg.solve(hessian, gradient)
        if (gradient * step).sum() < 1e-6:
            break
        while (new_loss := compute_loss(coefficients - step)) > loss:
            step /= 2
        coefficients, loss = coefficients - step, new_loss
    return coefficients
