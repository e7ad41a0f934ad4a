"""The published run, as far as building or previewing an edit needs it. Nothing here writes."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dccc_core.edits.documents import Documents, extend_counts
from dccc_core.edits.records import Edits, Keys
from dccc_core.results import DeduplicatedCounts, Predictions, Vectors
from dccc_core.text.counts import TextSettings, Vocabulary
from dccc_core.text.merge import project_counts
from flows.embedding_model import ModelVersion
from flows.engine.context import Ref
from flows.engine.step import get_output
from flows.runs.publish import Publication
from flows.steps.embed import Embeddings
from flows.steps.preprocess import count_shard_words
from flows.steps.semantic import load_vectors
from storage.corpus import Corpus
from storage.documents.lookups import get_document_keys
from storage.documents.snapshots import Shard, Snapshot
from storage.errors import DocumentNotFoundError, EditConflictError
from storage.lineage.graph import list_executions
from storage.results.edits import load_edits
from storage.results.outputs import has_output
from storage.results.topic_lookup import TopicLookup
from storage.results.topics import get_next_topic_id
from storage.runs import get_published_run, get_run

MAX_DISPLAYED_IDS = 5


class PublishedState:
    """Loads the head's artifacts on demand. It needs an active run context or read context."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        with corpus.database.read() as connection:
            self.head = get_published_run(connection, corpus)
            self.fit = get_run(connection, corpus, self.head.fit_run_id)
            self.base_fit = get_run(connection, corpus, self.head.base_fit_id)
            self.lookup = TopicLookup(connection, self.head)
            self.next_topic_id = get_next_topic_id(connection, corpus)
        if self.head.freed_by:
            raise EditConflictError(
                f"Run {self.head.id} cannot be edited, because an erasure removed its model. "
                "Fit the topics again first."
            )
        self.edits: Edits = load_edits(corpus, self.head)

    @cached_property
    def snapshot(self) -> Snapshot:
        return get_output(self.head, Snapshot).load()

    @cached_property
    def predictions(self) -> Predictions:
        return get_output(self.head, Predictions).load()

    @cached_property
    def document_topics(self) -> NDArray[np.int64]:
        """Each document's topic id, or -1."""
        topic_ids = get_output(self.head, Publication).load().topic_ids
        return np.array([*topic_ids, -1])[self.predictions.cluster]

    @cached_property
    def documents(self) -> Documents:
        counts = get_output(self.fit, DeduplicatedCounts).load()
        if get_output(self.fit, Snapshot) != get_output(self.head, Snapshot):
            counts = self._count_arrivals(counts)
        return Documents(counts, self.snapshot.first_version_numbers, self._load_vectors())

    def get_keys(self, document_ids: Collection[str]) -> Keys:
        """Return the key of each of `document_ids`, which must all be in the published run."""
        with self.corpus.database.read() as connection:
            keys = get_document_keys(connection, self.head, document_ids)
        if missing := [document_id for document_id in document_ids if document_id not in keys]:
            listed = ", ".join(f"'{document_id}'" for document_id in missing[:MAX_DISPLAYED_IDS])
            more_count = len(missing) - MAX_DISPLAYED_IDS
            raise DocumentNotFoundError(
                f"Nothing was changed: run {self.head.id} has no document {listed}"
                f"{f' and {more_count:,} more' if more_count > 0 else ''}."
            )
        return np.array([keys[document_id] for document_id in document_ids], np.int64)

    def _count_arrivals(self, counts: DeduplicatedCounts) -> DeduplicatedCounts:
        previous = get_output(self.fit, Snapshot).load()
        settings, vocabulary = (
            get_output(self.fit, TextSettings),
            get_output(self.fit, Vocabulary),
        )
        new_counts = []
        for shard, rows in self.snapshot.list_rows_since(previous.next_number):
            words = count_shard_words(Ref(shard.digest, Shard).load(), settings.load())
            projected, unknown = project_counts(words, vocabulary.load())
            new_counts.append((projected[rows], unknown[rows]))
        return extend_counts(counts, np.isin(previous.numbers, self.snapshot.numbers), new_counts)

    def _load_vectors(self) -> Vectors | None:
        if not has_output(self.head, ModelVersion):
            return None
        with self.corpus.database.read() as connection:
            executions = list_executions(connection, self.head.id)
        digests = {e.inputs[0].digest: e.outputs[0].digest for e in executions if e.step == "embed"}
        embeddings = [Ref(digests[shard.digest], Embeddings) for shard in self.snapshot.shards]
        return load_vectors(get_output(self.head, Snapshot), embeddings)
