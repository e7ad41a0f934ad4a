"""A run as a Prefect flow, on a real server."""

import sqlite3
import threading

import pytest
from sqlalchemy import make_url

from dccc_core.errors import InputError
from tests.serve.conftest import TIMEOUT_SECONDS, build_environment
from tests.synthetic_documents import group_by_topic, make_documents, write_jsonl

STEPS = {"ingest", "preprocess", "vectorize", "cdim-rr", "cdim-mdi", "consensus", "dtwc-train"}
STEPS |= {"dtwc-predict", "evaluate", "publish"}


@pytest.fixture
def source(tmp_path):
    return write_jsonl(tmp_path / "tickets.jsonl", make_documents())


@pytest.fixture
def cluster_documents(active_serve):
    from flows.pipeline import cluster_documents

    return cluster_documents


def get_flow_run_id(dccc, run):
    return dccc.execute_sql(f"SELECT prefect_run_id FROM runs WHERE id = {run}")[0][0]


def test_run_finds_server_and_secret_and_matches_direct_run(serve, dccc, source):
    stdout, stderr = dccc.spawn(
        "run", source, "--k", 3, "--metadata", "label", env=build_environment(serve.home)
    ).communicate()
    dccc.run(source, "--k", 3, "--corpus", "direct")

    assert stderr == ""
    assert stdout.startswith("Run 1 fitted")
    assert group_by_topic(dccc.get_topic_by_id()) == group_by_topic(
        dccc.get_topic_by_id("--corpus", "direct")
    )
    flow_run_id = get_flow_run_id(dccc, 1)
    assert serve.get_flow_run(flow_run_id)["name"] == "default, run 1: fit, 90 new"
    tasks = {task["name"]: task for task in serve.wait_for_task_runs(flow_run_id)}
    assert set(tasks) >= STEPS
    upstream = {link["id"] for link in tasks["consensus"]["task_inputs"]["partitions"]}
    assert upstream >= {tasks["cdim-rr"]["id"], tasks["cdim-mdi"]["id"]}
    keys = {artifact["key"] for artifact in serve.list_run_records("artifacts", flow_run_id)}
    assert keys == {"dccc-topics", "dccc-metrics", "dccc-lineage", "dccc-breakdown"}


def test_flow_accepts_path_and_marks_reused_steps_cached(cluster_documents, serve, dccc, source):
    dccc.run(source, "--k", 3)

    result = cluster_documents(source, dccc.store, k=2)

    assert (result["mode"], result["k"]) == ("fit", 2)
    tasks = serve.wait_for_task_runs(get_flow_run_id(dccc, result["run"]))
    states = {task["name"]: task["state_name"] for task in tasks}
    assert [states["preprocess"], states["cdim-rr"]] == ["Cached", "Completed"]


def test_gc_flow_frees_old_runs(active_serve, dccc, source):
    from flows.upkeep.flow import collect_garbage

    dccc.run(source, "--k", 3)
    dccc.run("--k", 2)

    assert collect_garbage(dccc.store, keep=1)["freed_runs"] == [1]


def test_members_run_concurrently(cluster_documents, dccc, source, monkeypatch):
    from flows.steps import members

    barrier, run_member = threading.Barrier(2), members.run_member

    def wait_and_run_member(*arguments):
        barrier.wait(TIMEOUT_SECONDS)
        return run_member(*arguments)

    monkeypatch.setattr(members, "run_member", wait_and_run_member)
    assert cluster_documents(source, dccc.store, k=3, method="paper")["k"] == 3


@pytest.mark.parametrize(
    ("error", "attempts", "send_content"),
    [
        (ConnectionResetError, 2, "1"),
        (ConnectionResetError, 2, "0"),
        (ValueError, 1, "0"),
        (InputError, 1, "1"),
    ],
)
def test_only_transient_errors_are_retried(
    cluster_documents, dccc, source, monkeypatch, error, attempts, send_content
):
    from flows.steps import preprocess

    monkeypatch.setenv("DCCC_PREFECT_SEND_CONTENT", send_content)
    calls, count_words = [], preprocess.count_words

    def fail_once(*arguments):
        calls.append(1)
        if len(calls) == 1:
            raise error
        return count_words(*arguments)

    monkeypatch.setattr(preprocess, "count_words", fail_once)
    state = cluster_documents(source, dccc.store, k=3, return_state=True)

    assert (len(calls), state.is_completed()) == (attempts, attempts == 2)


def test_bad_input_within_flow_exits_2_with_one_line(serve, dccc, source):
    process = dccc.spawn(
        "run", source.parent / "*.jsonl", "--text", "body", env=build_environment(serve.home)
    )
    stdout, stderr = process.communicate()

    assert (process.returncode, stdout) == (2, "")
    [line] = stderr.splitlines()
    assert line.startswith("Error: The sources hold no usable document") and "'body'" in line


def test_no_password_reaches_prefect(cluster_documents, serve, postgres_url, source, caplog):
    url = make_url(postgres_url)
    url = url.set(password=url.password or "hunter-two")
    secret = url.render_as_string(hide_password=False)

    cluster_documents.with_options(retries=0)(source, secret, k=3)
    with pytest.raises(InputError):
        cluster_documents([{"location": secret, "table": "absent"}], secret)
    with pytest.raises(InputError):
        cluster_documents("sqlite:///absent.db?token=hunter-four", secret)

    with sqlite3.connect(serve.home / "prefect.db") as connection:
        dump = "\n".join(connection.iterdump())
    assert url.database in dump
    assert f":{url.password}@" not in dump + caplog.text
    assert "hunter-four" not in dump + caplog.text
