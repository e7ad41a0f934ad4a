"""Gives a run's parent topics their stable ids and default names."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from dccc_core.results import DeduplicatedCounts, Labels, Predictions
from dccc_core.stored_names import get_kind
from dccc_core.text.counts import TextSettings, Vocabulary
from dccc_core.topics.identity import TopicEvent, match_topics
from dccc_core.topics.parent_names import name_parents
from flows.engine.context import get_run_context
from flows.engine.step import get_output, get_ref, to_outputs
from flows.runs.edit_replay import replay_parent_edits
from flows.runs.plan import Plan
from flows.runs.semantic_inputs import get_semantic_inputs
from flows.runs.settings import Settings
from flows.steps.parents import Parents, group_topics
from storage.database import Transaction
from storage.documents.snapshots import Snapshot
from storage.results import topics
from storage.results.parents import RunParent, list_stored_parents
from storage.results.topics import FitTopic
from storage.run_records import RunOutputs
from storage.runs import Run


@dataclass(frozen=True)
class IdentifiedParents:
    parents: list[RunParent]
    parent_id_by_topic: dict[int, int]
    events: list[TopicEvent] = field(default_factory=list)


def regroup_topics(plan: Plan, settings: Settings) -> RunOutputs:
    """Return the parents of an incremental update: the head's, unless their setting changed."""
    assert plan.head and plan.fit
    if "settings" not in plan.causes:
        return to_outputs(get_output(plan.head, Parents))
    parents = group_topics(
        get_output(plan.fit, DeduplicatedCounts),
        get_output(plan.fit, Predictions),
        get_output(plan.fit, Vocabulary),
        get_output(plan.fit, Snapshot),
        get_output(plan.fit, TextSettings),
        settings.parents,
        *get_semantic_inputs(plan.fit.outputs),
    )
    return to_outputs(replay_parent_edits(plan.fit.outputs, parents))


def identify_parents(
    connection: Transaction, plan: Plan, outputs: RunOutputs, fit_topics: Sequence[FitTopic]
) -> IdentifiedParents:
    """Give each parent the id and name of the head's parent that it continues, or new ones."""
    head, kind = plan.head, get_kind(Parents)
    old_parents = list_stored_parents(connection, head.id) if head else []
    old_parent_ids = _get_parent_ids(connection, head) if head else {}
    if head and plan.mode == "assign" and head.outputs[kind] == outputs[kind]:
        return IdentifiedParents(old_parents, old_parent_ids)

    grouping = get_ref(outputs, Parents).load()
    clusters = get_ref(outputs, Predictions).load().cluster
    if not (old_parents or grouping.descriptions):
        return IdentifiedParents([], {})
    old_ids = np.full(len(clusters), -1)
    if plan.fit and old_parents:
        old_topics = topics.list_fit_topics(connection, plan.fit.id)
        old_ids = np.array([*(old_parent_ids[topic.topic_id] for topic in old_topics), -1])[
            load_previous_clusters(plan.fit, outputs)
        ]
    next_id = topics.get_next_topic_id(connection, get_run_context().corpus)
    parent_ids, events = match_topics(
        [parent.topic_id for parent in old_parents],
        old_ids,
        np.array([*(grouping.parent_by_cluster or [-1] * len(fit_topics)), -1])[clusters],
        len(grouping.descriptions),
        max(next_id, *(topic.topic_id + 1 for topic in fit_topics)),
        grouping.fixed_ids,
    )
    parent_id_by_topic = {
        fit_topics[cluster].topic_id: parent_ids[parent]
        for cluster, parent in enumerate(grouping.parent_by_cluster)
    }
    descriptions = dict(zip(parent_ids, grouping.descriptions, strict=True))
    user_names = topics.get_user_names(connection, get_run_context().corpus.id)
    child_names: dict[int, list[str]] = {parent_id: [] for parent_id in parent_ids}
    for topic in fit_topics if parent_ids else ():
        child_names[parent_id_by_topic[topic.topic_id]].append(topic.name)
    renamed_ids = user_names.keys() & {*parent_ids, *parent_id_by_topic}
    old_names = {parent.topic_id: parent.name for parent in old_parents}
    names = name_parents(descriptions, child_names, old_names, [user_names[i] for i in renamed_ids])
    parents = [
        RunParent(parent_id, names[parent_id], description.terms, description.coherence)
        for parent_id, description in descriptions.items()
    ]
    return IdentifiedParents(parents, parent_id_by_topic, events)


def load_previous_clusters(previous_fit: Run, outputs: RunOutputs) -> Labels:
    """Return the cluster in `previous_fit` of each document of `outputs`, or -1 if it is newer."""
    snapshot = get_ref(outputs, Snapshot).load()
    return snapshot.reindex_values(
        get_output(previous_fit, Predictions).load().cluster,
        get_output(previous_fit, Snapshot).load(),
    )


def _get_parent_ids(connection: Transaction, run: Run) -> dict[int, int]:
    run_topics = topics.list_run_topics(connection, run)
    return {topic.id: topic.parent_id for topic in run_topics if topic.parent_id is not None}
