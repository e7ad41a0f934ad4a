"""New-topic detection in an update: adds the detected topics as edits, or reports them."""

from dataclasses import dataclass, replace

import numpy as np

from dccc_core.edits.records import Edit, Edits, Group
from dccc_core.emerging.detection import MIN_DOCUMENTS
from dccc_core.emerging.reference import ReferenceSample
from dccc_core.results import DeduplicatedCounts, Model, Predictions
from dccc_core.stored_names import get_kind
from dccc_core.text.counts import TextSettings, Vocabulary, WordCounts
from flows.engine.context import Ref, get_run_context
from flows.engine.step import get_output, get_ref, to_outputs
from flows.runs.assign import get_baseline_snapshot
from flows.runs.plan import Plan
from flows.runs.settings import Settings
from flows.steps.new_topics import (
    DetectedTopics,
    detect_topics,
    drop_fitted_topics,
    list_window_shards,
    sample_reference,
)
from flows.steps.preprocess import preprocess_shard
from storage.documents.snapshots import Shard, Snapshot
from storage.lineage.graph import list_executions
from storage.results.edits import load_edits
from storage.results.topics import get_next_topic_id
from storage.run_records import RunOutputs


@dataclass(frozen=True)
class Detection:
    """At least one topic that was detected among the documents from `first_number`."""

    topics: Ref[DetectedTopics]
    snapshot: Ref[Snapshot]
    first_number: int

    def drop_fitted(self, outputs: RunOutputs) -> Detection | None:
        """Return the topics that the refit with `outputs` lacks, or None if it has them all."""
        predictions = get_ref(outputs, Predictions)
        topics = drop_fitted_topics(self.topics, self.snapshot, predictions, self.first_number)
        return replace(self, topics=topics) if topics.load().topics else None

    def can_add(self, settings: Settings, topic_count: int) -> bool:
        """Return whether `settings.k` leaves room for the topics beside `topic_count` others."""
        if settings.k_range:
            return topic_count + len(self.topics.load().topics) <= settings.k_range[1]
        return settings.k == "auto"

    def add_to_plan(self, plan: Plan) -> Plan:
        """Return `plan` with one more edit per topic."""
        from flows.runs.edits.execute import record_edits

        assert plan.head is not None
        context, snapshot = get_run_context(), self.snapshot.load()
        with context.corpus.database.read() as connection:
            first_id = get_next_topic_id(connection, context.corpus)
        edits = list(load_edits(context.corpus, plan.head).items)
        for topic_id, topic in enumerate(self.topics.load().topics, first_id):
            keys = snapshot.first_version_numbers[np.searchsorted(snapshot.numbers, topic.numbers)]
            edit = Edit("add", [Group(topic_id, keys)], snapshot.next_number, [topic_id])
            edits.append(replace(edit, run_id=context.run_id, is_detected=True))
        return record_edits(plan, Edits(edits))


def detect_new_topics(plan: Plan, snapshot: Ref[Snapshot]) -> Detection | None:
    """Scan the documents that the published fit has not seen, unless its results are outdated."""
    fit = plan.fit
    if not (fit and plan.head) or fit.freed_by or plan.causes != ["data"]:
        return None
    first_number = get_baseline_snapshot(fit).load().next_number
    # A refit reads a large arrival anyway, so only the newest documents are scanned before one.
    previous = get_output(plan.head, Snapshot) if plan.mode == "assign" else snapshot
    first_arrived_number = previous.load().next_number
    shards = list_window_shards(snapshot.load(), first_number, first_arrived_number)
    if sum(len(indices) for _, indices in shards) < MIN_DOCUMENTS:
        return None
    word_counts = _count_words([shard.digest for shard, _ in shards], get_output(fit, TextSettings))
    reference = prepare_reference(fit.outputs, first_number)
    vocabulary = get_output(fit, Vocabulary)
    topics = detect_topics(
        reference, vocabulary, snapshot, word_counts, first_number, first_arrived_number, plan.edits
    )
    return Detection(topics, snapshot, first_number) if topics.load().topics else None


def _count_words(digests: list[str], text_settings: Ref[TextSettings]) -> list[Ref[WordCounts]]:
    """Preprocess the shards, except those that this run's classification has preprocessed."""
    context = get_run_context()
    with context.corpus.database.read() as connection:
        executions = [
            e for e in list_executions(connection, context.run_id) if e.step == "preprocess"
        ]
    known = {e.inputs[0].digest: Ref(e.outputs[0].digest, WordCounts) for e in executions}
    return [known.get(d) or preprocess_shard(Ref(d, Shard), text_settings) for d in digests]


def prepare_reference(outputs: RunOutputs, first_number: int) -> Ref[ReferenceSample]:
    """Sample the documents before `first_number`. A fit calls this while its counts are loaded."""
    snapshot = get_ref(outputs, Snapshot).load()
    n_documents = len(snapshot) - snapshot.count_since(first_number)
    counts, predictions = get_ref(outputs, DeduplicatedCounts), get_ref(outputs, Predictions)
    return sample_reference(counts, predictions, n_documents)


def count_clusters(outputs: RunOutputs) -> int:
    return len(get_ref(outputs, Model).load().bias)


def set_candidates(outputs: RunOutputs, detection: Detection | None) -> RunOutputs:
    """Return `outputs` with the topics of `detection`, in place of those inherited from a fit."""
    kind = get_kind(DetectedTopics)
    outputs = {role: digest for role, digest in outputs.items() if role != kind}
    return outputs | to_outputs(detection.topics) if detection else outputs
