"""The semantic member: a mixture over each row's terms, embedding and neighbors."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from dccc_core.classification.predictions import predict_clusters
from dccc_core.clustering.initialization import take_initialization_sample
from dccc_core.clustering.members import assign_without_singletons
from dccc_core.clustering.mixture import (
    compute_leave_one_out_scores,
    encode_one_hot,
    estimate_mixture,
    run_em,
)
from dccc_core.features import transform_counts
from dccc_core.linalg.matrices import argmax_rows, iter_row_blocks, multiply_sparse_dense
from dccc_core.linalg.threads import limit_blas_threads
from dccc_core.results import (
    DeduplicatedCounts,
    Floats,
    InitialPartition,
    Labels,
    Model,
    Partition,
    Vectors,
)
from dccc_core.row_vectors import get_row_vectors
from dccc_core.semantic.discriminant import PcaProjection
from dccc_core.semantic.neighbors import compute_neighbor_scores
from dccc_core.stored_names import artifact

SEMANTIC = "semantic"

# The weight of each score at a semantic weight of 0 and of 1.
_VIEW_WEIGHTS = {"words": (1, 0.25), "neighbors": (1, 2.5), "own embedding": (0.1, 0.04)}
_N_ITERATIONS = 3
# The first wins a tie.
_SCALE_FACTORS = (0.2, 0.1, 0.4, 0.05, 0.8, 0.025, 1.6)


@artifact("view")
@dataclass(frozen=True)
class NeighborGraph:
    """The nearest-neighbor graph of the initialization sample, and its weight."""

    graph: csr_array
    """The symmetric adjacency matrix, of shape (n_sample_rows, n_sample_rows)."""
    weight: float
    """From 0 to 1: the weight of the semantic partition against the lexical one."""


class MultiViewSample:
    """The words and the embeddings of the collection's leading rows."""

    def __init__(self, collection: DeduplicatedCounts, vectors: Vectors, n_clusters: int) -> None:
        self._collection, self._vectors = collection, vectors
        self.sample = take_initialization_sample(collection, n_clusters)
        self.n_rows = self.sample.values.shape[0]
        self.projection = PcaProjection(get_row_vectors(collection, vectors, slice(0, self.n_rows)))

    def run_em(
        self, neighbor_graph: NeighborGraph, memberships: Floats, n_iterations: int
    ) -> tuple[Floats, Floats]:
        """Run EM on both views, and return the memberships and last scores."""

        lexical_weight, neighbor_weight, embedding_weight = (
            float(np.interp(neighbor_graph.weight, (0, 1), ends)) for ends in _VIEW_WEIGHTS.values()
        )

        def compute_scores(values: csr_array, memberships: Floats) -> Floats:
            embedding_scores = self.projection.compute_scores(memberships)
            neighbor_scores = compute_neighbor_scores(neighbor_graph.graph, memberships)
            lexical_scores = compute_leave_one_out_scores(values, memberships)
            return np.asarray(
                lexical_weight * lexical_scores
                + neighbor_weight * neighbor_scores
                + embedding_weight * embedding_scores
            )

        return run_em(self.sample.values, memberships, n_iterations, compute_scores)

    def fit_labels(self, neighbor_graph: NeighborGraph, memberships: Floats) -> Labels:
        """Run EM and return a label for every row of the collection."""
        memberships, scores = self.run_em(neighbor_graph, memberships, _N_ITERATIONS)
        labels = [
            assign_without_singletons(scores, self._collection.duplicate_counts[: self.n_rows])
        ]
        counts, vectors = self._collection.counts, self._vectors
        if self.n_rows < counts.shape[0]:
            # Rows outside the sample are not in the graph, so a linear model predicts them.
            mixture = estimate_mixture(self.sample.values, memberships)
            model = Model(self.sample.transform, mixture.weights, mixture.bias, 0)
            model = self.add_embedding_scores(model, memberships, labels[0])
            for rows in iter_row_blocks(counts, vectors.shape[1], self.n_rows):
                block = get_row_vectors(self._collection, vectors, rows).astype(np.float16)
                labels.append(predict_clusters(model, counts[rows], block).cluster.clip(0))
        return np.concatenate(labels)

    def add_embedding_scores(
        self, model: Model, memberships: Floats, target_labels: Labels
    ) -> Model:
        """Add an embedding discriminant to `model`, scaled to best match `target_labels`."""
        discriminant = self.projection.fit_discriminant(memberships)
        embedding_scores = self.projection.compute_scores(memberships)
        values = transform_counts(model.transform, self._collection.counts[: self.n_rows])
        lexical_scores = multiply_sparse_dense(values, model.weights) + model.bias
        factor = max(
            _SCALE_FACTORS,
            key=lambda scale: int(
                (argmax_rows(lexical_scores + scale * embedding_scores) == target_labels).sum()
            ),
        )
        return replace(model, semantic=discriminant.scale_scores(factor))


@limit_blas_threads()
def run_semantic_member(
    collection: DeduplicatedCounts,
    vectors: Vectors,
    neighbor_graph: NeighborGraph,
    initial_partition: InitialPartition,
) -> Partition:
    multi_view = MultiViewSample(collection, vectors, initial_partition.n_clusters)
    memberships = encode_one_hot(
        initial_partition.labels[: multi_view.n_rows], initial_partition.n_clusters
    )
    return Partition(
        SEMANTIC, multi_view.fit_labels(neighbor_graph, memberships), initial_partition.n_clusters
    )
