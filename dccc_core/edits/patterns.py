"""Generalizes corrections that repeat: several documents moved between the same two clusters."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dccc_core.linalg.matrices import argmax_rows, softmax
from dccc_core.results import Floats, Labels

_MAX_PATTERNS = 40
# A pattern's documents must differ from those that remain by this many standard errors.
_MIN_Z_SCORE = 2.5
# Their total weight, as a share of those that remain. With more, a weak pattern would move half.
_MAX_WEIGHT_SHARE = 0.5
# The log-odds by which a correction should win, so that documents that are merely like it win too.
_MARGIN = 3
_MAX_LOG_ODDS = 128.0
_BISECTION_STEPS = 10


def learn_patterns(
    values: csr_array, idf: Floats, scores: Floats, targets: Labels, row_weights: Floats
) -> list[tuple[int, Floats]]:
    """Return clusters with the change of their term weights, and update `scores` in place.

    The rows of `values` are a sample of the corpus, and `targets` is -1 for the uncorrected ones.
    A pattern's direction is the difference between the mean of its documents and the mean of the
    cluster that they left. Its length is fitted on leave-one-out scores, so documents that share
    nothing but that cluster get a length of zero.
    """
    sources = argmax_rows(scores)
    is_changed = (targets >= 0) & (targets != sources)
    pairs = Counter(zip(sources[is_changed].tolist(), targets[is_changed].tolist(), strict=True))
    changes = []
    for (source, target), count in pairs.most_common(_MAX_PATTERNS):
        rows = np.flatnonzero((sources == source) & (targets == target))
        remaining = np.flatnonzero((sources == source) & ((targets < 0) | (targets == source)))
        if count < 2 or not len(remaining):
            continue
        mean = values[rows].mean(axis=0)
        direction = (idf**2 * (mean - values[remaining].mean(axis=0))).astype(np.float32)
        projections = values @ direction
        held_out = projections.copy()
        own_products = values[rows].power(2) @ idf**2
        held_out[rows] -= (own_products - values[rows] @ (idf**2 * mean)) / (count - 1)
        typical, background = float(held_out[rows].mean()), held_out[remaining]
        if typical <= max(0, background.mean() + _MIN_Z_SCORE * background.std() / count**0.5):
            continue
        weights = np.where(is_changed & (sources != source), 0, row_weights)
        weights[rows] = np.clip(_MAX_WEIGHT_SHARE * len(remaining) / count, 1, weights[rows])
        shift = _choose_shift(scores, target, held_out / typical, targets, weights)
        scores[:, target] += shift / typical * projections
        changes.append((target, shift / typical * direction))
    return changes


def _choose_shift(
    scores: Floats,
    cluster: int,
    feature: NDArray[np.floating],
    targets: Labels,
    row_weights: Floats,
) -> float:
    """Return the coefficient of `feature` in the score of `cluster` that minimizes log loss."""
    others = np.delete(scores, cluster, axis=1)
    log_odds = scores[:, cluster] - others.max(axis=1) + np.log(softmax(others).max(axis=1))
    expected = np.where(targets >= 0, targets == cluster, _compute_sigmoid(log_odds))
    log_odds -= _MARGIN * (targets == cluster)
    # The loss is convex, so bisection finds the root of its derivative.
    low, high = 0.0, _MAX_LOG_ODDS
    for _ in range(_BISECTION_STEPS):
        shift = (low + high) / 2
        errors = _compute_sigmoid(log_odds + shift * feature) - expected
        low, high = (low, shift) if (row_weights * errors * feature).sum() > 0 else (shift, high)
    return low


def _compute_sigmoid(log_odds: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.asarray((1 + np.tanh(log_odds / 2)) / 2)
