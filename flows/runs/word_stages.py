"""The stages of a fit on word counts, as cached steps."""

from dataclasses import dataclass

from dccc_core.clustering.members import list_member_names
from dccc_core.results import (
    ClusterCount,
    Consensus,
    DeduplicatedCounts,
    InitialPartition,
    Model,
    Partition,
    Predictions,
)
from flows.engine.context import Ref
from flows.engine.runners import Pending
from flows.engine.step import wait_for_results
from flows.runs.plan import WarmStart
from flows.runs.settings import Settings
from flows.steps.consensus import find_consensus
from flows.steps.dtwc_predict import predict_documents
from flows.steps.dtwc_train import train_model
from flows.steps.initialization import choose_initial_partition
from flows.steps.members import run_ensemble_member
from flows.steps.warm_start import apply_warm_start
from storage.documents.snapshots import Snapshot
from storage.run_records import RunOutputs


@dataclass
class WordStages:
    """Implements `dccc_core.stages.FitStages` over artifact references."""

    snapshot: Ref[Snapshot]
    counts: Ref[DeduplicatedCounts]
    settings: Settings
    warm_start: WarmStart | None

    def initialize_partition(self) -> Ref[InitialPartition]:
        cold_start, settings = self._initialize_cold(), self.settings
        if self.warm_start is None:
            return cold_start
        return apply_warm_start(
            self.counts,
            cold_start,
            self.snapshot,
            Ref(self.warm_start.snapshot, Snapshot),
            Ref(self.warm_start.predictions, Predictions),
            isinstance(settings.k, int),
            settings.method,
            settings.seed,
            settings.k_range,
        )

    def run_members(self, initial_partition: Ref[InitialPartition]) -> list[Ref[Partition]]:
        return wait_for_results(self._submit_members(initial_partition))

    def compute_consensus(self, partitions: list[Ref[Partition]]) -> Ref[Consensus]:
        return find_consensus(self.counts, partitions, self.settings.method)

    def train_classifier(self, consensus: Ref[Consensus]) -> Ref[Model]:
        return train_model(self.counts, consensus, self.settings.method)

    def predict_clusters(self, consensus: Ref[Consensus], model: Ref[Model]) -> Ref[Predictions]:
        return predict_documents(self.counts, consensus, model)

    def list_extra_outputs(self) -> RunOutputs:
        """Return the outputs that are not part of the `FitResult`."""
        if self.warm_start is None:
            return {}
        snapshot, predictions = self.warm_start
        return {"earlier-snapshot": snapshot, "earlier-verdicts": predictions}

    def _initialize_cold(self) -> Ref[InitialPartition]:
        settings = self.settings
        k: ClusterCount = settings.k if isinstance(settings.k, int) else settings.k_range or "auto"
        return choose_initial_partition(self.counts, k, settings.method, settings.seed)

    def _submit_members(
        self, initial_partition: Ref[InitialPartition]
    ) -> list[Pending[Ref[Partition]]]:
        method = self.settings.method
        return [
            run_ensemble_member.submit(name, self.counts, initial_partition, method)
            for name in list_member_names(method)
        ]
