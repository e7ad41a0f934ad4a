"""The steps that look for new topics among the documents added since a fit."""

from dataclasses import dataclass

import numpy as np

from dccc_core.edits.records import Edits
from dccc_core.emerging.recent import find_recent_clusters, scan_recent_documents, select_window
from dccc_core.emerging.reference import ReferenceSample, draw_reference_sample
from dccc_core.results import DeduplicatedCounts, Predictions
from dccc_core.stored_names import artifact
from dccc_core.text.counts import Vocabulary, WordCounts
from flows.engine.context import Ref
from flows.engine.step import step
from storage.documents.snapshots import Numbers, ShardEntry, Snapshot


@dataclass(frozen=True)
class DetectedTopic:
    numbers: Numbers  # the version numbers of its documents, the most typical first
    terms: list[str]


@artifact("detected-topics")
@dataclass(frozen=True)
class DetectedTopics:
    topics: list[DetectedTopic]


@step("sample-reference")
def sample_reference(
    counts: Ref[DeduplicatedCounts], predictions: Ref[Predictions], n_documents: int
) -> ReferenceSample:
    return draw_reference_sample(counts.load(), predictions.load(), n_documents)


@step("detect-topics")
def detect_topics(
    reference: Ref[ReferenceSample],
    vocabulary: Ref[Vocabulary],
    snapshot: Ref[Snapshot],
    word_counts: list[Ref[WordCounts]],
    first_number: int,
    first_arrived_number: int,
    edits: Ref[Edits] | None,
) -> DetectedTopics:
    """`word_counts` has one item per shard of `list_window_shards`."""
    current = snapshot.load()
    shards = list_window_shards(current, first_number, first_arrived_number)
    pairs = zip(word_counts, shards, strict=True)
    parts = [ref.load().take(current.rows[indices]) for ref, (_, indices) in pairs]
    window = np.concatenate([indices for _, indices in shards])
    numbers, keys = current.numbers[window], current.first_version_numbers[window]
    n_arrived = int((numbers >= first_arrived_number).sum())
    topics, words = scan_recent_documents(parts, n_arrived, vocabulary.load(), reference.load())
    if edits:
        topics = [topic for topic in topics if not _is_rejected(keys[topic.rows], edits.load())]
    return DetectedTopics(
        [DetectedTopic(numbers[topic.rows], [words[i] for i in topic.terms]) for topic in topics]
    )


@step("drop-fitted-topics")
def drop_fitted_topics(
    detected: Ref[DetectedTopics],
    snapshot: Ref[Snapshot],
    predictions: Ref[Predictions],
    first_number: int,
) -> DetectedTopics:
    """Return the detected topics that the refit with `predictions` did not find itself."""
    current, clusters = snapshot.load(), predictions.load().cluster
    is_in_new_cluster = find_recent_clusters(
        clusters, current.first_version_numbers >= first_number
    )
    return DetectedTopics(
        [
            topic
            for topic in detected.load().topics
            if is_in_new_cluster[np.searchsorted(current.numbers, topic.numbers)].mean() < 0.5
        ]
    )


def list_window_shards(
    snapshot: Snapshot, first_number: int, first_arrived_number: int
) -> list[tuple[ShardEntry, Numbers]]:
    """Return the shards to scan, with the snapshot indices of their documents to scan.

    Documents from `first_number` are recent, and those from `first_arrived_number` just arrived.
    An edit of an earlier document is not recent.
    """
    recent = np.flatnonzero(snapshot.first_version_numbers >= first_number)
    if not len(recent):
        return []
    n_arrived = int((snapshot.numbers[recent] >= first_arrived_number).sum())
    window = recent[select_window(len(recent), n_arrived)]
    return [
        (shard, indices)
        for shard, span in snapshot.iter_spans()
        if len(indices := window[(window >= span.start) & (window < span.stop)])
    ]


def _is_rejected(keys: Numbers, edits: Edits) -> bool:
    """Return whether a user undid the addition of a topic with much of the same documents."""
    undone = (edit.groups[0].members for edit in edits.items if edit.is_detected and edit.undone)
    return any(4 * np.isin(keys, other).sum() >= min(len(keys), len(other)) for other in undone)
