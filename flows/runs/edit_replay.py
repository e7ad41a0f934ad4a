"""Applies the edits in a run: after the classifier of a full fit, or to a published result."""

from dataclasses import dataclass, field

from dccc_core.edits.records import EditOutcome, Edits
from dccc_core.results import DeduplicatedCounts, Method, Model, Predictions
from dccc_core.stored_names import get_kind
from dccc_core.text.counts import TextSettings, Vocabulary, WordCounts
from flows.engine.context import Ref, get_run_context
from flows.engine.step import get_output, get_ref, to_outputs, wait_for_results
from flows.runs.plan import Plan
from flows.runs.semantic_inputs import get_semantic_inputs
from flows.steps.edit_parents import apply_parent_edits
from flows.steps.edits import apply_user_edits
from flows.steps.parents import Parents
from flows.steps.preprocess import preprocess_shard
from flows.steps.vectorize import vectorize_corpus
from storage.documents.snapshots import Shard, Snapshot
from storage.results.topic_lookup import get_successors
from storage.results.topics import get_next_topic_id, list_fit_topics
from storage.run_records import RunOutputs

_N_SPELLING_SHARDS = 2


@dataclass(frozen=True)
class Start:
    """Identifies the published result that edits are applied to. By default there is none."""

    last_edit: int = 0  # it includes the active edits up to this number
    topic_ids: list[int] = field(default_factory=list)  # by cluster
    parent_ids: list[int] = field(default_factory=list)  # by cluster


def replay_edits(
    plan: Plan,
    outputs: RunOutputs,
    method: Method,
    start: Start = Start(),
    undone_edit: int | None = None,
) -> RunOutputs:
    """Apply `plan.edits` to the model and predictions in `outputs`. Return the changed outputs."""
    assert plan.head and plan.fit and plan.base_fit and plan.edits
    changes = to_outputs(plan.edits)
    if any(
        edit.seeded_topic_ids for edit in plan.edits.load().get_pending(start.last_edit).values()
    ):
        changes |= _vectorize_all(get_ref(outputs, Snapshot), get_ref(outputs, TextSettings))
    outputs = outputs | changes
    corpus = get_run_context().corpus
    with corpus.database.read() as connection:
        previous_ids = [topic.topic_id for topic in list_fit_topics(connection, plan.fit.id)]
        next_topic_id = get_next_topic_id(connection, corpus)
    # To a full fit, documents that were only classified say nothing about the previous topics.
    previous, boundary = (plan.head,) * 2 if plan.mode == "edit" else (plan.fit, plan.base_fit)
    semantic = get_semantic_inputs(outputs)
    results = apply_user_edits(
        get_ref(outputs, DeduplicatedCounts),
        get_ref(outputs, Snapshot),
        semantic.embeddings,
        get_ref(outputs, Edits),
        model=get_ref(outputs, Model),
        predictions=get_ref(outputs, Predictions),
        topic_ids=start.topic_ids,
        last_edit=start.last_edit,
        previous_snapshot=get_output(previous, Snapshot),
        previous_predictions=get_output(previous, Predictions),
        previous_topic_ids=previous_ids,
        next_key=get_output(boundary, Snapshot).load().next_number,
        successors=[list(pair) for pair in get_successors(plan.head).items()],
        next_topic_id=next_topic_id,
        method=method,
        undone_edit=undone_edit,
        languages=semantic.languages,
    )
    return changes | to_outputs(*results)


def sample_word_counts(outputs: RunOutputs) -> list[Ref[WordCounts]]:
    """Return the cached word counts of a few shards, which tell the stem of most spellings."""
    shards, settings = get_ref(outputs, Snapshot).load().shards, get_ref(outputs, TextSettings)
    largest = sorted(shards, key=lambda shard: -shard.size)[:_N_SPELLING_SHARDS]
    return [preprocess_shard(Ref(shard.digest, Shard), settings) for shard in largest]


def _vectorize_all(snapshot: Ref[Snapshot], text_settings: Ref[TextSettings]) -> RunOutputs:
    """A new topic may consist of outliers, or of words that are newer than the vocabulary."""
    shards = [Ref(shard.digest, Shard) for shard in snapshot.load().shards]
    word_counts = wait_for_results(preprocess_shard.submit(s, text_settings) for s in shards)
    return to_outputs(*vectorize_corpus(snapshot, word_counts))


def replay_parent_edits(
    outputs: RunOutputs,
    parents: Ref[Parents],
    start: Start = Start(),
    start_predictions: Ref[Predictions] | None = None,
) -> Ref[Parents]:
    """Apply the edits in `outputs` to `parents`, which by default groups its own predictions."""
    if get_kind(Edits) not in outputs:
        return parents
    predictions, outcome = get_ref(outputs, Predictions), get_ref(outputs, EditOutcome)
    return apply_parent_edits(
        get_ref(outputs, DeduplicatedCounts),
        predictions,
        get_ref(outputs, Vocabulary),
        get_ref(outputs, Snapshot),
        get_ref(outputs, TextSettings),
        word_counts=sample_word_counts(outputs),
        edits=get_ref(outputs, Edits),
        outcome=outcome,
        start_parents=parents,
        start_predictions=start_predictions or predictions,
        start_topic_ids=start.topic_ids or outcome.load().topic_ids,
        start_parent_ids=start.parent_ids,
        last_edit=start.last_edit,
    )
