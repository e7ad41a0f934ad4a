"""The edit-parents step: carries parent topics over to edited topics, and applies their edits."""

import numpy as np

from dccc_core.clustering.hierarchy import map_to_parents
from dccc_core.edits.parents import Grouping, regroup_parents
from dccc_core.edits.records import PARENT_KINDS, EditOutcome, Edits
from dccc_core.results import DeduplicatedCounts, Labels, Predictions
from dccc_core.text.counts import TextSettings, Vocabulary, WordCounts
from dccc_core.topics.describe import describe_clusters
from flows.engine.context import Ref
from flows.engine.step import step
from flows.steps.parents import Parents
from flows.steps.redescribe import find_changed_labels, open_stemmed_texts
from storage.documents.snapshots import Snapshot


@step("edit-parents")
def apply_parent_edits(
    counts: Ref[DeduplicatedCounts],
    predictions: Ref[Predictions],
    vocabulary: Ref[Vocabulary],
    snapshot: Ref[Snapshot],
    text_settings: Ref[TextSettings],
    *,
    word_counts: list[Ref[WordCounts]],
    edits: Ref[Edits],
    outcome: Ref[EditOutcome],
    start_parents: Ref[Parents],
    start_predictions: Ref[Predictions],
    start_topic_ids: list[int],
    start_parent_ids: list[int],
    last_edit: int,
) -> Parents:
    """The `start_` arguments give a grouping that includes the edits up to number `last_edit`.

    Its two lists of ids are by cluster. `start_parent_ids` is empty unless it was published.
    """
    start, predicted, result = start_parents.load(), predictions.load(), outcome.load()
    pending = {
        number: edit
        for number, edit in edits.load().get_pending(last_edit).items()
        if edit.kind in PARENT_KINDS
    }
    if not start.parent_by_cluster:
        reason = "there are no parent topics"
        notes = [f"Edit {number} no longer applies: {reason}." for number in pending]
        return Parents([], [], start.notes + notes)

    old_labels = map_to_parents(start_predictions.load().cluster, np.array(start.parent_by_cluster))
    old_parents = dict(zip(start_topic_ids, start.parent_by_cluster, strict=True))
    grouping = Grouping(
        {
            topic_id: old_parents[topic_id]
            if topic_id in old_parents
            else _find_mode(old_labels[predicted.cluster == cluster])
            for cluster, topic_id in enumerate(result.topic_ids)
        },
        dict(zip(start.parent_by_cluster, start_parent_ids, strict=False)),
    )
    notes = [] if start_parent_ids else list(start.notes)
    for number, edit in pending.items():
        if not regroup_parents(grouping, edit, result.successors):
            notes.append(f"Edit {number} ({edit.kind}) no longer applies: its topics are retired.")
    grouping = grouping.compact()
    parent_by_cluster = list(grouping.parent_by_topic.values())
    labels = map_to_parents(predicted.cluster, np.array(parent_by_cluster))
    descriptions = start.descriptions
    if max(parent_by_cluster) + 1 != len(descriptions) or find_changed_labels(old_labels, labels):
        texts = open_stemmed_texts(snapshot, text_settings, vocabulary, word_counts)
        descriptions = describe_clusters(
            counts.load(), labels, vocabulary.load(), predicted.confidence, texts
        )
    return Parents(parent_by_cluster, descriptions, notes, grouping.parent_ids)


def _find_mode(labels: Labels) -> int:
    return int(np.bincount(labels[labels >= 0], minlength=1).argmax())
