import json
import socket
import sys
import uuid
from collections import defaultdict
from datetime import datetime

import pytest

from tests.synthetic_documents import make_documents, write_jsonl


@pytest.fixture
def source(dccc, tmp_path):
    path = write_jsonl(tmp_path / "tickets.jsonl", make_documents())
    dccc.run(path, "--k", 3)
    return path


def test_step_events_nest_in_run_events_and_nothing_is_sent(dccc, source, monkeypatch):
    pytest.importorskip("openlineage.client")
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setenv("OPENLINEAGE_URL", f"http://127.0.0.1:{server.getsockname()[1]}")
        lines = dccc("lineage", "--format", "openlineage").stdout.splitlines()
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    events = [json.loads(line) for line in lines]
    assert events == dccc.run_json("lineage", "--format", "openlineage")

    states = defaultdict(list)
    for event in events:
        assert event["schemaURL"].endswith("/RunEvent")
        assert datetime.fromisoformat(event["eventTime"]).tzinfo
        states[uuid.UUID(event["run"]["runId"])].append(event["eventType"])
    assert all(pair == ["START", "COMPLETE"] for pair in states.values())
    first, *steps, last = events
    assert first["run"] == last["run"]
    assert {e["run"]["facets"]["parent"]["run"]["runId"] for e in steps} == {first["run"]["runId"]}
    assert {"default.cdim-rr", "default.publish"} <= {event["job"]["name"] for event in steps}

    known = {("file", str(source))}
    for event in steps:
        used = {(dataset["namespace"], dataset["name"]) for dataset in event["inputs"]}
        assert used and used <= known
        known |= {(dataset["namespace"], dataset["name"]) for dataset in event["outputs"]}


def test_missing_client_error_names_install_command(dccc, source, monkeypatch):
    monkeypatch.delitem(sys.modules, "flows.rendering.openlineage", raising=False)
    monkeypatch.setitem(sys.modules, "openlineage.client.event_v2", None)
    assert "pip install openlineage-python" in dccc.run_expecting_error(
        "lineage", "--format", "openlineage"
    )
