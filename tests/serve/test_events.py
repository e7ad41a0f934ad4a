"""A run's events reach Prefect's automations, and `dccc forget` erases their topic names."""

from pathlib import Path

import pytest

from tests.alerts.dated_documents import make_week
from tests.serve.test_prefect_records import copy_database, forget_with_database
from tests.synthetic_documents import write_jsonl
from tests.upkeep.traces import find_files_containing


def run_with_spike(dccc, marker):
    """Run the flow on corpus `marker` reversed, whose spiking topic is named after `marker`."""
    from flows.pipeline import cluster_documents

    documents = [d for week in range(4) for d in make_week(week, battery=21 + 42 * (week == 3))]
    documents[0]["id"] = "billing-0"
    for document in documents:
        if document["label"] == "battery":
            document["text"] = f"{marker} {document['text']} {marker} {marker}"
    source = {"location": str(write_jsonl(Path("a.jsonl"), documents)), "time": "time"}
    # `marker` must not be an animal: Prefect names flow runs after random ones.
    result = cluster_documents([source], dccc.store, marker[::-1], k=3)
    assert marker in result["events"][1]["topic_name"].lower()
    return result


def wait_for_event(serve, name, resource_id):
    body = {"filter": {"event": {"name": [name]}, "resource": {"id": [resource_id]}}}
    return serve.wait_until(lambda: serve.post("/events/filter", body)["events"])[0]


@pytest.fixture(autouse=True)
def _skip_flush_delay(monkeypatch):
    monkeypatch.setattr("flows.orchestration.erasure.FLUSH_DELAY_SECONDS", 0)


def test_spike_triggers_automation_and_is_erased(active_serve, dccc, tmp_path):
    resource_id = "dccc.corpus.kivroz"
    trigger = {"type": "event", "posture": "Reactive", "expect": ["dccc.topic.spiked"]}
    trigger |= {"match": {"prefect.resource.id": resource_id}, "within": 600}
    body = {"name": "spikes", "trigger": trigger, "actions": [{"type": "do-nothing"}]}
    automation_id = active_serve.post("/automations/", body)["id"]

    result = run_with_spike(dccc, "zorvik")

    event = wait_for_event(active_serve, "dccc.topic.spiked", resource_id)
    assert event["payload"]["topic_name"] == result["events"][1]["topic_name"]
    assert wait_for_event(active_serve, "dccc.run.published", resource_id)["payload"]["k"] == 3
    for name in "prefect.automation.triggered", "prefect.automation.action.executed":
        wait_for_event(active_serve, name, f"prefect.automation.{automation_id}")
    assert "| 63 | 21 | +200% | spike |" in str(active_serve.post("/artifacts/latest/filter"))

    active_serve.flush_events()
    (directory := tmp_path / "copy").mkdir()
    path = copy_database(active_serve, directory / "prefect.db")
    assert find_files_containing("zorvik", directory)
    forget_with_database(dccc, active_serve, path, "kivroz")
    assert not find_files_containing("zorvik", directory)


def test_remote_server_receives_events_without_names(active_serve, dccc, monkeypatch):
    monkeypatch.setattr("flows.orchestration.redaction.LOOPBACK_HOSTS", ())

    run_with_spike(dccc, "quolmex")

    event = wait_for_event(active_serve, "dccc.topic.spiked", "dccc.corpus.xemlouq")
    assert event["payload"]["observed"] == 63
    active_serve.flush_events()
    assert "quolmex" not in active_serve.dump_database().lower()
