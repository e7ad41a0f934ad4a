"""Initialization with embeddings: blends the lexical and the neighbor graph's partitions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from dccc_core.clustering import spectral
from dccc_core.clustering.candidates import combine_candidates
from dccc_core.clustering.initialization import initialize_partition
from dccc_core.clustering.kmeans import (
    merge_groups,
    normalize_rows,
    run_kmeans,
    sum_points_by_label,
)
from dccc_core.clustering.mixture import encode_one_hot
from dccc_core.linalg.matrices import argmax_rows
from dccc_core.linalg.threads import limit_blas_threads
from dccc_core.results import DeduplicatedCounts, Floats, InitialPartition, Labels, Vectors
from dccc_core.semantic.discriminant import PcaProjection
from dccc_core.semantic.member import MultiViewSample, NeighborGraph
from dccc_core.semantic.neighbors import build_neighbor_graph, compute_modularity, smooth_points

# The lexical weight in neighbor similarity: enough to break near ties.
_LEXICAL_WEIGHT = 0.06
_MAX_LEXICAL_DIMENSIONS = 96
_SMOOTHING_STEPS = (8, 3, 3, 3, 3, 3)
# Few topics are broad and overlap, so that long smoothing would blur their boundaries.
_MAX_BROAD_CLUSTERS, _BROAD_SMOOTHING_STEPS = 10, (3, 1, 1, 1, 1, 1)
# The prior of the semantic weight, by the median number of distinct terms of a document. Short
# documents on one subject share few words; long ones share many, and blur their embeddings.
_PRIOR_BY_LENGTH = {3: 0.8, 6: 0.6, 16: 0.3, 40: 0.15}
_GAIN_SLOPE, _LEXICAL_GAIN_WEIGHT, _MIN_LEXICAL_RATIO = 8, 0.25, 0.7
_MIN_MODULARITY, _MIN_SEMANTIC_WEIGHT = 0.78, 0.75
# A modularity within this share of the highest ties with it.
_TIE_TOLERANCE = 0.005
_MAX_SUBCLUSTERS = 300


@limit_blas_threads()
def blend_views(
    collection: DeduplicatedCounts,
    vectors: Vectors,
    initial_partition: InitialPartition,
    seed: int,
    is_mixed: bool = False,
    k_range: Sequence[int] | None = None,
) -> tuple[InitialPartition, NeighborGraph]:
    """Return the blended partition and its graph. An automatic K may change, within `k_range`.

    `is_mixed` means that the documents are in several languages, so only embeddings compare them.
    """
    n_clusters = initial_partition.n_clusters
    multi_view = MultiViewSample(collection, vectors, n_clusters)
    blended, neighbor_graph = _blend_partitions(multi_view, initial_partition, seed, is_mixed)
    if not initial_partition.evidence:
        return blended, neighbor_graph
    scores = _compute_modularities(
        neighbor_graph.graph, multi_view.projection.points, k_range, np.random.default_rng(seed)
    )
    if not scores:
        return blended, neighbor_graph
    # The lexical K of a mixed corpus counts its languages.
    best = max(scores, key=scores.__getitem__)
    for k in [best] if is_mixed else _list_finer_candidates(scores, n_clusters):
        other, other_graph = _blend_partitions(
            multi_view, initialize_partition(collection, k, "ensemble", seed), seed, is_mixed
        )
        # Skip subtopics that the lexical view also finds: its model selection rejected them.
        if other_graph.weight >= _MIN_SEMANTIC_WEIGHT:
            evidence = [{"k": size, "score": score} for size, score in scores.items()]
            return replace(other, evidence=evidence), other_graph
    return blended, neighbor_graph


def _list_finer_candidates(modularities: dict[int, float], n_clusters: int) -> list[int]:
    """Return the best K and the largest tied K, since modularity merges small topics."""
    best = max(modularities, key=modularities.__getitem__)
    if modularities[best] < _MIN_MODULARITY:
        return []
    finest = max(
        k for k, score in modularities.items() if score >= (1 - _TIE_TOLERANCE) * modularities[best]
    )
    return [k for k in sorted({best, finest}) if k > n_clusters]


def _blend_partitions(
    multi_view: MultiViewSample, initial_partition: InitialPartition, seed: int, is_mixed: bool
) -> tuple[InitialPartition, NeighborGraph]:
    """Combine the lexical partition with clusterings of the graph, by the semantic weight."""
    n_clusters, rng = initial_partition.n_clusters, np.random.default_rng(seed)
    semantic_points = normalize_rows(multi_view.projection.points)
    if is_mixed:
        # Words would link documents by their language.
        neighbor_graph = NeighborGraph(build_neighbor_graph(semantic_points, n_clusters), 1.0)
        candidates = _cluster_graph(neighbor_graph.graph, semantic_points, n_clusters, rng)
        labels = multi_view.fit_labels(neighbor_graph, combine_candidates(candidates, rng))
        return replace(initial_partition, labels=labels), neighbor_graph

    values = multi_view.sample.values
    lexical_points = normalize_rows(
        spectral.compute_spectral_embedding(
            values, min(2 * n_clusters + 20, _MAX_LEXICAL_DIMENSIONS), rng
        )
    )
    lexical_points = normalize_rows(lexical_points - lexical_points.mean(axis=0))
    points = np.hstack(
        [(1 - _LEXICAL_WEIGHT) ** 0.5 * semantic_points, _LEXICAL_WEIGHT**0.5 * lexical_points]
    )
    graph = build_neighbor_graph(points, n_clusters)
    candidates = _cluster_graph(graph, points, n_clusters, rng)
    by_words = encode_one_hot(initial_partition.labels[: multi_view.n_rows], n_clusters)
    by_words = multi_view.run_em(NeighborGraph(graph, 0), by_words, 3)[0]
    by_graph = multi_view.run_em(NeighborGraph(graph, 1), combine_candidates(candidates, rng), 3)[0]
    median_length = float(np.median(np.diff(values.indptr)))
    weight = _choose_weight(semantic_points, lexical_points, by_words, by_graph, median_length)
    blended = combine_candidates(
        [
            (1 - weight) ** 0.5 * by_words,
            *((weight / len(candidates)) ** 0.5 * candidate for candidate in candidates),
        ],
        rng,
    )
    neighbor_graph = NeighborGraph(graph, weight)
    labels = multi_view.fit_labels(neighbor_graph, blended)
    return replace(initial_partition, labels=labels), neighbor_graph


def _choose_weight(
    semantic_points: Floats,
    lexical_points: Floats,
    by_words: Floats,
    by_graph: Floats,
    median_length: float,
) -> float:
    """Return a prior that falls with the documents' length, plus the graph's gain in variance."""
    (semantic_before, lexical_before), (semantic_after, lexical_after) = (
        [
            _compute_explained_variance(points, argmax_rows(memberships))
            for points in (semantic_points, lexical_points)
        ]
        for memberships in (by_words, by_graph)
    )
    gain = (
        semantic_after - semantic_before + _LEXICAL_GAIN_WEIGHT * (lexical_after - lexical_before)
    )
    # A large lexical loss indicates a model unsuited to the texts.
    gain -= 2 * max(0, _MIN_LEXICAL_RATIO * lexical_before - lexical_after)
    prior = np.interp(median_length, list(_PRIOR_BY_LENGTH), list(_PRIOR_BY_LENGTH.values()))
    return float(np.clip(prior + _GAIN_SLOPE * gain, 0, 1))


def _cluster_graph(
    graph: csr_array, points: Floats, n_clusters: int, rng: np.random.Generator
) -> list[Floats]:
    """Return the one-hot memberships of clusterings of increasingly smoothed `points`."""
    points = PcaProjection(points).points
    n_subclusters = max(n_clusters, min(max(3 * n_clusters // 2, 30), len(points) // 4))
    candidates = []
    for steps in _SMOOTHING_STEPS if n_clusters > _MAX_BROAD_CLUSTERS else _BROAD_SMOOTHING_STEPS:
        points = smooth_points(graph, points, steps)
        subclusters = run_kmeans(points, n_subclusters, rng)
        merged = merge_groups(points, subclusters, n_subclusters, power=1)[n_clusters - 1]
        candidates.append(encode_one_hot(merged[subclusters], n_clusters))
    return candidates


def _compute_modularities(
    graph: csr_array, points: Floats, k_range: Sequence[int] | None, rng: np.random.Generator
) -> dict[int, float]:
    """Return the modularity of `graph` for a geometric grid of cluster counts."""
    points = smooth_points(graph, points, _BROAD_SMOOTHING_STEPS[0])
    n_subclusters = max(1, min(_MAX_SUBCLUSTERS, len(points) // 4))
    subclusters = run_kmeans(points, n_subclusters, rng)
    levels = merge_groups(points, subclusters, n_subclusters, power=1)
    grid = np.geomspace(1, n_subclusters, 30).round().astype(int)
    candidates = np.unique(grid.clip(k_range[0], k_range[1]) if k_range else grid)
    return {
        k: compute_modularity(graph, levels[k - 1][subclusters])
        for k in candidates[candidates <= n_subclusters].tolist()
    }


def _compute_explained_variance(points: Floats, labels: Labels) -> float:
    """Return the between-cluster fraction of the variance of centered unit `points`."""
    sizes = np.bincount(labels)
    squares = (sum_points_by_label(points, labels, len(sizes)) ** 2).sum(axis=1)
    return float((squares / np.maximum(sizes, 1)).sum() / len(points))
