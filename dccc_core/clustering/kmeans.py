"""Spherical k-means and agglomerative merging of dense points."""

import numpy as np

from dccc_core.linalg import kernels
from dccc_core.linalg.matrices import argmax_rows
from dccc_core.results import Floats, Labels

_MAX_ITERATIONS = 20
# Stop when a smaller fraction of the labels changes. EM refines the result afterwards.
_TOLERANCE = 0.02
_SEEDING_ROWS = 1500
_ROWS_PER_CLUSTER = 150


def normalize_rows(points: Floats) -> Floats:
    norms = np.sqrt(np.einsum("nd,nd->n", points, points))
    return np.asarray(points / np.maximum(norms, 1e-12)[:, None])


def sum_points_by_label(points: Floats, labels: Labels, n_clusters: int) -> Floats:
    sums = np.zeros((n_clusters, points.shape[1]), np.float32)
    kernels.add_points_by_label(
        np.ascontiguousarray(points, np.float32), labels.astype(np.int32, copy=False), sums
    )
    return sums


def run_kmeans(points: Floats, n_clusters: int, rng: np.random.Generator) -> Labels:
    """Cluster by cosine. Clusters stay empty if there are too few distinct points."""
    points = normalize_rows(points)
    # The rows are in hash order, so a prefix is an unbiased sample.
    sample = points[: max(_SEEDING_ROWS, _ROWS_PER_CLUSTER * n_clusters)]
    centers = _choose_initial_centers(
        points[: max(_SEEDING_ROWS, 10 * n_clusters)], n_clusters, rng
    )
    labels = np.full(len(sample), -1, np.int32)
    for _ in range(_MAX_ITERATIONS):
        previous_labels, labels = labels, argmax_rows(sample @ centers.T)
        if (labels != previous_labels).mean() < _TOLERANCE:
            break
        centers = normalize_rows(sum_points_by_label(sample, labels, n_clusters))
    return labels if len(sample) == len(points) else argmax_rows(points @ centers.T)


def _choose_initial_centers(points: Floats, n_clusters: int, rng: np.random.Generator) -> Floats:
    """Return centers of shape (n_clusters, n_dimensions) by greedy k-means++."""
    # Exclude zero vectors: they are far from every point, but would make empty clusters.
    distance = 2 * points.any(axis=1).astype(np.float32)
    n_trials = 2 + int(np.log(n_clusters))
    center_indices = []
    for _ in range(n_clusters):
        cumulative = np.cumsum(distance)
        trials = np.searchsorted(cumulative, rng.random(n_trials) * cumulative[-1])
        trial_distances = np.clip(1 - points[trials] @ points.T, 0, distance)
        best = trial_distances.sum(axis=1).argmin()
        center_indices.append(trials[best])
        distance = trial_distances[best]
    return points[center_indices]


def merge_groups(points: Floats, labels: Labels, n_groups: int, power: float = 0.5) -> Labels:
    """Merge groups agglomeratively and return the hierarchy, of shape (n_groups, n_groups).

    Row `k - 1` maps each group to one of `k` clusters. The merge cost is Ward's, with its size
    factor raised to `power`: 1 equalizes sizes, and 0 leaves clusters of outliers.
    """
    sums = sum_points_by_label(points, labels, n_groups)
    sizes = np.bincount(labels, minlength=n_groups) + 1e-9
    directions = normalize_rows(sums)
    active = np.ones(n_groups, bool)

    def compute_merge_costs(group: int) -> Floats:
        factor = (sizes * sizes[group] / (sizes + sizes[group])) ** power
        costs = np.where(active, (1 - directions @ directions[group]) * factor, np.inf)
        costs[group] = np.inf
        return costs

    costs = np.array([compute_merge_costs(group) for group in range(n_groups)])
    levels = np.empty((n_groups, n_groups), np.int32)
    levels[-1] = roots = np.arange(n_groups)
    for level in reversed(range(n_groups - 1)):
        target, source = divmod(int(costs.argmin()), n_groups)
        sums[target] += sums[source]
        sizes[target] += sizes[source]
        directions[target] = normalize_rows(sums[[target]])[0]
        active[source] = False
        costs[target] = costs[:, target] = compute_merge_costs(target)
        costs[source] = costs[:, source] = np.inf
        roots[roots == source] = target
        levels[level] = (np.cumsum(active) - 1)[roots]
    return levels
