"""Selects the confidence threshold at which predictions reach a precision."""

import numpy as np
from numpy.typing import NDArray

# The precision at a threshold is at most this far below the target, with 95% confidence.
TOLERANCE = 0.03
_Z_SCORE = 1.645


def find_threshold(
    confidence: NDArray[np.floating], is_correct: NDArray[np.bool_], precision: float
) -> float | None:
    """Return the lowest threshold that reaches `precision`, or None if the sample shows none.

    The predictions with `confidence >= threshold` must reach it in the sample, and the lower
    Wilson bound of their precision must be within `TOLERANCE` of it.
    """
    order = np.argsort(-confidence, kind="stable")
    thresholds, counts = confidence[order], np.arange(1, len(order) + 1)
    observed, z_squared = np.cumsum(is_correct[order]) / counts, _Z_SCORE**2
    margin = _Z_SCORE * np.sqrt(observed * (1 - observed) / counts + z_squared / (4 * counts**2))
    lower_bound = (observed + z_squared / (2 * counts) - margin) / (1 + z_squared / counts)
    # A threshold cannot separate equal confidences, and 0 would include unassigned documents.
    is_boundary = np.diff(thresholds, append=0) < 0
    valid = is_boundary & (observed >= precision) & (lower_bound >= precision - TOLERANCE)
    return float(thresholds[valid][-1]) if valid.any() else None
