"""A remote Prefect server receives no words from documents, unless the user opts in."""

import pytest

from dccc_core.errors import InputError
from tests.serve.conftest import ServeProcess, backdate_file
from tests.synthetic_documents import make_documents, write_jsonl


def write_marked_source(directory, marker):
    """Write a source with `marker` in its path, in a skipped file's name and in a topic."""
    documents = make_documents()
    for document in documents:
        if document["id"].startswith("billing"):
            document["text"] += f" {marker}" * 3
    source = write_jsonl(directory / marker / "tickets.jsonl", documents).parent
    (source / f"{marker}.pdf").write_bytes(b"%PDF-broken")
    return source


@pytest.fixture
def remote_serve(active_serve, monkeypatch):
    """The shared server, with its address classified as remote."""
    monkeypatch.setattr("flows.orchestration.redaction.LOOPBACK_HOSTS", ())
    return active_serve


@pytest.mark.parametrize(
    ("api_url", "setting", "expected"),
    [
        ("https://api.prefect.cloud/api/accounts/1/workspaces/2", "", False),
        ("http://prefect.example:4200/api", "", False),
        ("http://prefect.example:4200/api", "1", True),
        ("http://localhost:4200/api", "", True),
        ("http://[::1]:4200/api", "", True),
        ("http://127.0.0.1:4200/api", "0", False),
    ],
)
def test_content_is_sent_to_loopback_or_on_request(monkeypatch, api_url, setting, expected):
    from flows.orchestration.redaction import should_send_content
    from flows.prefect_defaults import prefect

    monkeypatch.setenv("DCCC_PREFECT_SEND_CONTENT", setting)
    with prefect.settings.temporary_settings({prefect.settings.PREFECT_API_URL: api_url}):
        assert should_send_content() is expected


def test_remote_server_receives_content_only_on_request(remote_serve, dccc, tmp_path, monkeypatch):
    from flows.pipeline import cluster_documents
    from flows.prefect_defaults import prefect

    source = write_marked_source(tmp_path, "quagga")

    result = cluster_documents(source, dccc.store, k=3)
    with pytest.raises(InputError, match="quagga"):
        cluster_documents(
            [{"location": str(source / "*.jsonl"), "text": ["quagga"]}], dccc.store, "failing"
        )
    with pytest.raises(prefect.exceptions.ParameterTypeError):
        cluster_documents(source, dccc.store, stop_words={"quagga": 1})

    assert "quagga" in str(dccc.run_json("topics")) and "quagga" in str(result["skips"])
    [(flow_run_id,)] = dccc.execute_sql("SELECT prefect_run_id FROM runs")
    remote_serve.wait_for_task_runs(flow_run_id)
    remote_serve.wait_until(lambda: "InputError (withheld)" in remote_serve.dump_database())
    remote_serve.flush_events()
    assert "quagga" not in remote_serve.dump_database()

    monkeypatch.setenv("DCCC_PREFECT_SEND_CONTENT", "1")
    cluster_documents(store=dccc.store, refit=True)
    assert "quagga" in str(remote_serve.post("/artifacts/latest/filter"))


def test_serve_withholds_paths_and_terms_from_remote_server(serve, tmp_path):
    variables = {"PREFECT_API_URL": serve.api_url, "DCCC_PREFECT_SEND_CONTENT": "0"}
    directory = tmp_path / "xylophone"
    documents = [row | {"text": f"{row['text']} xylophone"} for row in make_documents()]
    source = backdate_file(write_jsonl(directory / "in.jsonl", documents))
    second = ServeProcess(
        directory, serve.home, source, "--k", 3, "--stop-words", "xylophones", **variables
    )
    try:
        second.start().wait_until(lambda: "Completed update" in second.log.read_text())
    finally:
        second.stop()

    assert len(second.dccc.run_json("topics")) == 3
    serve.flush_events()
    assert "xylophone" not in serve.dump_database()


def test_bypassed_parameter_redaction_fails_loudly(active_serve, monkeypatch):
    from flows.prefect_defaults import prefect
    from flows.upkeep.flow import collect_garbage

    # Simulates a Prefect release that no longer calls the override.
    monkeypatch.setattr(
        type(collect_garbage), "serialize_parameters", prefect.Flow.serialize_parameters
    )

    state = collect_garbage("sqlite:///absent.db?token=hunter-five", return_state=True)

    assert "does not call Flow.serialize_parameters" in state.message
    assert "hunter-five" not in str(active_serve.get_flow_run(state.state_details.flow_run_id))
