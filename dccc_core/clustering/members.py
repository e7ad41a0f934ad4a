"""The ensemble members: one CDIM per weighting, and a multinomial mixture."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dccc_core.clustering.cdim import run_cdim
from dccc_core.clustering.mixture import encode_one_hot, estimate_mixture, run_em
from dccc_core.errors import InputError
from dccc_core.features import Sample, compute_idf, take_sample, transform_counts
from dccc_core.linalg.matrices import (
    argmax_rows,
    find_best_columns,
    iter_row_blocks,
    multiply_sparse_dense,
    scale_columns,
)
from dccc_core.results import (
    DeduplicatedCounts,
    Floats,
    InitialPartition,
    Labels,
    Method,
    Partition,
)
from dccc_core.weightings import check_weighting, compute_term_weights

DEFAULT_WEIGHTINGS = ("rr", "mdi")
MIXTURE = "mixture"

# Two iterations suffice from a good initialization; more produce empty clusters.
_CDIM_ITERATIONS = 2
_MIXTURE_ITERATIONS = 4
# A row whose duplicates reach this fraction of the mean cluster size may be a cluster by itself.
_MIN_RELATIVE_SIZE = 0.1


def list_member_names(
    method: Method, weightings: tuple[str, ...] = DEFAULT_WEIGHTINGS
) -> tuple[str, ...]:
    if not weightings:
        raise InputError("weightings is empty. Pass at least one, such as 'rr'.")
    for weighting in weightings:
        check_weighting(weighting)
    names = tuple(f"cdim-{weighting}" for weighting in weightings)
    return names if method == "paper" else (*names, MIXTURE)


def run_member(
    name: str, collection: DeduplicatedCounts, initial_partition: InitialPartition, method: Method
) -> Partition:
    """Run the member `name`, one of `list_member_names(method)`, from `initial_partition`."""
    counts, n_clusters, weighting = (
        collection.counts,
        initial_partition.n_clusters,
        name.removeprefix("cdim-"),
    )
    if method == "paper":
        return Partition(
            name, run_cdim(counts, initial_partition.labels, n_clusters, weighting), n_clusters
        )
    sample = take_sample(counts)
    labels = initial_partition.labels[: sample.values.shape[0]]
    if name == MIXTURE:
        labels = fit_mixture_labels(
            collection, sample, encode_one_hot(labels, n_clusters), _MIXTURE_ITERATIONS
        )
    else:
        labels = _run_tfidf_cdim(counts, sample, labels, n_clusters, weighting)
    return Partition(name, labels, n_clusters)


def fit_mixture_labels(
    collection: DeduplicatedCounts, sample: Sample, memberships: Floats, n_iterations: int
) -> Labels:
    """Run EM on `sample` and return a label per row of `collection`. Clusters may be empty."""
    counts = collection.counts
    memberships, scores = run_em(sample.values, memberships, n_iterations)
    labels = assign_without_singletons(scores, collection.duplicate_counts[: len(scores)])
    if len(labels) == counts.shape[0]:
        return labels
    mixture = estimate_mixture(sample.values, memberships)
    return _extend_labels(
        labels,
        counts,
        sample,
        lambda rows: argmax_rows(multiply_sparse_dense(rows, mixture.weights) + mixture.bias),
    )


def assign_without_singletons(scores: Floats, duplicate_counts: NDArray[np.int32]) -> Labels:
    """Return the argmax of `scores`, moving a document that is alone in its cluster to the next.

    Leave-one-out scores cannot support a cluster of one row, even if that row stands for many
    documents. Each empty cluster therefore takes the much-duplicated row that loses least.
    """
    n_clusters = scores.shape[1]
    labels = argmax_rows(scores)
    viable = np.bincount(labels, duplicate_counts, n_clusters) > 1
    if viable.any():
        rows = ~viable[labels]
        labels[rows] = argmax_rows(np.where(viable, scores[rows], -np.inf))

    min_size = max(2, _MIN_RELATIVE_SIZE * duplicate_counts.sum() / n_clusters)
    large_rows = np.flatnonzero(duplicate_counts >= min_size)
    for empty in np.flatnonzero(np.bincount(labels, minlength=n_clusters) == 0):
        remainders = np.bincount(labels, duplicate_counts)[labels] - duplicate_counts
        movable = large_rows[remainders[large_rows] > 1]
        if len(movable) == 0:
            break
        losses = scores[movable, labels[movable]] - scores[movable, empty]
        labels[movable[losses.argmin()]] = empty
    return labels


def _run_tfidf_cdim(
    counts: csr_array, sample: Sample, labels: Labels, n_clusters: int, weighting: str
) -> Labels:
    # Without IDF, MDI overweights frequent terms and degrades a good initialization.
    idf = compute_idf(sample.values)
    values = scale_columns(sample.values, idf / idf.take(sample.values.indices).mean())
    labels = run_cdim(values, labels, n_clusters, weighting, _CDIM_ITERATIONS)
    if len(labels) == counts.shape[0]:
        return labels
    weights = compute_term_weights(values, labels, n_clusters, weighting) * idf[:, None]
    return _extend_labels(labels, counts, sample, lambda rows: find_best_columns(rows, weights))


def _extend_labels(
    labels: Labels, counts: csr_array, sample: Sample, classify: Callable[[csr_array], Labels]
) -> Labels:
    """Append to the sample's `labels` those that `classify` predicts for the other rows."""
    blocks = iter_row_blocks(counts, int(labels.max()) + 1, len(labels))
    return np.concatenate(
        [labels, *(classify(transform_counts(sample.transform, counts[rows])) for rows in blocks)]
    )
