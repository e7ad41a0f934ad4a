"""Cross-validation of a steered fit, which calibrates its confidence."""

import itertools

import numpy as np
from numpy.typing import NDArray

from dccc_core.categories.training import Mask, TrainingSet, rank_within_class, train_classifier
from dccc_core.linalg.matrices import softmax
from dccc_core.linalg.threads import map_in_parallel
from dccc_core.results import Floats

_N_FOLDS = 5
# Further folds are skipped once this many rows have been held out.
_SUFFICIENT_ROWS = 4000
_DEFAULT_INVERSE_TEMPERATURE = 1.35
_TEMPERATURE_FACTORS = np.exp(np.linspace(-1.2, 1.2, 25))
_MAX_CONFIDENCES = (1, 0.98, 0.96, 0.93, 0.9, 0.85, 0.8, 0.7, 0.6, 0.5)
# The prior standard deviations of the logarithms of both parameters. They matter with few labels.
_TEMPERATURE_PRIOR, _MAX_CONFIDENCE_PRIOR = 0.3, 0.06


def cross_validate(data: TrainingSet, is_document: Mask) -> tuple[NDArray[np.intp], Floats]:
    """Return labeled rows, and their scores from classifiers that were trained without them.

    Only rows in `is_document` are held out, and never the only labeled row of a category.
    """
    label_counts = np.bincount(data.labels[data.labels >= 0])
    is_eligible = is_document & (data.labels >= 0) & (label_counts[data.labels] > 1)
    labels = np.where(is_eligible, data.labels, -1)
    folds = np.where(is_eligible, (rank_within_class(labels) + labels) % _N_FOLDS, -1)
    n_folds = -(-_SUFFICIENT_ROWS * _N_FOLDS // max(1, int(is_eligible.sum())))
    masks = [folds == fold for fold in np.unique(folds[is_eligible])[:n_folds]]
    scores = map_in_parallel(lambda mask: train_classifier(data, mask).scores[mask], masks)
    return (
        np.concatenate([np.empty(0, np.intp), *map(np.flatnonzero, masks)]),
        np.concatenate([np.empty((0, data.n_clusters), np.float32), *scores]),
    )


def fit_temperature(scores: Floats, familiarity: Floats, is_correct: Mask) -> tuple[float, float]:
    """Return the inverse temperature and the maximum confidence that best predict `is_correct`.

    The maximum accounts for errors that no score foresees, such as inconsistent labels.
    """
    top_probabilities = {
        factor: familiarity
        * softmax(np.float32(factor * _DEFAULT_INVERSE_TEMPERATURE) * scores).max(axis=1)
        for factor in _TEMPERATURE_FACTORS.tolist()
    }

    def compute_loss(parameters: tuple[float, float]) -> float:
        factor, maximum = parameters
        confidence = np.clip(maximum * top_probabilities[factor], 0.01, 0.999)
        likelihoods = np.where(is_correct, confidence, 1 - confidence)
        deviations = np.log(parameters) / (_TEMPERATURE_PRIOR, _MAX_CONFIDENCE_PRIOR)
        return float((deviations**2).sum() / 2 - np.log(likelihoods).sum(dtype=np.float64))

    factor, maximum = min(itertools.product(top_probabilities, _MAX_CONFIDENCES), key=compute_loss)
    return factor * _DEFAULT_INVERSE_TEMPERATURE, float(maximum)
