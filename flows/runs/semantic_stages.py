"""The stages of a fit on word counts and sentence embeddings, as cached steps."""

from dataclasses import dataclass
from functools import cached_property

from dccc_core.results import (
    Consensus,
    DeduplicatedCounts,
    InitialPartition,
    Model,
    Partition,
    Predictions,
)
from dccc_core.semantic.languages import Languages
from dccc_core.text.boilerplate import Boilerplate
from flows.embedding_model import ModelVersion
from flows.engine.context import Ref
from flows.engine.runners import Pending
from flows.engine.step import to_outputs
from flows.runs.word_stages import WordStages
from flows.steps import semantic
from flows.steps.embed import Embeddings, embed_shards
from storage.documents.snapshots import Snapshot
from storage.run_records import RunOutputs


@dataclass
class SemanticStages(WordStages):
    embedding_model: Ref[ModelVersion]
    boilerplate: Ref[Boilerplate]
    languages: Ref[Languages]

    def train_classifier(self, consensus: Ref[Consensus]) -> Ref[Model]:
        return semantic.train_model(*self._views, consensus, self.languages)

    def predict_clusters(self, consensus: Ref[Consensus], model: Ref[Model]) -> Ref[Predictions]:
        return semantic.predict_documents(*self._views, consensus, model)

    def list_extra_outputs(self) -> RunOutputs:
        return super().list_extra_outputs() | to_outputs(self.embedding_model, self._graph)

    @cached_property
    def _views(self) -> tuple[Ref[DeduplicatedCounts], Ref[Snapshot], list[Ref[Embeddings]]]:
        embeddings = embed_shards(
            self.snapshot.load(), self.embedding_model.load(), self.boilerplate
        )
        return self.counts, self.snapshot, embeddings

    def _initialize_cold(self) -> Ref[InitialPartition]:
        from_words = super()._initialize_cold()
        blended, self._graph = semantic.blend_initial_partition(
            *self._views, from_words, self.settings.seed, self.languages, self.settings.k_range
        )
        return blended

    def _submit_members(
        self, initial_partition: Ref[InitialPartition]
    ) -> list[Pending[Ref[Partition]]]:
        return [
            *super()._submit_members(initial_partition),
            semantic.run_member.submit(
                *self._views, self._graph, initial_partition, self.languages
            ),
        ]
