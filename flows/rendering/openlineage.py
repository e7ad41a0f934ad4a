"""Lineage as OpenLineage run events. No transport is created, so nothing is sent."""

import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from dccc_core.errors import InputError
from flows.rendering.dataset_names import get_dataset_name
from storage import runs
from storage.corpus import Corpus
from storage.lineage.graph import Execution, Lineage, Link

try:
    from openlineage.client.event_v2 import (
        InputDataset,
        Job,
        OutputDataset,
        Run,
        RunEvent,
        RunState,
    )
    from openlineage.client.facet_v2 import documentation_job, parent_run, tags_run
    from openlineage.client.serde import Serde
except ImportError:
    raise InputError(
        "OpenLineage events need its client. Install it with: pip install openlineage-python"
    ) from None

NAMESPACE = "dccc"
PRODUCER = f"pkg:generic/dccc@{version('dccc')}"
STATES = {"finished": RunState.COMPLETE, "failed": RunState.FAIL, "crashed": RunState.ABORT}


def build_run_events(
    corpus: Corpus, lineage: Lineage, lineage_runs: list[runs.Run]
) -> list[dict[str, Any]]:
    """Return a start and an end event for each step, between those of its parent run."""
    events: list[RunEvent] = []
    for run in lineage_runs:
        steps = [execution for execution in lineage.executions if execution.run == run.id]
        parent_event_run = Run(_derive_uuid(corpus, "run", run.id, run.started_at))
        documentation = documentation_job.DocumentationJobFacet(
            "Sorts the corpus's documents into topics.", producer=PRODUCER
        )
        job = Job(NAMESPACE, corpus.name, {"documentation": documentation})
        events.append(_build_event(RunState.START, run.started_at, parent_event_run, job))
        events += [
            event
            for step in steps
            for event in _build_step_events(corpus, step, parent_event_run, job)
        ]
        if run.status in STATES:
            ended_at = run.finished_at or max(step.started_at + step.seconds for step in steps)
            events.append(_build_event(STATES[run.status], ended_at, parent_event_run, job))
    return [Serde.to_dict(event) for event in events]


def _build_step_events(
    corpus: Corpus, step: Execution, parent_event_run: Run, parent_job: Job
) -> Iterator[RunEvent]:
    parent = parent_run.ParentRunFacet(
        parent_run.Run(parent_event_run.runId),
        parent_run.Job(parent_job.namespace, parent_job.name),
        producer=PRODUCER,
    )
    tag_values = {"run": str(step.run), "cached": str(step.cached).lower(), "reason": step.reason}
    tags = [tags_run.TagsRunFacetFields(key, value) for key, value in tag_values.items()]
    run = Run(
        _derive_uuid(corpus, "step", step.id, step.started_at),
        {"parent": parent, "tags": tags_run.TagsRunFacet(tags, producer=PRODUCER)},
    )
    job = Job(NAMESPACE, f"{corpus.name}.{step.step}")
    sources = [
        get_dataset_name(source["location"], source.get("table"))
        for source in step.parameters.get("sources", [])
    ]
    inputs = [InputDataset(*name) for name in sources + _list_artifact_names(corpus, step.inputs)]
    outputs = [OutputDataset(*name) for name in _list_artifact_names(corpus, step.outputs)]
    if location := step.parameters.get("destination"):
        outputs.append(OutputDataset(*get_dataset_name(location, step.parameters["table"])))
    yield _build_event(RunState.START, step.started_at, run, job, inputs=inputs)
    ended_at = step.started_at + step.seconds
    yield _build_event(RunState.COMPLETE, ended_at, run, job, inputs=inputs, outputs=outputs)


def _build_event(state: RunState, seconds: float, run: Run, job: Job, **datasets: Any) -> RunEvent:
    time = datetime.fromtimestamp(seconds, UTC).isoformat()
    return RunEvent(
        eventType=state, eventTime=time, run=run, job=job, producer=PRODUCER, **datasets
    )


def _derive_uuid(corpus: Corpus, *parts: object) -> str:
    """Derive a deterministic UUID from `parts`, which makes sending the events idempotent."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, repr((NAMESPACE, corpus.name, *parts))))


def _list_artifact_names(corpus: Corpus, links: list[Link]) -> list[tuple[str, str]]:
    names = (f"{corpus.name}/{link.kind}/{link.digest}" for link in links)
    return [(NAMESPACE, name) for name in dict.fromkeys(names)]
