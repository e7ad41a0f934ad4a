"""The consensus baselines of the paper's experiments.

Each takes the members' partitions and `n_clusters`, and returns labels of shape (n_rows,). Rows
with identical votes are one weighted point, which avoids an (n_rows, n_rows) matrix. Two partitions
give at most n_clusters² points.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from dccc_core.errors import InputError
from dccc_core.results import Labels, Partition

Doubles = NDArray[np.float64]

# The two hierarchies hold a distance for each pair of points: 200 MB at this limit.
MAX_POINTS = 5_000
MAX_ITERATIONS = 100
KMEANS_N_INIT = 10


def run_hierlink(partitions: Sequence[Partition], n_clusters: int) -> Labels:
    """Cut a Ward hierarchy over the rows' co-membership at K."""
    points, weights, point_indices = _deduplicate_votes(partitions)
    # Disagreement is a squared Euclidean distance between one-hot votes, so Ward's merge cost is
    # that distance times the harmonic term of the two weights.
    costs = _count_disagreements(points)
    costs /= np.add.outer(1 / weights, 1 / weights)

    def compute_merged_costs(first: int, second: int, sizes: Doubles) -> Doubles:
        both = (sizes[first] + sizes) * costs[first] + (sizes[second] + sizes) * costs[second]
        overlap = sizes * costs[first, second]
        return np.asarray((both - overlap) / (sizes[first] + sizes[second] + sizes))

    return _run_agglomeration(costs, weights, n_clusters, compute_merged_costs)[point_indices]


def run_evidence_accumulation(partitions: Sequence[Partition], n_clusters: int) -> Labels:
    """Cut an average-link hierarchy over the rows' co-membership at K."""
    points, weights, point_indices = _deduplicate_votes(partitions)
    costs = _count_disagreements(points)

    def compute_merged_costs(first: int, second: int, sizes: Doubles) -> Doubles:
        return np.asarray(np.average(costs[[first, second]], 0, sizes[[first, second]]))

    return _run_agglomeration(costs, weights, n_clusters, compute_merged_costs)[point_indices]


def run_iterative_voting(partitions: Sequence[Partition], n_clusters: int, seed: int) -> Labels:
    """Run k-modes on the votes, from randomly chosen centers."""
    points, weights, point_indices = _deduplicate_votes(partitions)
    size = min(n_clusters, len(points))
    # Sample the centers: the clusters of a random partition would all have the same mode.
    centers = np.random.default_rng(seed).choice(points, size, False, weights / weights.sum())
    for _ in range(MAX_ITERATIONS):
        labels = (points[:, np.newaxis] != centers).sum(axis=2).argmin(axis=1)
        previous_centers = centers.copy()
        for cluster in np.unique(labels):
            inside = labels == cluster
            centers[cluster] = [
                np.bincount(votes, weights[inside]).argmax() for votes in points[inside].T
            ]
        if np.array_equal(centers, previous_centers):
            break
    return np.asarray(labels[point_indices], np.int32)


def run_kmeans_consensus(partitions: Sequence[Partition], n_clusters: int, seed: int) -> Labels:
    """Run k-means on the one-hot encoded votes."""
    from sklearn.cluster import KMeans

    points, weights, point_indices = _deduplicate_votes(partitions)
    one_hot = np.hstack([votes[:, np.newaxis] == np.unique(votes) for votes in points.T])
    k_means = KMeans(min(n_clusters, len(points)), n_init=KMEANS_N_INIT, random_state=seed)
    labels = k_means.fit_predict(one_hot.astype(np.float64), sample_weight=weights)
    return np.asarray(labels[point_indices], np.int32)


def _deduplicate_votes(partitions: Sequence[Partition]) -> tuple[Labels, Doubles, NDArray[np.intp]]:
    """Return the distinct vote vectors, their counts, and each row's index among them."""
    votes = np.column_stack([partition.labels for partition in partitions])
    points, point_indices, duplicate_counts = np.unique(
        votes, axis=0, return_inverse=True, return_counts=True
    )
    return points, duplicate_counts.astype(np.float64), point_indices.ravel()


def _count_disagreements(points: Labels) -> Doubles:
    """Return the Hamming distances between `points`, of shape (n_points, n_points)."""
    if len(points) > MAX_POINTS:
        raise InputError(
            f"The partitions overlap in {len(points):,} ways, and a hierarchy takes at most "
            f"{MAX_POINTS:,}. Use a corpus with fewer classes."
        )
    return np.asarray((points[:, np.newaxis] != points).sum(axis=2, dtype=np.float64))


def _run_agglomeration(
    costs: Doubles,
    weights: Doubles,
    n_clusters: int,
    compute_merged_costs: Callable[[int, int, Doubles], Doubles],
) -> Labels:
    """Merge the cheapest pair until `n_clusters` remain. Overwrites `costs`.

    `compute_merged_costs` returns the costs between the union of two groups and all groups. SciPy's
    linkage does not support weighted points.
    """
    np.fill_diagonal(costs, np.inf)
    sizes, group = weights.copy(), np.arange(len(weights))
    nearest = costs.argmin(axis=1)
    for _ in range(len(weights) - n_clusters):
        first = int(costs[np.arange(len(costs)), nearest].argmin())
        second = int(nearest[first])
        costs[first] = costs[:, first] = compute_merged_costs(first, second, sizes)
        costs[second] = costs[:, second] = np.inf
        sizes[first] += sizes[second]
        group[group == second] = first
        # Both linkages are reducible, so the other rows keep their nearest neighbors.
        stale = np.isin(nearest, (first, second)) & (group == np.arange(len(group)))
        nearest[stale] = costs[stale].argmin(axis=1)
    return np.unique(group, return_inverse=True)[1].astype(np.int32)
