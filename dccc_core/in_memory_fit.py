"""Runs the stages of a fit on arrays in memory, without Prefect or scikit-learn."""

from dataclasses import dataclass, field

from dccc_core.classification.dtwc import train_classifier
from dccc_core.classification.predictions import predict_collection
from dccc_core.clustering.consensus import compute_consensus
from dccc_core.clustering.initialization import initialize_partition
from dccc_core.clustering.members import DEFAULT_WEIGHTINGS, list_member_names, run_member
from dccc_core.linalg.threads import map_in_parallel
from dccc_core.results import (
    ClusterCount,
    Consensus,
    DeduplicatedCounts,
    InitialPartition,
    Method,
    Model,
    Partition,
    Predictions,
    Vectors,
)
from dccc_core.semantic.blend import blend_views
from dccc_core.semantic.classifier import assign_semantic_clusters, train_semantic_classifier
from dccc_core.semantic.member import NeighborGraph, run_semantic_member
from dccc_core.stages import FitResult, run_stages


@dataclass
class InMemoryStages:
    """Implements `FitStages` on arrays. `fit_in_memory` documents the parameters."""

    collection: DeduplicatedCounts
    n_clusters: ClusterCount
    method: Method
    seed: int
    weightings: tuple[str, ...] = DEFAULT_WEIGHTINGS
    vectors: Vectors | None = None
    is_mixed: bool = False
    """Whether the documents are in several languages."""
    neighbor_graph: NeighborGraph | None = field(default=None, init=False)
    """Set by `initialize_partition` if there are `vectors`."""

    def __post_init__(self) -> None:
        # Validates `weightings` before the expensive initialization.
        self._member_names = list_member_names(self.method, self.weightings)

    def initialize_partition(self) -> InitialPartition:
        partition = initialize_partition(self.collection, self.n_clusters, self.method, self.seed)
        if self.vectors is not None:
            k_range = self.n_clusters if isinstance(self.n_clusters, tuple) else None
            partition, self.neighbor_graph = blend_views(
                self.collection, self.vectors, partition, self.seed, self.is_mixed, k_range
            )
        return partition

    def run_members(self, initial_partition: InitialPartition) -> list[Partition]:
        partitions = map_in_parallel(
            lambda name: run_member(name, self.collection, initial_partition, self.method),
            self._member_names,
        )
        if self.vectors is not None and self.neighbor_graph:
            partitions.append(
                run_semantic_member(
                    self.collection, self.vectors, self.neighbor_graph, initial_partition
                )
            )
        return partitions

    def compute_consensus(self, partitions: list[Partition]) -> Consensus:
        return compute_consensus(self.collection, partitions, self.method)

    def train_classifier(self, consensus: Consensus) -> Model:
        if self.vectors is None:
            return train_classifier(self.collection, consensus, self.method)
        return train_semantic_classifier(self.collection, self.vectors, consensus)

    def predict_clusters(self, consensus: Consensus, model: Model) -> Predictions:
        if self.vectors is None:
            return predict_collection(model, self.collection, consensus)
        return assign_semantic_clusters(self.collection, self.vectors, consensus, model)


def fit_in_memory(
    collection: DeduplicatedCounts,
    n_clusters: ClusterCount,
    method: Method,
    seed: int,
    *,
    weightings: tuple[str, ...] = DEFAULT_WEIGHTINGS,
    vectors: Vectors | None = None,
) -> FitResult[InitialPartition, Partition, Consensus, Model, Predictions]:
    """Run every stage of a fit and return the result of each.

    Parameters
    ----------
    collection : DeduplicatedCounts
    n_clusters : int, "auto" or (minimum, maximum)
    method : {"ensemble", "paper"}
    seed : int
    weightings : tuple of {"rr", "mdi", "dr", "dc"}, default=("rr", "mdi")
        One CDIM member runs per weighting.
    vectors : ndarray of shape (n_documents, n_dimensions), default=None
        One embedding per input row, from `as_vectors`. Requires `method="ensemble"`.
    """
    return run_stages(InMemoryStages(collection, n_clusters, method, seed, weightings, vectors))
