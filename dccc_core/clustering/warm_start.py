"""Warm start: initializes a refit from the published partition, to keep topics stable."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dccc_core.clustering.candidates import cluster_and_merge
from dccc_core.clustering.initialization import take_initialization_sample
from dccc_core.clustering.members import fit_mixture_labels
from dccc_core.clustering.mixture import encode_one_hot, run_em
from dccc_core.clustering.model_selection import (
    compute_best_and_margin,
    compute_held_out_gain,
    compute_separation,
)
from dccc_core.clustering.spectral import compute_spectral_embedding
from dccc_core.linalg.matrices import argmax_rows
from dccc_core.linalg.threads import limit_blas_threads
from dccc_core.results import (
    UNASSIGNED,
    DeduplicatedCounts,
    Floats,
    InitialPartition,
    Labels,
    Method,
)

_MIN_NEW_TOPIC_SIZE = 5
# A new topic may be much narrower than the existing ones, and needs its own subcluster.
_EXTRA_SUBCLUSTERS = 20
# A new topic's mean margin must exceed this fraction of the existing topics' median.
_MIN_MARGIN_RATIO = 0.3
# The fraction of the cold start's separation that the warm start must reach. Cold starts vary by a
# few percent, and by more with an automatic K.
_MIN_SEPARATION_RATIO_FIXED_K = 0.92
_MIN_SEPARATION_RATIO_AUTO_K = 0.8
# With an automatic K, also this fraction of its held-out gain, or a growing corpus would keep the
# few topics that it started with.
_MIN_GAIN_RATIO = 0.97
# Where K leaves clusters empty, the number of the others varies between fits.
_MIN_SUPPORTED_RATIO = 0.9


def warm_start_partition(
    collection: DeduplicatedCounts,
    cold_start: InitialPartition,
    previous_labels: NDArray[np.int32],
    fixed_k: bool,
    method: Method,
    seed: int,
    k_range: tuple[int, int] | None = None,
) -> InitialPartition:
    """Return the updated published partition, or `cold_start` if that is clearly better.

    `previous_labels` has shape (n_documents,): each input row's published cluster, or -1 if it was
    added since that fit. `k_range` bounds an automatic K.
    """
    sample = take_initialization_sample(collection, cold_start.n_clusters)
    values = sample.values
    labels = deduplicate_labels(collection, previous_labels)[: values.shape[0]]
    if not (labels >= 0).any():
        return cold_start
    labels = _compact_labels(labels)
    with limit_blas_threads():
        if not fixed_k:
            labels = _add_new_topics(values, labels, cold_start, np.random.default_rng(seed))
        n_clusters = int(labels.max()) + 1
        if fixed_k and not _matches_requested_k(n_clusters, cold_start):
            return cold_start
        if k_range and not k_range[0] <= n_clusters <= k_range[1]:
            return cold_start
        warm_labels = fit_mixture_labels(collection, sample, encode_one_hot(labels, n_clusters), 1)
        # A cold start that leaves clusters empty has the higher separation, but misses K.
        n_cold, n_warm = len(np.unique(cold_start.labels)), len(np.unique(warm_labels))
        if fixed_k and n_cold < n_warm == cold_start.n_clusters:
            return InitialPartition(n_clusters, warm_labels, cold_start.evidence)
        warm, cold = (
            _encode_nonempty_clusters(partition[: len(labels)])
            for partition in (warm_labels, cold_start.labels)
        )
        if not fixed_k and (
            compute_held_out_gain(values, warm)
            < _MIN_GAIN_RATIO * compute_held_out_gain(values, cold)
        ):
            return cold_start
        warm_separation, cold_separation = (compute_separation(values, m) for m in (warm, cold))
    if warm_separation < cold_separation * (
        _MIN_SEPARATION_RATIO_FIXED_K if fixed_k else _MIN_SEPARATION_RATIO_AUTO_K
    ):
        return cold_start
    requested_k = cold_start.n_clusters if fixed_k else n_clusters
    return InitialPartition(requested_k, warm_labels, cold_start.evidence)


def _matches_requested_k(n_clusters: int, cold_start: InitialPartition) -> bool:
    """Return whether `n_clusters` is K, or is as close to K as the documents support."""
    n_supported = len(np.unique(cold_start.labels))
    if n_supported == cold_start.n_clusters:
        return n_clusters == n_supported
    return _MIN_SUPPORTED_RATIO * n_supported <= n_clusters <= cold_start.n_clusters


def _encode_nonempty_clusters(labels: Labels) -> Floats:
    # An empty cluster would be every row's runner-up, and lower its margin.
    labels = _compact_labels(labels)
    return encode_one_hot(labels, int(labels.max()) + 1)


def deduplicate_labels(collection: DeduplicatedCounts, previous_labels: Labels) -> Labels:
    """Map one label per document to one label per distinct row."""
    labels = np.full(collection.counts.shape[0], UNASSIGNED, np.int32)
    nonempty = collection.row_indices >= 0
    np.maximum.at(labels, collection.row_indices[nonempty], previous_labels[nonempty])
    return labels


def _compact_labels(labels: Labels) -> Labels:
    """Renumber `labels` consecutively, preserving their order and -1."""
    used = np.unique(labels[labels >= 0])
    return np.where(labels >= 0, np.searchsorted(used, labels), UNASSIGNED).astype(np.int32)


def _add_new_topics(
    values: csr_array, labels: Labels, cold_start: InitialPartition, rng: np.random.Generator
) -> Labels:
    """Add a cluster for each region of the embedding that new documents dominate."""
    old, n_old = labels >= 0, int(labels.max()) + 1
    if (~old).sum() < _MIN_NEW_TOPIC_SIZE:
        return labels
    requested = 2 * max(n_old, cold_start.n_clusters) + _EXTRA_SUBCLUSTERS
    n_subclusters = max(cold_start.n_clusters, min(requested, len(labels) // 8))
    subclusters = argmax_rows(
        cluster_and_merge(
            values, compute_spectral_embedding(values, n_subclusters + 14, rng), n_subclusters, rng
        )[0]
    )
    sizes = np.bincount(subclusters, minlength=n_subclusters)
    old_sizes = np.bincount(subclusters[old], minlength=n_subclusters)
    novel = (sizes - old_sizes >= _MIN_NEW_TOPIC_SIZE) & (old_sizes < sizes * old.mean() / 2)
    # Subclusters belong to one topic if the cold start puts them in one cluster.
    subcluster_topics = np.array(
        [
            np.bincount(
                cold_start.labels[: len(labels)][subclusters == subcluster], minlength=1
            ).argmax()
            for subcluster in range(n_subclusters)
        ]
    )
    topics = np.where(novel, subcluster_topics, UNASSIGNED)[subclusters]
    labels = labels.copy()
    topic_sizes = np.bincount(labels[old])
    for topic in np.unique(topics[topics >= 0]):
        inside = topics == topic
        # A region that contains most of an existing topic is not a new topic.
        if (2 * np.bincount(labels[inside & old], minlength=n_old) <= topic_sizes).all():
            labels[inside & ~old] = labels.max() + 1
    return _remove_weak_topics(values, labels, n_old)


def _remove_weak_topics(values: csr_array, labels: Labels, n_old: int) -> Labels:
    """Remove the added clusters whose mean margin is too low, the weakest first."""
    while (n_clusters := int(labels.max()) + 1) > n_old:
        memberships = run_em(values, encode_one_hot(labels, n_clusters), 1)[0]
        assigned = argmax_rows(memberships)
        sizes = np.bincount(assigned, minlength=n_clusters)
        totals = np.bincount(assigned, compute_best_and_margin(values, memberships)[1], n_clusters)
        margins = totals / np.maximum(sizes, 1) * (sizes >= _MIN_NEW_TOPIC_SIZE)
        weakest = n_old + int(margins[n_old:].argmin())
        if margins[weakest] > _MIN_MARGIN_RATIO * np.median(margins[:n_old]):
            break
        labels = _compact_labels(np.where(labels == weakest, UNASSIGNED, labels))
    return labels
