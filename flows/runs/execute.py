"""Executes a plan that publishes: an incremental update, or a full fit."""

from dataclasses import replace
from typing import TYPE_CHECKING

from flows.engine.step import get_ref
from flows.ingest.task import IngestResult
from flows.runs.plan import Plan
from flows.runs.settings import Settings

if TYPE_CHECKING:
    from flows.runs.new_topics import Detection


def execute_plan(plan: Plan, ingested: IngestResult, settings: Settings) -> None:
    """Run and publish `plan`. An incremental update that detects drift becomes a fit."""
    # Lazy imports: a no-op run must not load SciPy or numba.
    from flows.runs.new_topics import count_clusters, detect_new_topics, set_candidates
    from flows.runs.publish import publish_run

    snapshot, labels = ingested.snapshot, ingested.labels
    if plan.fit and plan.mode == "assign":
        from flows.runs.assign import assign_new_documents
        from flows.runs.parents import regroup_topics

        outputs, drift = assign_new_documents(snapshot, labels, plan.fit)
        detection = detect_new_topics(plan, snapshot)
        if drift and drift.drifted:
            plan = replace(plan, mode="fit", reason=f"drift: {drift.reason}")
        elif detection and detection.can_add(settings, count_clusters(outputs)):
            from dccc_core.results import Predictions
            from flows.runs.edits.execute import publish_edits

            plan = replace(plan, mode="edit", reason="recent documents form a new topic")
            assigned = get_ref(outputs, Predictions)
            return publish_edits(detection.add_to_plan(plan), ingested, assigned=assigned)
        else:
            outputs = set_candidates(outputs, detection) | regroup_topics(plan, settings)
            return publish_run(plan, ingested, outputs)
    else:
        detection = detect_new_topics(plan, snapshot)
    return _execute_fit(plan, ingested, settings, detection)


def _execute_fit(
    plan: Plan, ingested: IngestResult, settings: Settings, detection: Detection | None
) -> None:
    from flows.runs.fit import fit_topics
    from flows.runs.new_topics import count_clusters, prepare_reference, set_candidates
    from flows.runs.publish import publish_run

    snapshot, labels = ingested.snapshot, ingested.labels
    outputs = fit_topics(snapshot, labels, settings, plan)
    detection = detection and detection.drop_fitted(outputs)
    if detection and detection.can_add(settings, count_clusters(outputs)):
        # The clustering steps are cache hits, so this only applies the new edits.
        plan, detection = detection.add_to_plan(plan), None
        outputs = fit_topics(snapshot, labels, settings, plan)
    prepare_reference(outputs, snapshot.load().next_number)
    publish_run(plan, ingested, set_candidates(outputs, detection))
