"""The ensemble's initialization: candidate partitions of two embeddings, combined."""

import numpy as np
from scipy.sparse import csr_array

from dccc_core.clustering.kmeans import merge_groups, normalize_rows, run_kmeans
from dccc_core.clustering.mixture import encode_one_hot, run_em
from dccc_core.clustering.spectral import compute_lsa_embedding, compute_spectral_embedding
from dccc_core.features import Sample
from dccc_core.linalg.matrices import argmax_rows, get_leading_rows, with_values
from dccc_core.linalg.threads import map_in_parallel
from dccc_core.results import Floats, Labels

# The spectral embedding damps counts less than the mixture does: repeated terms are topical.
_COUNT_POWER = 0.85
_IDF_POWER = 0.75
# Rows that the candidates keep together stay together, almost whatever their number.
_SIZE_POWER = 0.2
_MIN_SUBCLUSTER_ROWS = 4
_MIN_CANDIDATE_ROWS = 5000
_CANDIDATE_ROWS_PER_CLUSTER = 250
# More candidates lower the variance of their combination, so a small problem repeats each one as
# often as fits into this many memberships (rows times clusters).
_MEMBERSHIP_BUDGET = 250_000
_MAX_REPEATS = 3
# Wider concatenated memberships are randomly projected, which preserves their dot products.
_MAX_COMBINED_DIMENSIONS = 1024


def _list_configurations(k: int) -> list[tuple[int, int]]:
    """Return each candidate's (n_dimensions, n_subclusters).

    Most do not over-cluster, because merging can leave one huge cluster beside tiny ones.
    """
    return [
        (3 * k // 2 + 5, 2 * k + 1),
        (k + 3, 3 * k // 2 + 1),
        (2 * k + 20, k),
        (3 * k // 2 + 4, k),
        (k + 1, k),
    ]


def compute_initial_memberships(
    sample: Sample, n_clusters: int, rng: np.random.Generator
) -> Floats:
    """Return initial memberships of shape (n_rows, n_clusters), combined from all candidates.

    The rows of `sample` that the candidates do not cluster have memberships of zero.
    """
    counts, values = sample.counts, sample.values
    configurations = _list_configurations(n_clusters)
    max_dimensions = max(n_dimensions for n_dimensions, _ in configurations)
    damped_counts = with_values(counts, counts.data**_COUNT_POWER)
    embeddings = (
        compute_spectral_embedding(damped_counts, max_dimensions, rng, _IDF_POWER),
        compute_lsa_embedding(values, max_dimensions, rng),
    )
    # The embeddings summarize the whole sample, so a part of it suffices to cluster them.
    n_rows = max(_MIN_CANDIDATE_ROWS, _CANDIDATE_ROWS_PER_CLUSTER * n_clusters)
    values = get_leading_rows(values, n_rows)
    n_repeats = int(np.clip(_MEMBERSHIP_BUDGET // (counts.shape[0] * n_clusters), 1, _MAX_REPEATS))
    inputs = [
        (points[:n_rows, :n_dimensions], n_subclusters)
        for n_dimensions, n_subclusters in configurations
        for points in embeddings
    ] * n_repeats
    generators = rng.spawn(len(inputs))

    def run_configuration(index: int) -> Floats:
        return build_candidate(values, *inputs[index], n_clusters, generators[index])[0]

    combined = combine_candidates(map_in_parallel(run_configuration, range(len(inputs))), rng)
    return np.pad(combined, ((0, counts.shape[0] - len(combined)), (0, 0)))


def combine_candidates(candidates: list[Floats], rng: np.random.Generator) -> Floats:
    """Cluster the rows by co-association, and return one-hot memberships.

    The product of two rows' concatenated memberships counts the candidates that put them together.
    Unlike a vote, this needs no one-to-one matching between the candidates' clusters.
    """
    n_rows, n_clusters = candidates[0].shape
    if n_clusters * len(candidates) <= _MAX_COMBINED_DIMENSIONS:
        points = np.hstack(candidates)
    else:
        points = np.zeros((n_rows, _MAX_COMBINED_DIMENSIONS), np.float32)
        for memberships in candidates:
            points += memberships @ rng.standard_normal((n_clusters, points.shape[1]), np.float32)
    points = normalize_rows(points)
    n_subclusters = _limit_subclusters(2 * n_clusters + 2, n_clusters, n_rows)
    subclusters = run_kmeans(points, n_subclusters, rng)
    levels = merge_groups(points, subclusters, n_subclusters, _SIZE_POWER)
    return encode_one_hot(levels[n_clusters - 1][subclusters], n_clusters)


def _limit_subclusters(n_subclusters: int, n_clusters: int, n_rows: int) -> int:
    return max(n_clusters, min(n_subclusters, n_rows // _MIN_SUBCLUSTER_ROWS))


def build_candidate(
    values: csr_array, points: Floats, n_subclusters: int, n_clusters: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Over-cluster `points`, merge to `n_clusters`, and return the memberships and scores."""
    n_subclusters = _limit_subclusters(n_subclusters, n_clusters, len(points))
    if n_subclusters == n_clusters:
        return run_em(values, encode_one_hot(run_kmeans(points, n_clusters, rng), n_clusters), 3)
    subclusters, levels = cluster_and_merge(values, points, n_subclusters, rng)
    return run_em(values, subclusters @ encode_one_hot(levels[n_clusters - 1], n_clusters), 2)


def cluster_and_merge(
    values: csr_array, points: Floats, n_subclusters: int, rng: np.random.Generator
) -> tuple[Floats, Labels]:
    """Return memberships of shape (n_rows, n_subclusters) and their merge hierarchy.

    k-means favors equal sizes, so it splits large topics and merges small ones. Subclusters with
    similar score profiles belong to one topic, whatever its size.
    """
    subclusters, scores = run_em(
        values, encode_one_hot(run_kmeans(points, n_subclusters, rng), n_subclusters), 3
    )
    profiles = normalize_rows(scores - scores.mean(axis=1, keepdims=True))
    return subclusters, merge_groups(profiles, argmax_rows(scores), n_subclusters)
