"""Selects the clusters of the unsupervised fit that remain beside the categories."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from dccc_core.clustering.kmeans import merge_groups, normalize_rows
from dccc_core.linalg.matrices import argmax_rows
from dccc_core.results import Floats, Labels

# With an automatic K, a cluster remains if the categories account for less of it than this.
_MAX_COVERAGE = 0.3
# A cluster in which this many labels, and this share of its rows, are known is in a category.
_MIN_DENSE_LABELS, _MIN_DENSE_SHARE = 10, 0.25
# Fewer labels than this say nothing about how many clusters a category spans.
_MIN_SPREAD_LABELS = 3
# The pseudocount of a category's labels that fall outside its groups of clusters.
_STRAY_LABELS = 1.0
# The log-likelihood ratio by which a coarser level must beat a finer one.
_MIN_EVIDENCE = 1.0


def group_clusters(scores: Floats, clusters: Labels, labels: Labels) -> Labels:
    """Return a group per cluster, at the level of their hierarchy that best predicts `labels`.

    Clusters may be much finer than the categories, and most of a category's then have no label.
    `scores`, of shape (n_sample_rows, n_clusters), are those of the unsupervised model.
    """
    n_clusters = scores.shape[1]
    profiles = normalize_rows(scores - scores.mean(axis=1, keepdims=True))
    levels = merge_groups(profiles, argmax_rows(scores), n_clusters)
    is_labeled = (labels >= 0) & (clusters >= 0)
    categories, totals = labels[is_labeled], np.bincount(labels[is_labeled])
    sizes = np.bincount(clusters[clusters >= 0], minlength=n_clusters)

    def compute_likelihood(groups: Labels) -> float:
        """Return the leave-one-out log-likelihood of the labeled rows, given their categories."""
        labeled_groups = groups[clusters[is_labeled]]
        shares = (np.bincount(groups, sizes) / sizes.sum())[labeled_groups]
        keys = categories.astype(np.int64) * n_clusters + labeled_groups
        _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
        density = (counts[inverse] - 1) / shares + _STRAY_LABELS
        return float(np.log(density / (totals[categories] - 1 + _STRAY_LABELS)).sum())

    likelihoods = np.array(list(map(compute_likelihood, levels)))
    return np.asarray(levels[likelihoods >= likelihoods.max() - _MIN_EVIDENCE][-1], np.int32)


def select_discovered_clusters(
    clusters: Labels, runner_ups: Labels, labels: Labels, n_discovered: int | Literal["auto"]
) -> NDArray[np.intp]:
    """Return the clusters that the categories cover least, in ascending order.

    The arrays have shape (n_rows,): each row's best two unsupervised clusters, and its category or
    -1. Fewer than `n_discovered` are returned if too few clusters have unlabeled rows.
    """
    assigned = clusters >= 0
    clusters, runner_ups, labels = clusters[assigned], runner_ups[assigned], labels[assigned]
    sizes, is_labeled = np.bincount(clusters), labels >= 0
    label_counts = np.zeros((len(sizes), labels.max(initial=0) + 1))
    np.add.at(label_counts, (clusters[is_labeled], labels[is_labeled]), 1)
    totals = label_counts.sum(axis=1)
    density = totals / np.maximum(sizes, 1)
    # Each category has its own labeling rate: the density of labels around its typical label.
    rates = np.einsum("c,ck->k", density, label_counts) / np.maximum(label_counts.sum(axis=0), 1)
    coverage = (label_counts / np.maximum(rates, 1e-12)).sum(axis=1) / np.maximum(sizes, 1)
    coverage[(totals >= _MIN_DENSE_LABELS) & (density >= _MIN_DENSE_SHARE)] += 1

    candidates = np.lexsort((-sizes, coverage))
    candidates = candidates[sizes[candidates] > totals[candidates]]
    if n_discovered != "auto":
        return np.sort(candidates[:n_discovered])

    # Clusters that are much finer than the categories lack labels by chance. As many rows as that
    # explains go to the categories too, starting with the clusters that are closest to them.
    candidates = candidates[coverage[candidates] < _MAX_COVERAGE]
    covered = np.setdiff1d(np.arange(len(sizes)), candidates)
    missed_share = _estimate_missed_share(label_counts)
    missed_rows = sizes[covered].sum() * missed_share / (1 - missed_share)
    closeness = np.bincount(clusters, np.isin(runner_ups, covered)) / np.maximum(sizes, 1)
    candidates = candidates[np.argsort(-closeness[candidates], kind="stable")]
    return np.sort(np.asarray(candidates[np.cumsum(sizes[candidates]) > missed_rows], np.intp))


def _estimate_missed_share(label_counts: NDArray[np.float64]) -> float:
    """Return the Good-Turing estimate of the categories' share in clusters without a label."""
    counts = label_counts[:, label_counts.sum(axis=0) >= _MIN_SPREAD_LABELS].sum(axis=1)
    return float((counts == 1).sum() / (counts.sum() + 2))
