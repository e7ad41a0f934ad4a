"""Groups a fit's clusters into parents, so that every parent is a union of clusters."""

from numbers import Integral
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from dccc_core.clustering.kmeans import merge_groups, normalize_rows, sum_points_by_label
from dccc_core.clustering.mixture import compute_leave_one_out_scores, encode_one_hot
from dccc_core.clustering.model_selection import compute_separation
from dccc_core.clustering.warm_start import deduplicate_labels
from dccc_core.errors import InputError
from dccc_core.features import take_sample
from dccc_core.linalg.threads import limit_blas_threads, map_in_parallel
from dccc_core.results import UNASSIGNED, DeduplicatedCounts, Labels, Vectors
from dccc_core.row_vectors import get_row_vectors

type ParentCount = int | Literal["auto"] | None

# A shorter list of topics is readable without parents.
MIN_CLUSTERS_FOR_PARENTS = 10
# Up to this many clusters stay ungrouped if parents reach under this ratio of their separation.
_MAX_UNGROUPED_CLUSTERS, _MIN_LEVEL_RATIO = 20, 0.85
_PARENT_COUNTS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20)
_MAX_CHILDREN = 15  # per parent, on average
# Relative to a balanced tree, whose parent count is the square root of its cluster count.
_MAX_BRANCHING_FACTOR = 1.5
_SEPARATION_TOLERANCE = 0.97
_MAX_ROWS = 10_000
_MAX_TERMS = 6000


def check_parent_count(n_parents: object, n_clusters: object) -> None:
    """Raise InputError if `n_parents` is invalid, or exceeds an integer `n_clusters`."""
    if n_parents is None or n_parents == "auto":
        return
    if not isinstance(n_parents, Integral) or int(n_parents) < 1:
        raise InputError(
            f"n_parents must be a positive integer, 'auto' or None; got {n_parents!r}."
        )
    if isinstance(n_clusters, Integral) and int(n_parents) > int(n_clusters):
        raise InputError(f"n_parents={n_parents} must not exceed n_clusters={n_clusters}.")


def group_clusters(
    collection: DeduplicatedCounts,
    labels: Labels,
    n_parents: ParentCount,
    vectors: Vectors | None = None,
) -> Labels | None:
    """Return the parent of each cluster, or None for a single level.

    `labels` has shape (n_documents,), with -1 for unassigned documents. There is a single level if
    `n_parents` is None, exceeds the number of clusters, or is "auto" and no grouping helps.
    The documents' embeddings, `vectors`, count as much as their words.
    """
    n_clusters = int(labels.max()) + 1
    min_clusters = MIN_CLUSTERS_FOR_PARENTS if n_parents == "auto" else n_parents
    if n_parents is None or min_clusters is None or n_clusters < min_clusters:
        return None
    values = take_sample(collection.counts, _MAX_ROWS, _MAX_TERMS).values
    row_labels = deduplicate_labels(collection, labels)[: values.shape[0]]
    is_assigned = row_labels >= 0
    values, row_labels = values[is_assigned], row_labels[is_assigned]
    with limit_blas_threads():
        memberships = encode_one_hot(row_labels, n_clusters)
        scores = compute_leave_one_out_scores(values, memberships) - np.log1p(memberships.sum(0))
        profiles = normalize_rows(scores - scores.mean(axis=1, keepdims=True))
        if vectors is not None:
            points = get_row_vectors(collection, vectors, slice(0, len(is_assigned)))[is_assigned]
            views = profiles, normalize_rows(points - points.mean(axis=0))
            centers = [
                normalize_rows(sum_points_by_label(v, row_labels, n_clusters)) for v in views
            ]
            profiles = np.hstack(centers)[row_labels]
            # Separation is measured on words, which cannot judge a grouping across languages.
            n_parents = round(n_clusters**0.5) if n_parents == "auto" else n_parents
        # With less than Ward's full size factor, a small distinct cluster becomes a parent alone.
        levels = merge_groups(profiles, row_labels, n_clusters, power=1)
        count = (
            _choose_parent_count(values, row_labels, levels) if n_parents == "auto" else n_parents
        )
    return None if count is None else np.asarray(levels[count - 1], np.int32)


def _choose_parent_count(values: csr_array, labels: Labels, levels: Labels) -> int | None:
    """Return the fewest parents that separate about as well as any number, or None for none."""

    def compute_level_separation(count: int) -> float:
        return compute_separation(values, encode_one_hot(levels[count - 1][labels], count))

    n_clusters = len(levels)
    min_count, max_count = n_clusters / _MAX_CHILDREN, _MAX_BRANCHING_FACTOR * n_clusters**0.5
    counts = [count for count in _PARENT_COUNTS if min_count <= count <= max_count]
    counts = counts or [_PARENT_COUNTS[-1]]
    separations = map_in_parallel(compute_level_separation, counts)
    if n_clusters <= _MAX_UNGROUPED_CLUSTERS and (
        max(separations) < _MIN_LEVEL_RATIO * compute_level_separation(n_clusters)
    ):
        return None
    threshold = _SEPARATION_TOLERANCE * max(separations)
    return next(
        count for count, value in zip(counts, separations, strict=True) if value >= threshold
    )


def map_to_parents(labels: Labels, parent_by_cluster: Labels | None) -> Labels:
    """Return each document's parent, or a copy of `labels` for a single level. -1 stays -1."""
    if parent_by_cluster is None:
        return labels.copy()
    return np.append(parent_by_cluster, UNASSIGNED).astype(np.int32)[labels]
