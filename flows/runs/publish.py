"""Publishes a run: documents, topics, assignments and the head change in one transaction."""

import time
from dataclasses import asdict, dataclass, field

import numpy as np

from dccc_core.classification.drift import Drift
from dccc_core.edits.records import EditOutcome
from dccc_core.results import Consensus, InitialPartition, Predictions
from dccc_core.stored_names import artifact, get_kind
from dccc_core.text.counts import TextSettings
from dccc_core.topics.identity import TopicEvent, match_topics
from flows.embedding_model import ModelVersion
from flows.engine.context import get_run_context
from flows.engine.step import build_step_spec, get_ref, task, to_edge, to_outputs
from flows.ingest.task import IngestResult
from flows.runs.categories import list_fit_notes, summarize_categories
from flows.runs.category_topics import identify_categories
from flows.runs.parents import identify_parents, load_previous_clusters
from flows.runs.plan import Plan, compute_fit_code_digest
from flows.runs.semantic_inputs import list_language_notes
from flows.runs.summary import summarize_update
from flows.runs.topic_names import name_fit_topics
from flows.steps.describe import Descriptions
from flows.steps.evaluate import Evaluation
from flows.steps.parents import Parents
from storage.database import Transaction
from storage.documents.index import apply_changes
from storage.documents.snapshots import Snapshot
from storage.lineage import executions
from storage.lineage.executions import StepResult
from storage.results import topics
from storage.results.assignments import add_assignments
from storage.results.categories import save_category_topics
from storage.results.edits import load_edits, update_edit_names
from storage.results.parents import add_parents
from storage.results.topic_lookup import update_successors
from storage.results.topics import FitTopic
from storage.run_records import RunOutputs, RunSummary
from storage.runs import Run, finish_run, move_head

MIN_REPORTED_DUPLICATES = 20


@artifact("publication")
@dataclass(frozen=True)
class Publication:
    """Represents a run's published rows in the lineage graph."""

    run: int
    topic_ids: list[int]  # by cluster
    sizes: list[int]
    parent_ids: list[int] = field(default_factory=list)  # by cluster; empty for a single level


@task("publish")
def publish_run(plan: Plan, ingested: IngestResult, outputs: RunOutputs) -> None:
    context, started_at = get_run_context(), time.time()
    corpus, run_id = context.corpus, context.run_id
    snapshot, predictions = ingested.snapshot.load(), get_ref(outputs, Predictions).load()
    reused_fit = plan.fit if plan.mode == "assign" else None
    fit_id = reused_fit.id if reused_fit else run_id
    events: list[TopicEvent] = []
    name_notes: list[str] = []
    categories = {} if reused_fit else identify_categories(plan, outputs)
    with corpus.database.read() as connection:
        if reused_fit:
            fit_topics = topics.list_fit_topics(connection, fit_id)
        else:
            fit_topics, events, name_notes = _identify_topics(
                connection, plan.fit, outputs, categories
            )
        parents = identify_parents(connection, plan, outputs, fit_topics)

    topic_ids = [topic.topic_id for topic in fit_topics]
    clusters = predictions.cluster
    sizes = np.bincount(clusters[clusters >= 0], minlength=len(topic_ids)).tolist()
    parent_id_by_topic = parents.parent_id_by_topic
    parent_ids = [parent_id_by_topic[topic_id] for topic_id in topic_ids if parent_id_by_topic]
    publication = context.save_artifact(Publication(run_id, topic_ids, sizes, parent_ids))
    outputs = outputs | to_outputs(publication)
    input_types = Snapshot, Predictions, Descriptions, Parents, Evaluation
    inputs: dict[str, object] = {get_kind(cls): get_ref(outputs, cls) for cls in input_types}
    spec = build_step_spec("publish", __name__, **inputs)
    summary = _build_summary(plan, ingested, outputs)
    summary["notes"] = summary["notes"] + name_notes + get_ref(outputs, Parents).load().notes
    summary["successors"] = update_successors(plan.head, [*events, *parents.events])
    if plan.base_fit and plan.mode == "edit":
        code = plan.base_fit.code
    else:
        code = compute_fit_code_digest(get_kind(ModelVersion) in outputs)
    old_edits = load_edits(corpus, plan.head)
    with corpus.database.write() as connection:
        apply_changes(connection, corpus, run_id, ingested.intake.changes)
        if not reused_fit:
            topics.add_fit(connection, corpus, run_id, fit_topics, events)
            save_category_topics(connection, corpus.id, categories)
        add_parents(connection, corpus, run_id, parents.parents, parents.events)
        if plan.edits:
            update_edit_names(connection, corpus, old_edits, plan.edits.load())
        topics.add_sizes(
            connection, run_id, dict(zip(topic_ids, sizes, strict=True)), parent_id_by_topic
        )
        add_assignments(connection, fit_id, snapshot.numbers, predictions, topic_ids)
        result = StepResult([to_edge(publication)], False, plan.reason)
        executions.record_execution(connection, corpus, run_id, spec, result, started_at)
        finish_run(
            connection,
            run_id,
            plan.mode,
            reason=plan.reason,
            code=code,
            fit_run_id=fit_id,
            replaced_run_id=plan.head.id if plan.head else None,
            outputs=outputs,
            summary=summary,
        )
        move_head(connection, corpus, run_id)


def _load_outcome(outputs: RunOutputs) -> EditOutcome | None:
    return get_ref(outputs, EditOutcome).load() if get_kind(EditOutcome) in outputs else None


def _identify_topics(
    connection: Transaction,
    previous_fit: Run | None,
    outputs: RunOutputs,
    categories: dict[int, str],
) -> tuple[list[FitTopic], list[TopicEvent], list[str]]:
    """Give each cluster the id and name of the topic that it continues, or new ones.

    `categories` holds their names by topic id, in cluster order. Also returns the notes
    about users' names that may be outdated.
    """
    snapshot = get_ref(outputs, Snapshot).load()
    descriptions = get_ref(outputs, Descriptions).load().clusters
    previous_topics: list[FitTopic] = []
    previous_clusters = np.full(len(snapshot), -1)
    if previous_fit:
        previous_topics = topics.list_fit_topics(connection, previous_fit.id)
        previous_clusters = load_previous_clusters(previous_fit, outputs)
    topic_ids, events = match_topics(
        [topic.topic_id for topic in previous_topics],
        np.array([*(topic.topic_id for topic in previous_topics), -1])[previous_clusters],
        get_ref(outputs, Predictions).load().cluster,
        len(descriptions),
        topics.get_next_topic_id(connection, get_run_context().corpus),
        dict(enumerate(outcome.topic_ids if (outcome := _load_outcome(outputs)) else categories)),
    )
    by_id = dict(zip(topic_ids, descriptions, strict=True))
    names, notes = name_fit_topics(connection, previous_fit, by_id)
    names |= categories
    fit_topics = [
        FitTopic(
            topic_id,
            cluster,
            names[topic_id],
            description.terms,
            description.coherence,
            snapshot.numbers[description.examples].tolist(),
        )
        for cluster, (topic_id, description) in enumerate(by_id.items())
    ]
    return fit_topics, events, notes


def _build_summary(plan: Plan, ingested: IngestResult, outputs: RunOutputs) -> RunSummary:
    publication, snapshot = get_ref(outputs, Publication).load(), ingested.snapshot.load()
    summary: RunSummary = {
        "published": publication.run,
        "k": len(publication.topic_ids),
        "parents": len(set(publication.parent_ids)),
        "size": len(snapshot),
        "unassigned": len(snapshot) - sum(publication.sizes),
        "metrics": get_ref(outputs, Evaluation).load().metrics,
        **summarize_categories(outputs),
        **summarize_update(plan, ingested),
    }
    if plan.fit and plan.mode == "assign":
        if get_kind(Drift) in outputs:
            summary["drift"] = asdict(get_ref(outputs, Drift).load())
        return plan.fit.summary | summary

    if outcome := _load_outcome(outputs):
        summary["notes"] = summary["notes"] + outcome.notes
    if plan.base_fit and plan.mode == "edit":
        return plan.base_fit.summary | summary | {"base_fit": plan.base_fit.id}

    consensus = get_ref(outputs, Consensus).load()
    has_text = not all(shard.is_count_matrix for shard in snapshot.shards)
    duplicate_counts = get_ref(outputs, Descriptions).load().duplicate_counts
    duplicate_notes = _describe_duplicates(publication, duplicate_counts)
    return summary | {
        "agreement": consensus.rate,
        "members": consensus.members,
        "language": get_ref(outputs, TextSettings).load().language if has_text else None,
        "k_evidence": get_ref(outputs, InitialPartition).load().evidence,
        "notes": summary["notes"]
        + list_fit_notes(outputs)
        + duplicate_notes
        + list_language_notes(outputs),
    }


def _describe_duplicates(publication: Publication, duplicate_counts: list[int]) -> list[str]:
    """Name the topics that are mostly duplicates, such as auto-replies, and only look large."""
    return [
        f"Topic {topic_id}: {count:,} of its {size:,} documents are duplicates. "
        "They count in its size, but not in its terms."
        for topic_id, size, count in zip(
            publication.topic_ids, publication.sizes, duplicate_counts, strict=True
        )
        if count >= max(MIN_REPORTED_DUPLICATES, size / 2)
    ]
