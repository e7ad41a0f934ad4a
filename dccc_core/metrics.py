"""External clustering metrics, computed from a sparse contingency table."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dccc_core.errors import InputError

Labels = Iterable[Hashable]


def bcubed(classes: Labels, clusters: Labels) -> tuple[float, float, float]:
    """Return BCubed precision, recall and F1.

    `classes` and `clusters` have shape (n_documents,) and may hold any hashable values. Each
    distinct value is one group, including -1 and None.
    """
    return _compute_bcubed(build_contingency_table(classes, clusters))


def score_all(classes: Labels, clusters: Labels) -> dict[str, float]:
    """Return BCubed, accuracy under the optimal one-to-one matching, NMI and ARI."""
    table = build_contingency_table(classes, clusters)
    precision, recall, f = _compute_bcubed(table)
    return {
        "bcubed_precision": precision,
        "bcubed_recall": recall,
        "bcubed_f": f,
        "accuracy": float(table[_find_best_matching(table)].sum() / table.sum()),
        "nmi": _compute_nmi(table),
        "ari": _compute_ari(table),
    }


def compute_collapsed_share(classes: Labels, clusters: NDArray[np.integer], k: int) -> float:
    """Return the fraction of `k` clusters that are under a tenth of the mean size, or missing.

    As many small clusters as there are equally small classes are not counted. -1 is no cluster.
    """
    min_size = len(clusters) / k / 10
    small_clusters = (np.bincount(clusters[clusters >= 0], minlength=k) < min_size).sum()
    small_classes = (np.unique(list(classes), return_counts=True)[1] < min_size).sum()
    return max(0, int(small_clusters - small_classes)) / k


def find_correct_assignments(classes: Labels, clusters: Labels) -> NDArray[np.bool_]:
    """Return a mask of the documents whose cluster is optimally matched to their class."""
    class_codes, cluster_codes = _encode_labels(classes), _encode_labels(clusters)
    table = build_contingency_table(class_codes, cluster_codes)
    matched_classes, matched_clusters = _find_best_matching(table)
    class_of_cluster = np.full(table.shape[1], -1)
    class_of_cluster[matched_clusters] = matched_classes
    return np.asarray(class_of_cluster[cluster_codes] == class_codes)


def build_contingency_table(classes: Labels, clusters: Labels) -> sparse.csr_array:
    """Return document counts of shape (n_classes, n_clusters), with no empty row or column."""
    rows, columns = _encode_labels(classes), _encode_labels(clusters)
    if len(rows) != len(columns) or len(rows) == 0:
        raise InputError(
            f"Cannot score {len(columns)} cluster labels against {len(rows)} class labels. "
            "Give one of each per document, for at least one document."
        )
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)))


def _encode_labels(labels: Labels) -> NDArray[np.intp]:
    if isinstance(labels, np.ndarray) and labels.dtype != object:
        return np.unique(labels, return_inverse=True)[1]
    codes: dict[Hashable, int] = {}
    return np.fromiter((codes.setdefault(label, len(codes)) for label in labels), np.intp)


def _compute_bcubed(table: sparse.csr_array) -> tuple[float, float, float]:
    squares = table.power(2)
    precision = float((squares.sum(axis=0) / table.sum(axis=0)).sum() / table.sum())
    recall = float((squares.sum(axis=1) / table.sum(axis=1)).sum() / table.sum())
    return precision, recall, 2 * precision * recall / (precision + recall)


def _find_best_matching(table: sparse.csr_array) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the row and column indices of the maximum-weight bipartite matching."""
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    n_rows, n_columns = table.shape
    if n_rows > n_columns:
        columns, rows = _find_best_matching(table.T.tocsr())
        return rows, columns
    # The solver must match every row, so each gets a dummy column. It treats zero as a missing
    # edge, so all weights are incremented.
    edge_weights = sparse.hstack([table + table.sign(), sparse.eye_array(n_rows)], format="csr")
    rows, columns = min_weight_full_bipartite_matching(edge_weights, maximize=True)
    return rows[columns < n_columns], columns[columns < n_columns]


def _compute_entropy(sizes: NDArray[np.float64]) -> float:
    probabilities = sizes / sizes.sum()
    return float(-(probabilities * np.log(probabilities)).sum())


def _compute_nmi(table: sparse.csr_array) -> float:
    """Return mutual information, normalized by the arithmetic mean of the entropies."""
    if table.shape == (1, 1):
        return 1.0
    entropy_sum = _compute_entropy(table.sum(axis=0)) + _compute_entropy(table.sum(axis=1))
    return min(1.0, max(0.0, 2 * (entropy_sum - _compute_entropy(table.data)) / entropy_sum))


def _count_pairs(sizes: NDArray[np.float64]) -> int:
    # A Python integer, since products of pair counts overflow 64 bits on large corpora.
    return int((sizes * (sizes - 1)).sum()) // 2


def _compute_ari(table: sparse.csr_array) -> float:
    in_both, in_classes, in_clusters = map(
        _count_pairs, (table.data, table.sum(axis=1), table.sum(axis=0))
    )
    if in_both == in_classes == in_clusters:
        return 1.0
    total = _count_pairs(np.array([table.sum()]))
    chance = in_classes * in_clusters
    return 2 * (in_both * total - chance) / ((in_classes + in_clusters) * total - 2 * chance)
