"""The order of a fit's stages, shared by the estimator and the Prefect flow."""

from dataclasses import dataclass
from typing import Protocol


class FitStages[Initial, Partition, Consensus, Model, Predictions](Protocol):
    """The stages of one fit. Results are arrays in memory, or references to stored artifacts."""

    def initialize_partition(self) -> Initial: ...

    def run_members(self, initial_partition: Initial) -> list[Partition]: ...

    def compute_consensus(self, partitions: list[Partition]) -> Consensus: ...

    def train_classifier(self, consensus: Consensus) -> Model: ...

    def predict_clusters(self, consensus: Consensus, model: Model) -> Predictions: ...


@dataclass(frozen=True)
class FitResult[Initial, Partition, Consensus, Model, Predictions]:
    initial_partition: Initial
    partitions: list[Partition]
    consensus: Consensus
    model: Model
    predictions: Predictions


def run_stages[Initial, Partition, Consensus, Model, Predictions](
    stages: FitStages[Initial, Partition, Consensus, Model, Predictions],
) -> FitResult[Initial, Partition, Consensus, Model, Predictions]:
    """Cluster with every member, train a classifier on their consensus, and assign the rest."""
    initial_partition = stages.initialize_partition()
    partitions = stages.run_members(initial_partition)
    consensus = stages.compute_consensus(partitions)
    model = stages.train_classifier(consensus)
    predictions = stages.predict_clusters(consensus, model)
    return FitResult(initial_partition, partitions, consensus, model, predictions)
