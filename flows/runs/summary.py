"""A run's summary, and the result that the flow returns."""

from dataclasses import asdict
from typing import Any

from flows.engine.context import get_run_context
from flows.engine.step import to_outputs
from flows.ingest.task import IngestResult
from flows.runs.plan import Plan
from storage.corpus import Corpus
from storage.documents.index import apply_changes
from storage.lineage.executions import summarize_steps
from storage.run_records import RunSummary
from storage.runs import finish_run, get_run


def summarize_update(plan: Plan, ingested: IngestResult) -> RunSummary:
    delta = ingested.intake
    return {
        "causes": plan.causes,
        "documents": delta.counts,
        "notes": delta.notes,
        "warnings": delta.warnings,
        "skips": delta.skips,
    }


def finish_noop_run(plan: Plan, ingested: IngestResult) -> None:
    """Finish a run that leaves the published topics unchanged."""
    if ingested.all_missing:
        raise ingested.all_missing
    assert plan.head is not None
    context = get_run_context()
    with context.corpus.database.write() as connection:
        apply_changes(connection, context.corpus, context.run_id, ingested.intake.changes)
        finish_run(
            connection,
            context.run_id,
            "none",
            reason=plan.reason,
            outputs=to_outputs(ingested.snapshot, ingested.labels),
            summary={"published": plan.head.id, **summarize_update(plan, ingested)},
        )


def get_run_result(corpus: Corpus, run_id: int) -> dict[str, Any]:
    """Return what `dccc run --json` prints: the run's summary over that of the published run."""
    with corpus.database.read() as connection:
        run = get_run(connection, corpus, run_id)
        published = get_run(connection, corpus, run.summary["published"])
        steps = [asdict(step) for step in summarize_steps(connection, run_id)]
    heading = {"run": run.id, "corpus": corpus.name, "mode": run.mode, "reason": run.reason}
    return {**heading, **published.summary, **run.summary, "steps": steps}
