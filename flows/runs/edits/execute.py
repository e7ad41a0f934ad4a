"""An edit run: applies changed edits to the cached results of a fit, without clustering."""

import time
from dataclasses import replace

from dccc_core.classification.drift import Drift
from dccc_core.edits.records import EditOutcome, Edits
from dccc_core.errors import InputError
from dccc_core.results import DeduplicatedCounts, Predictions
from dccc_core.stored_names import get_kind
from dccc_core.text.counts import TextSettings, Vocabulary
from flows.engine.context import Ref, get_run_context
from flows.engine.step import (
    build_step_spec,
    get_output,
    get_ref,
    record_step,
    to_edge,
    to_outputs,
)
from flows.ingest.task import IngestResult
from flows.runs.assign import get_baseline_snapshot, predict_arrivals, project_arrivals
from flows.runs.edit_replay import Start, replay_edits, replay_parent_edits, sample_word_counts
from flows.runs.plan import Plan
from flows.runs.publish import Publication, publish_run
from flows.runs.semantic_inputs import get_semantic_inputs
from flows.runs.settings import Settings
from flows.steps.describe import Descriptions, describe_topics
from flows.steps.drift import compute_baseline
from flows.steps.edits import extend_fit_counts
from flows.steps.evaluate import evaluate_predictions
from flows.steps.parents import Parents, group_topics
from flows.steps.redescribe import redescribe_topics
from storage.documents.snapshots import Snapshot
from storage.lineage.executions import StepResult
from storage.results.edits import load_edits
from storage.results.outputs import has_output
from storage.run_records import RunOutputs
from storage.runs import Run, get_run


def publish_edits(
    plan: Plan,
    ingested: IngestResult,
    undone_edit: int | None = None,
    *,
    assigned: Ref[Predictions] | None = None,
) -> None:
    """Publish the documents of `ingested` under `plan.edits`, in the current run.

    `assigned` has the predictions of an incremental update, to which a new edit is applied.
    """
    assert plan.mode == "edit" and plan.head and plan.base_fit and plan.edits
    snapshot, settings = ingested.snapshot, Settings(**plan.head.settings or {})
    run, start = _find_start(plan.head, plan.base_fit, plan.edits.load())
    outputs = run.outputs | to_outputs(snapshot, ingested.labels) | _update_counts(snapshot, run)
    if assigned:
        outputs |= to_outputs(assigned)
    elif snapshot != get_output(run, Snapshot):
        outputs |= to_outputs(predict_arrivals(snapshot, run, project_arrivals(snapshot, run)))
    start_predictions = get_ref(outputs, Predictions)
    outputs |= replay_edits(plan, outputs, settings.method, start, undone_edit)
    _check_created_topics(plan.edits.load(), get_ref(outputs, EditOutcome).load())

    predictions = get_ref(outputs, Predictions)
    if get_ref(outputs, Vocabulary) != get_output(run, Vocabulary):
        baseline = compute_baseline(get_ref(outputs, DeduplicatedCounts), predictions)
        outputs |= to_outputs(baseline) | {"baseline-snapshot": snapshot.digest}
    inputs = (
        get_ref(outputs, DeduplicatedCounts),
        predictions,
        get_ref(outputs, Vocabulary),
        snapshot,
        get_ref(outputs, TextSettings),
    )
    semantic = get_semantic_inputs(outputs)
    if semantic.languages:  # a semantic fit describes topics in their main language
        descriptions = describe_topics.submit(*inputs, semantic.languages)
    else:
        descriptions = redescribe_topics.submit(
            *inputs,
            word_counts=sample_word_counts(outputs),
            outcome=get_ref(outputs, EditOutcome),
            start_descriptions=get_output(run, Descriptions),
            start_predictions=start_predictions,
            start_topic_ids=start.topic_ids,
        )
    if not start.topic_ids:
        parents = replay_parent_edits(outputs, group_topics(*inputs, settings.parents, *semantic))
    elif has_output(run, Parents):
        parents = replay_parent_edits(outputs, get_output(run, Parents), start, start_predictions)
    else:  # a run of store format 0001
        parents = group_topics(*inputs, "none")
    evaluation = evaluate_predictions(predictions, ingested.labels, descriptions.result())
    outputs.pop(get_kind(Drift), None)
    publish_run(plan, ingested, outputs | to_outputs(descriptions.result(), parents, evaluation))


def record_edits(plan: Plan, edits: Edits) -> Plan:
    """Return `plan` with `edits`, which the lineage links to its earlier ones."""
    started_at, ref = time.time(), get_run_context().save_artifact(edits)
    inputs = {"edits": plan.edits} if plan.edits else {}
    spec = build_step_spec("edit", __name__, **inputs, run=get_run_context().run_id)
    record_step(spec, StepResult([to_edge(ref)], False, plan.reason), started_at)
    return replace(plan, edits=ref)


def _check_created_topics(edits: Edits, outcome: EditOutcome) -> None:
    edit = edits.items[-1]
    if edit.run_id == get_run_context().run_id and {*edit.seeded_topic_ids} - {*outcome.topic_ids}:
        raise InputError(
            "A new topic needs a document with a usable term: a word that is not a stop word, and "
            "that occurs in two documents or more. Add more examples."
        )


def _find_start(head: Run, base_fit: Run, edits: Edits) -> tuple[Run, Start]:
    """Return the latest result since `base_fit` whose edits are all still active.

    For a new edit that is the head. Undoing the last edit returns to the run before it.
    """
    corpus, run = get_run_context().corpus, head
    while not run.freed_by:
        applied = load_edits(corpus, run)
        if applied.get_active().keys() <= edits.get_active().keys():
            publication = get_output(run, Publication).load()
            return run, Start(len(applied.items), publication.topic_ids, publication.parent_ids)
        if run.id == base_fit.id or run.replaced_run_id is None:
            break
        with corpus.database.read() as connection:
            run = get_run(connection, corpus, run.replaced_run_id)
    unedited: RunOutputs = {
        "model": base_fit.outputs.get("unedited-model", base_fit.outputs["model"]),
        "verdicts": base_fit.outputs.get("unedited-verdicts", base_fit.outputs["verdicts"]),
    }
    return replace(base_fit, outputs=base_fit.outputs | unedited), Start()


def _update_counts(snapshot: Ref[Snapshot], run: Run) -> RunOutputs:
    """Return the counts of `snapshot` in the vocabulary of `run`, and its drift boundary."""
    corpus = get_run_context().corpus
    with corpus.database.read() as connection:
        fit = get_run(connection, corpus, run.fit_run_id)
    counts, fit_snapshot = get_output(fit, DeduplicatedCounts), get_output(fit, Snapshot)
    if snapshot != fit_snapshot:
        counts = extend_fit_counts(counts, fit_snapshot, snapshot, project_arrivals(snapshot, fit))
    return to_outputs(counts) | {"baseline-snapshot": get_baseline_snapshot(fit).digest}
