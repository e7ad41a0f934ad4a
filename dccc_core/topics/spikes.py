"""Spike detection: tests each topic's latest count against a negative binomial forecast."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc

Counts = NDArray[np.integer]
Floats = NDArray[np.float64]

# The probability of any false alarm among all tests of one period (Bonferroni).
FALSE_ALARM_RATE = 0.02
MIN_SPIKE_COUNT = 5
MIN_SPIKE_RATIO = 1.5
# A topic whose count only held while all others fell is no spike.
_MIN_UNSCALED_RATIO = 1.25
_MAX_REFERENCE_Z_SCORE = 3
_MIN_PAST_SPIKE_Z_SCORE = 5
# The weight, in degrees of freedom, of all topics' dispersion in that of one topic.
_DISPERSION_PRIOR_WEIGHT = 6
# One earlier period shows no variance. This is a coefficient of variation of 15%.
_DEFAULT_OVERDISPERSION = 0.15**2


@dataclass(frozen=True)
class Forecast:
    """Each field has shape (n_topics,)."""

    expected: Floats
    p_values: Floats
    is_spike: NDArray[np.bool_]


def detect_spikes(
    observed: Counts, history: Counts, *, n_tests: int | None = None, growth: float | None = None
) -> Forecast | None:
    """Compare `observed`, of shape (n_topics,), with `history`, of shape (n_topics, n_periods).

    Periods without documents are ignored; with no other, the result is None. `growth` is the ratio
    of the latest overall volume to its mean in `history`, and is estimated by default. `n_tests`
    is the number of tests that share `FALSE_ALARM_RATE`; by default, n_topics.
    """
    history = history[:, history.any(axis=0)]
    if not history.size:
        return None
    mean_counts = history.mean(axis=1)
    volumes = np.array([estimate_growth(counts, mean_counts) for counts in history.T])
    exposures = volumes * ~_find_past_spikes(history, volumes)
    counts = history * (exposures > 0)
    total_exposures = exposures.sum(axis=1)
    rates = counts.sum(axis=1) / total_exposures
    growth = growth or estimate_growth(observed, rates)

    # Half a document (Jeffreys' prior) keeps the forecast of a topic without history above zero.
    means = growth * (rates + 0.5 / total_exposures)
    dispersions = _estimate_dispersions(counts, rates[:, None] * exposures, means)
    # The variance includes the errors of the topic's rate and of `growth`.
    other_count = np.maximum(observed.sum() - observed, 1)
    inflation = dispersions * (1 + growth / total_exposures) + means / np.maximum(
        other_count, means
    )
    p_values = np.where(
        observed > 0,
        betainc(np.maximum(observed, 1), means / (inflation - 1), 1 - 1 / inflation),
        1,
    )
    is_spike = (
        (p_values < FALSE_ALARM_RATE / (n_tests or len(observed)))
        & (observed >= MIN_SPIKE_COUNT)
        & (observed >= rates * max(MIN_SPIKE_RATIO * growth, _MIN_UNSCALED_RATIO))
    )
    return Forecast(growth * rates, p_values, is_spike)


def estimate_growth(counts: Counts, baseline: Floats) -> float:
    """Return the ratio of `counts` to `baseline` among the topics that changed alike."""
    is_known = baseline > 0
    counts, baseline = counts[is_known], baseline[is_known]
    # The appended 1 breaks the tie between two topics in favour of no growth.
    growth = float(np.median([*((counts + 0.5) / (baseline + 0.5)), 1]))
    for _ in range(5):
        # The square root of a Poisson count has a standard deviation of 1/2.
        z_scores = 2 * (np.sqrt(counts + 0.375) - np.sqrt(growth * baseline + 0.375))
        limit = max(_MAX_REFERENCE_Z_SCORE, np.sort(abs(z_scores))[(len(counts) - 1) // 2])
        is_reference = abs(z_scores) <= limit
        growth = max(counts[is_reference].sum(), 0.5) / baseline[is_reference].sum()
    return float(growth)


def _find_past_spikes(history: Counts, volumes: Floats) -> NDArray[np.bool_]:
    """Mask each topic's highest period if it is an outlier, which would hide the next spike."""
    n_periods = len(volumes)
    is_peak = np.arange(n_periods) == (history / volumes).argmax(axis=1)[:, None]
    if n_periods < 4:
        return np.zeros(history.shape, np.bool_)
    rates = ((history * ~is_peak).sum(axis=1) + 0.5) / (volumes * ~is_peak).sum(axis=1)
    expected = rates[:, None] * volumes
    squared_residuals = (history - expected) ** 2 / (expected + 1)
    dispersions = np.maximum((squared_residuals * ~is_peak).sum(axis=1) / (n_periods - 2), 1)
    is_outlier = squared_residuals > _MIN_PAST_SPIKE_Z_SCORE**2 * dispersions[:, None]
    return np.asarray(is_peak & is_outlier)


def _estimate_dispersions(counts: Counts, fitted: Floats, means: Floats) -> Floats:
    """Return each topic's ratio of variance to mean at `means`, shrunk towards that of all."""
    n_periods = (fitted > 0).sum(axis=1)
    degrees = np.maximum(n_periods - 1, 0)
    chi_squares = ((counts - fitted) ** 2 / np.maximum(fitted, 1e-9)).sum(axis=1)
    # The variance is mean + overdispersion * mean**2, so this has that expectation per unit.
    excess = chi_squares - degrees
    weights = degrees * fitted.sum(axis=1) / np.maximum(n_periods, 1)
    pooled = max(excess.sum(), 0) / weights.sum() if weights.any() else _DEFAULT_OVERDISPERSION
    own = np.maximum(excess, 0) / np.maximum(weights, 1)
    shrunk = (degrees * own + _DISPERSION_PRIOR_WEIGHT * pooled) / (
        degrees + _DISPERSION_PRIOR_WEIGHT
    )
    return np.asarray(1 + np.maximum(shrunk, pooled) * means)
