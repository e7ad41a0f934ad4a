"""Each deployment starts as the UI's form starts it, under `dccc serve` and on a work pool."""

from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import make_url

from tests.conftest import ROOT
from tests.serve.conftest import wait_until
from tests.synthetic_documents import make_documents, write_jsonl


def test_refit_experiment_and_gc_start_from_forms(serve):
    serve.add_corpus("forms")
    write_jsonl(serve.directory / "corpora" / "tickets.jsonl", make_documents())
    relative_paths = {"folder": "corpora", "output": "tables", "seeds": 1}
    parameters = {"refit": {}, "gc": {}, "experiment": relative_paths}
    deployments = {kind: serve.wait_for_deployment(kind, "forms") for kind in parameters}

    run_ids = [
        serve.start_run(deployments[kind], parameters=parameters[kind]) for kind in parameters
    ]

    assert [serve.wait_for_final_state(flow_run_id)["name"] for flow_run_id in run_ids] == [
        "Completed"
    ] * 3
    modes = sorted(run["mode"] for run in serve.dccc.run_json("runs", "--corpus", "forms"))
    assert modes == ["experiment", "fit", "fit"]
    assert "artifacts freed" in serve.get_flow_run(run_ids[1])["name"]
    assert (serve.directory / "tables" / "table2.csv").exists()
    for deployment in deployments.values():
        assert deployment["schedules"] == []
        fields = deployment["parameter_openapi_schema"]["properties"].values()
        assert all(field["description"] for field in fields)


def test_process_worker_runs_prefect_yaml_deployments(active_serve, serve, dccc, tmp_path):
    from flows.upkeep.flow import collect_garbage

    source = write_jsonl(tmp_path / "in" / "first.jsonl", make_documents())
    dccc.run(source.parent, "--k", 3)
    write_jsonl(tmp_path / "in" / "second.jsonl", make_documents(each=1, prefix="new"))
    serve.post("/work_pools/", {"name": "dccc", "type": "process"})

    serve.run_prefect_command(
        "deploy", "--all", "--prefect-file", ROOT / "deployments" / "prefect.yaml"
    )

    pool_deployments = serve.post(
        "/deployments/filter", {"work_pools": {"name": {"any_": ["dccc"]}}}
    )
    by_name = {deployment["name"]: deployment for deployment in pool_deployments}
    assert set(by_name) == {"update", "refit", "experiment", "gc"}
    for kind, deployment in by_name.items():
        assert deployment["flow_id"] == serve.wait_for_deployment(kind, "default")["flow_id"]
    [automation] = serve.list_automations(by_name["update"])
    assert automation["trigger"]["expect"] == ["dccc.documents.arrived"]
    assert automation["actions"][0]["schedule_after"] >= automation["trigger"]["within"] > 0

    update = serve.start_run(by_name["update"], parameters={"settle_seconds": 0})
    serve.run_prefect_command(
        "worker", "start", "--pool", "dccc", "--run-once", DCCC_STORE=dccc.store
    )

    assert serve.wait_for_final_state(update)["name"] == "Completed"
    assert len(dccc.get_topic_by_id()) == 93
    failed_run = serve.run_in_process(collect_garbage, by_name["gc"], store="relative.db")
    assert "absolute path" in failed_run["state"]["message"]


def test_form_password_is_removed_from_run_parameters(active_serve, serve, postgres_url):
    from flows.pipeline import cluster_documents

    url = make_url(postgres_url)
    url = url.set(password=url.password or "hunter-three")
    source = {"location": url.render_as_string(hide_password=False), "table": "absent"}

    run = serve.run_in_process(
        cluster_documents, serve.wait_for_deployment("refit", "default"), sources=[source]
    )

    assert "has no table 'absent'" in run["state"]["message"]
    wait_until(lambda: "Failed refit of default: postgresql" in serve.log.read_text())
    assert url.database in str(run["parameters"])
    assert f":{url.password}@" not in str(run)


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--schedule", "often"], "Invalid schedule 'often'"),
        (["--gc-schedule", "61 * * * *"], "Invalid schedule"),
        (["--refit-schedule", "0m"], "at least 10s"),
        (["--timezone", "Mars/Olympus"], "unknown time zone 'Mars/Olympus'"),
        (["--k", "0"], "0"),
        (["--text", "body"], "Name the source too"),
    ],
)
def test_invalid_options_are_rejected_before_startup(dccc, tmp_path, arguments, expected_message):
    assert expected_message in dccc.run_expecting_error("serve", *arguments)
    assert not (tmp_path / "store").exists()


def test_second_serve_of_store_is_rejected(serve):
    assert "Another `dccc serve`" in serve.dccc.run_expecting_error("serve", "--port", 0)


def test_port_in_use_is_rejected(serve, dccc, tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    port = serve.api.base_url.port
    assert f"Cannot bind 127.0.0.1:{port}" in dccc.run_expecting_error("serve", "--port", port)


def test_expired_runs_are_deleted_with_logs_and_artifacts(active_serve):
    from flows.orchestration.connection import connect_to_server
    from flows.orchestration.flow_runs import delete_expired_runs
    from flows.prefect_defaults import prefect

    serve, now = active_serve, datetime.now(UTC)
    serve.add_corpus("aged")
    deployment = serve.wait_for_deployment("gc", "aged")
    expired, with_topics = (serve.add_finished_run(deployment, days) for days in (365, 100))
    recent = serve.add_finished_run(deployment, 29)
    other_deployment = serve.add_finished_run(serve.wait_for_deployment("refit", "aged"), 365)
    for run_id in expired, with_topics:
        serve.post("/artifacts/", {"key": "dccc-topics", "data": "", "flow_run_id": run_id})
    log = {"name": "test", "level": 20, "message": "old", "timestamp": now.isoformat()}
    serve.post("/logs/", [log | {"flow_run_id": expired}])

    with connect_to_server(serve.api_url), prefect.get_client(sync_client=True) as client:
        assert delete_expired_runs(client, deployment["id"], now - timedelta(days=30), 20) == 1

    assert {run["id"] for run in serve.list_flow_runs(deployment)} == {with_topics, recent}
    assert serve.get_flow_run(other_deployment)["id"] == other_deployment
    in_expired = {"flow_run_id": {"any_": [expired]}}
    assert serve.post("/artifacts/filter", {"artifacts": in_expired}) == []
    wait_until(lambda: serve.post("/logs/filter", {"logs": in_expired}) == [])
