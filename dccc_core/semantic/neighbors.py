"""Nearest-neighbor graphs, computed in blocks of rows."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dccc_core.clustering.kmeans import normalize_rows
from dccc_core.linalg.kernels import compile_kernel
from dccc_core.linalg.matrices import as_counts, multiply_sparse_dense, scale_rows, sum_rows
from dccc_core.linalg.threads import map_in_parallel
from dccc_core.results import Floats, Labels

_MAX_NEIGHBORS = 15
_MIN_ANCHORS, _ANCHORS_PER_CLUSTER = 6000, 200
_BLOCK_ROWS = 128
# Added to the neighbors' memberships, so that no cluster has zero probability.
_MEMBERSHIP_SMOOTHING = 0.02


def build_neighbor_graph(points: Floats, n_clusters: int) -> csr_array:
    """Return the symmetric k-NN graph of `points` by inner product, shape (n_rows, n_rows).

    Neighbors are searched among the leading rows, a random sample, so that the cost is linear.
    """
    n_rows = len(points)
    anchors = points[: max(_MIN_ANCHORS, _ANCHORS_PER_CLUSTER * n_clusters)]
    # More neighbors than the mean cluster size would link separate clusters.
    n_neighbors = int(np.clip(n_rows // n_clusters - 1, 1, _MAX_NEIGHBORS))
    nearest = np.zeros((n_rows, n_neighbors), np.int32)

    def search_block(first: int) -> None:
        rows = slice(first, first + _BLOCK_ROWS)
        _select_nearest(points[rows] @ anchors.T, first, nearest[rows])

    map_in_parallel(search_block, range(0, n_rows, _BLOCK_ROWS))
    # By rank, since the scale of similarities differs between models and between regions.
    weights = np.tile(2 / (2 + np.arange(n_neighbors, dtype=np.float32)), n_rows)
    starts = np.arange(n_rows + 1) * n_neighbors
    directed = csr_array((weights, nearest.ravel(), starts), shape=(n_rows, n_rows))
    return as_counts(directed + directed.T)


def compute_neighbor_scores(graph: csr_array, memberships: Floats) -> Floats:
    """Return the log of the mean `memberships` of each row's neighbors."""
    means = multiply_sparse_dense(scale_rows(graph, 1 / sum_rows(graph)), memberships)
    return np.asarray(np.log(means + _MEMBERSHIP_SMOOTHING))


def smooth_points(graph: csr_array, points: Floats, steps: int) -> Floats:
    """Replace each point by its neighbors' mean `steps` times, which contracts dense regions."""
    for _ in range(steps):
        points = normalize_rows(multiply_sparse_dense(graph, points))
    return points


def compute_modularity(graph: csr_array, labels: Labels) -> float:
    """Return the modularity of the partition `labels` of the weighted `graph`."""
    inside = np.repeat(labels, np.diff(graph.indptr)) == labels[graph.indices]
    volumes = np.bincount(labels, sum_rows(graph))
    total = volumes.sum()
    return float(graph.data[inside].sum(dtype=np.float64) / total - ((volumes / total) ** 2).sum())


@compile_kernel
def _select_nearest(similarities: Floats, first: int, out: NDArray[np.int32]) -> None:
    """Write each row's nearest other rows to `out`, nearest first, by insertion sort."""
    last = out.shape[1] - 1
    best = np.empty(last + 1, np.float32)
    for row in range(len(out)):
        best[:] = -np.inf
        for other in range(similarities.shape[1]):
            similarity = similarities[row, other]
            if similarity > best[last] and other != first + row:
                index = last
                while index and best[index - 1] < similarity:
                    best[index], out[row, index] = best[index - 1], out[row, index - 1]
                    index -= 1
                best[index], out[row, index] = similarity, other
