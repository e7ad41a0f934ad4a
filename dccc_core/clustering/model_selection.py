"""Chooses the number of clusters without labels."""

from functools import cache

import numpy as np
from scipy.sparse import csr_array

from dccc_core.clustering.candidates import build_candidate
from dccc_core.clustering.mixture import compute_leave_one_out_scores
from dccc_core.clustering.spectral import compute_spectral_embedding
from dccc_core.features import take_sample
from dccc_core.linalg.threads import map_in_parallel
from dccc_core.results import Floats

DEFAULT_RANGE = (1, 200)

# Short documents need more rows, so the sample size is set by its non-zero count.
_TARGET_NONZEROS = 200_000
_MIN_ROWS, _MAX_ROWS = 4000, 10_000
_MAX_TERMS = 6000
_MIN_ROWS_PER_CLUSTER = 3
_MIN_SUPPORTED_SIZE = 1.5  # in soft memberships; a single row is not a cluster
_GRID = (2, 3, 4, 6, 8, 11, 15, 20, 28, 40, 56, 80, 110, 150, 200, 280, 400, 560, 800)
# The candidates up to each of these values share one lazily computed embedding.
_EMBEDDING_TIERS = (15, 40, 110)
# The search stops after this many consecutive candidates that gain less than `_MIN_GAIN`.
_MAX_STALLED_CANDIDATES, _MIN_GAIN = 2, 1.01
# Up to this K the best value is located exactly. Above it, neighbors differ only by noise.
_MAX_EXACT_K = 20
# The likelihood barely changes when a clear topic is split, so the separation breaks that tie.
_SEPARATION_POWER = 0.1
_PRIOR_WEIGHT, _MIN_PRIOR_MODE = 0.015, 10
# Larger margins are damped, or the coarsest split of long documents would always win.
_SATURATION_MARGIN = 20


def compute_best_and_margin(values: csr_array, memberships: Floats) -> tuple[Floats, Floats]:
    """Return each row's best leave-one-out score, without bias, and its margin to the second."""
    scores = compute_leave_one_out_scores(values, memberships) - np.log1p(memberships.sum(axis=0))
    second, best = np.partition(scores, -2, axis=1)[:, -2:].T
    return best, best - second


def compute_separation(values: csr_array, memberships: Floats) -> float:
    """Return a partition quality score that is comparable across numbers of clusters.

    The mean leave-one-out margin falls when a topic is split. The mean best score and the Gini
    impurity of the cluster sizes rise as topics are separated.
    """
    n_clusters = memberships.shape[1]
    if n_clusters < 2:
        return 0.0
    sizes = memberships.sum(axis=0)
    best, margins = compute_best_and_margin(values, memberships)
    gini_impurity = max(0.0, 1 - float(((sizes / sizes.sum()) ** 2).sum()))
    mean_margin = float(margins.mean())
    damped_margin = min(
        mean_margin, _SATURATION_MARGIN * float(np.cbrt(mean_margin / _SATURATION_MARGIN))
    )
    return float(damped_margin * (max(0.0, float(best.mean())) * gini_impurity) ** 0.5)


def compute_held_out_gain(values: csr_array, memberships: Floats) -> float:
    """Return the mean leave-one-out log-likelihood ratio of the mixture to a single cluster."""
    scores = compute_leave_one_out_scores(values, memberships)
    best = scores.max(axis=1)
    log_totals = best + np.log(np.exp(np.maximum(scores - best[:, None], -30)).sum(axis=1))
    return float(log_totals.mean(dtype=np.float64) - np.log(sum(memberships.shape)))


def score_partition(values: csr_array, memberships: Floats) -> float:
    """Return a score that peaks at the finest partition that the documents support."""
    # An empty cluster would be every row's runner-up, and lower its margin.
    is_supported = memberships.sum(axis=0) >= _MIN_SUPPORTED_SIZE
    memberships = np.ascontiguousarray(memberships[:, is_supported])
    gain = max(0.0, compute_held_out_gain(values, memberships))
    # The supported share keeps a larger K from tying by leaving its extra clusters empty.
    separation = compute_separation(values, memberships) * is_supported.mean()
    return float(gain * separation**_SEPARATION_POWER)


def _compute_prior(n_clusters: int, counts: csr_array) -> float:
    """Return a weak penalty on a large K, which sets in later for many short documents."""
    n_rows = counts.shape[0]
    mode = max(_MIN_PRIOR_MODE, np.sqrt(n_rows / (counts.nnz / n_rows)))
    return float(np.exp(-_PRIOR_WEIGHT * max(0, np.log(n_clusters / mode)) ** 2))


def score_candidates(
    counts: csr_array, rng: np.random.Generator, k_range: tuple[int, int] = DEFAULT_RANGE
) -> dict[int, float]:
    """Return the score of each evaluated K within the inclusive `k_range`.

    The search ascends until the score stalls, then bisects around the best K.
    """
    n_rows = np.clip(_TARGET_NONZEROS * counts.shape[0] // counts.nnz, _MIN_ROWS, _MAX_ROWS)
    values = take_sample(counts, int(n_rows), _MAX_TERMS).values
    min_k, max_k = max(2, k_range[0]), min(k_range[1], values.shape[0] // _MIN_ROWS_PER_CLUSTER)
    if max_k < min_k:
        return {k_range[0]: 0.0}
    seed = int(rng.integers(2**31))
    scores: dict[int, float] = {}

    @cache
    def compute_embedding(tier: int) -> Floats:
        generator = np.random.default_rng([seed, 0, tier])
        return compute_spectral_embedding(values, _count_dimensions(tier), generator)

    def evaluate_candidates(candidates: list[int]) -> None:
        tiers = [*(tier for tier in _EMBEDDING_TIERS if tier < max_k), max_k]
        points = {k: compute_embedding(min(t for t in tiers if k <= t)) for k in candidates}

        def score_candidate(k: int) -> float:
            generator = np.random.default_rng([seed, k])
            components = points[k][:, : _count_dimensions(k)]
            memberships, _ = build_candidate(values, components, 3 * k // 2 + 1, k, generator)
            return score_partition(values, memberships) * _compute_prior(k, counts)

        scores.update(zip(candidates, map_in_parallel(score_candidate, candidates), strict=True))

    pending = sorted({min_k, max_k, *(k for k in _GRID if min_k < k < max_k)})
    stalled_count = 0
    while pending and (batch := pending[: _MAX_STALLED_CANDIDATES - stalled_count]):
        del pending[: len(batch)]
        evaluate_candidates(batch)
        for k in batch:
            previous_best = max((scores[other] for other in scores if other < k), default=-1.0)
            stalled_count = 0 if scores[k] > _MIN_GAIN * previous_best else stalled_count + 1
    while (best := max(scores, key=scores.__getitem__)) <= _MAX_EXACT_K:
        below = max((k for k in scores if k < best), default=best)
        above = min((k for k in scores if k > best), default=best)
        if not (midpoints := {(below + best) // 2, (best + above) // 2} - set(scores)):
            break
        evaluate_candidates(sorted(midpoints))
    return dict(sorted(scores.items()))


def _count_dimensions(n_clusters: int) -> int:
    return 5 * n_clusters // 4 + 3
