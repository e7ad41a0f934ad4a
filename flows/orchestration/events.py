"""Sends a run's events to Prefect, where automations can act on them."""

from typing import Any

from deployments.definitions import build_arrival_resource
from flows.orchestration.redaction import should_send_content
from flows.prefect_defaults import prefect

CONTENT_KEYS = "topic_name", "terms"


def emit_run_events(result: dict[str, Any]) -> None:
    """Emit the `events` of a run's `result`, from within its flow run."""
    from prefect.events import emit_event

    withheld_keys = ("event",) if should_send_content() else ("event", *CONTENT_KEYS)
    # Erasure finds an event by its flow run's id.
    context = {"corpus": result["corpus"], "flow_run_id": prefect.runtime.flow_run.id}
    for event in result["events"]:
        resource = build_arrival_resource(result["corpus"])
        if "topic_id" in event:
            resource["dccc.topic.id"] = str(event["topic_id"])
        payload = {key: value for key, value in event.items() if key not in withheld_keys}
        emit_event(event["event"], resource, payload=payload | context)
