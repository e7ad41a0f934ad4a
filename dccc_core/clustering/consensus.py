"""Cluster alignment and the consensus of the ensemble members."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dccc_core.results import UNASSIGNED, Consensus, DeduplicatedCounts, Labels, Method, Partition


def match_clusters(reference: Labels, labels: Labels, n_clusters: int) -> Labels:
    """Renumber `labels` like `reference`."""
    return find_cluster_mapping(reference, labels, n_clusters)[labels]


def find_cluster_mapping(reference: Labels, labels: Labels, n_clusters: int) -> Labels:
    """Return each cluster's match in `reference`, chosen greedily by Jaccard index."""
    pairs = labels.astype(np.int64) * n_clusters + reference
    intersection = np.bincount(pairs, minlength=n_clusters**2).reshape(n_clusters, n_clusters)
    union = intersection.sum(axis=1, keepdims=True) + intersection.sum(axis=0) - intersection
    jaccard = np.where(union > 0, intersection / np.maximum(union, 1), 1)
    mapping = np.empty(n_clusters, np.int32)
    for _ in range(n_clusters):
        cluster, reference_cluster = divmod(int(jaccard.argmax()), n_clusters)
        mapping[cluster] = reference_cluster
        jaccard[cluster, :] = jaccard[:, reference_cluster] = -1
    return mapping


def compute_consensus(
    collection: DeduplicatedCounts, partitions: Sequence[Partition], method: Method
) -> Consensus:
    """Align `partitions` to a reference, and label the rows on which they agree.

    The reference is the first partition for method "paper", and otherwise the last.
    """
    reference = partitions[0 if method == "paper" else -1]
    n_clusters = reference.n_clusters
    votes = np.column_stack(
        [match_clusters(reference.labels, partition.labels, n_clusters) for partition in partitions]
    )
    unanimous = (votes == reference.labels[:, None]).all(axis=1)
    notes = []
    if not unanimous.any():
        selected = ~unanimous
        notes.append(
            f"The clustering algorithms agree on no document, so the topics come from one "
            f"of them ({reference.name})."
        )
    elif method == "ensemble":
        selected, n_disputed = _select_core_rows(reference, votes, unanimous)
        if n_disputed:
            notes.append(
                f"The clustering algorithms disagree on most documents in {n_disputed} of the "
                f"{n_clusters} topics, so those topics are less certain."
            )
    else:
        selected = unanimous
    labels = np.where(selected, reference.labels, UNASSIGNED)
    kept_clusters = np.unique(labels[labels >= 0])
    if len(kept_clusters) < n_clusters:
        cause = (
            "The clustering algorithms agree on" if method == "paper" else "The documents support"
        )
        notes.append(
            f"{cause} only {len(kept_clusters)} of the {n_clusters} requested topics, "
            "so the others are dropped."
        )
    # Index -1 selects the appended sentinel, so UNASSIGNED maps to itself.
    new_labels = np.full(n_clusters + 1, UNASSIGNED, np.int32)
    new_labels[kept_clusters] = np.arange(len(kept_clusters))
    names = [partition.name for partition in partitions]
    return Consensus(new_labels[labels], new_labels[votes], names, float(unanimous.mean()), notes)


def _select_core_rows(
    reference: Partition, votes: Labels, unanimous: NDArray[np.bool_]
) -> tuple[NDArray[np.bool_], int]:
    """Return a mask that covers at least half of each cluster, and the disputed cluster count.

    A cluster is disputed if under half of its rows are unanimous. It adds the rows on which one
    other member agrees, or all its rows if that is still under half or a single row.
    """
    sizes = np.bincount(reference.labels, minlength=reference.n_clusters)

    def is_below_half(rows: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return 2 * np.bincount(reference.labels[rows], minlength=reference.n_clusters) < sizes

    supported = (votes == reference.labels[:, None]).sum(axis=1) > 1
    selected = unanimous | (supported & is_below_half(unanimous)[reference.labels])
    # The classifier could move every other row away from a core of one row.
    is_singleton = np.bincount(reference.labels[selected], minlength=reference.n_clusters) < 2
    too_small = is_below_half(selected) | is_singleton
    return selected | too_small[reference.labels], int(is_below_half(unanimous).sum())
