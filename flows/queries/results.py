"""A run's per-document results in memory, for views that aggregate or sample them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dccc_core.results import Predictions
from storage.artifacts.blobs import load_artifact
from storage.corpus import Corpus
from storage.documents.lookups import get_document_ids, get_document_times
from storage.documents.snapshots import Shard, Snapshot
from storage.results.outputs import load_output
from storage.results.topics import PublishedTopic, list_fit_topics, list_run_topics
from storage.runs import Run, get_run

# Texts are truncated on loading, which bounds the memory that long documents use.
MAX_TEXT_CHARACTERS = 3000
MAX_MATRIX_TERMS = 300


@dataclass(frozen=True)
class RankedTopic(PublishedTopic):
    cluster: int
    rank: int  # 0 for the largest topic
    examples: list[int]  # snapshot indices of its most typical documents


@dataclass(frozen=True)
class Excerpt:
    """The start of a document's text."""

    id: str
    text: str
    is_count_matrix: bool

    @property
    def display_text(self) -> str:
        """The text, or for a count matrix row its terms without their counts."""
        return " ".join(self.text.split("\t")[::2]) if self.is_count_matrix else self.text


@dataclass(frozen=True)
class RunResults:
    corpus: Corpus
    run: Run
    fit: Run
    snapshot: Snapshot
    predictions: Predictions
    topics: list[RankedTopic]  # largest first

    def compute_topic_ranks(self) -> NDArray[np.intp]:
        """Return each document's index into `topics`, or `len(topics)` if it is unassigned."""
        rank_by_cluster = np.full(len(self.topics) + 1, len(self.topics))
        rank_by_cluster[[topic.cluster for topic in self.topics]] = np.arange(len(self.topics))
        return rank_by_cluster[self.predictions.cluster]

    def load_output[T](self, cls: type[T]) -> T:
        """Load the run's output that has the artifact type `cls`."""
        return load_output(self.corpus, self.run, cls)

    def load_times(self) -> NDArray[np.float64]:
        """Return each document's Unix time, or NaN if it has no date."""
        with self.corpus.database.read() as connection:
            return get_document_times(connection, self.run, self.snapshot.numbers)

    def load_excerpts(self, indices: Iterable[int]) -> dict[int, Excerpt]:
        """Return an excerpt for each snapshot index. One shard is in memory at a time."""
        selected = np.unique(np.fromiter(indices, np.intp))
        numbers, rows = self.snapshot.numbers, self.snapshot.rows
        with self.corpus.database.read() as connection:
            ids = get_document_ids(connection, self.run, numbers[selected].tolist())
        excerpts = {}
        for shard, span in self.snapshot.iter_spans():
            if in_shard := selected[(selected >= span.start) & (selected < span.stop)].tolist():
                texts = load_artifact(self.corpus, shard.digest, Shard).texts
                for index in in_shard:
                    text = _truncate_text(texts[rows[index]], shard.is_count_matrix)
                    excerpts[index] = Excerpt(ids[numbers[index]], text, shard.is_count_matrix)
        return excerpts


def load_results(corpus: Corpus, run: Run) -> RunResults:
    snapshot = load_output(corpus, run, Snapshot)
    predictions = load_output(corpus, run, Predictions)
    with corpus.database.read() as connection:
        fit = get_run(connection, corpus, run.fit_run_id)
        fit_topics = {topic.topic_id: topic for topic in list_fit_topics(connection, fit.id)}
        published_topics = list_run_topics(connection, run)
    topics = []
    for rank, topic in enumerate(published_topics):
        numbers = np.array(fit_topics[topic.id].examples, np.int64)
        indices = np.searchsorted(snapshot.numbers, numbers).clip(max=len(snapshot) - 1)
        # An example may have been edited or removed since the fit.
        examples = indices[snapshot.numbers[indices] == numbers].tolist()
        cluster = fit_topics[topic.id].cluster
        topics.append(RankedTopic(**vars(topic), cluster=cluster, rank=rank, examples=examples))
    return RunResults(corpus, run, fit, snapshot, predictions, topics)


def _truncate_text(text: str, is_count_matrix: bool) -> str:
    if is_count_matrix:
        return "\t".join(text.split("\t")[: 2 * MAX_MATRIX_TERMS])
    return text[:MAX_TEXT_CHARACTERS]
