"""Submitted steps on a real Dask scheduler with two worker processes, all on loopback."""

import json
import subprocess
import sys
from contextlib import ExitStack

import cloudpickle
import pytest
from sqlalchemy import make_url

from tests.serve.conftest import build_environment, wait_until
from tests.synthetic_documents import group_by_topic, make_documents, write_jsonl

# Each worker records the members that it runs. The first worker to run cdim-mdi is killed.
PRELOAD = """
import os, pathlib, signal
import flows.prefect_defaults
import dccc_core.clustering.members as members

def record_member(name, *arguments, run_member=members.run_member):
    pathlib.Path(f"{name}.{os.getpid()}.ran").touch()
    if name == "cdim-mdi" and len(list(pathlib.Path().glob("cdim-mdi.*"))) == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    return run_member(name, *arguments)

members.run_member = record_member
"""


@pytest.fixture
def store(postgres_url):
    url = make_url(postgres_url)
    return url.set(password=url.password or "hunter-two").render_as_string(hide_password=False)


@pytest.fixture
def cluster(store, tmp_path):
    """Yield the scheduler's address and the worker processes."""
    (tmp_path / "preload.py").write_text(PRELOAD)
    scheduler_file = tmp_path / "scheduler.json"
    common_options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common_options += ["--scheduler-file", str(scheduler_file)]
    with ExitStack() as stack:

        def start_process(kind, *arguments, **variables):
            process = subprocess.Popen(
                [sys.executable, "-m", f"distributed.cli.dask_{kind}", *common_options, *arguments],
                env=build_environment(tmp_path / "prefect", **variables),
                stderr=stack.enter_context((tmp_path / f"{kind}.log").open("a")),
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        start_process("scheduler", "--port", "0", "--preload", "flows.prefect_defaults")
        options = "--no-nanny", "--nthreads", "1", "--preload", "preload.py"
        workers = [start_process("worker", *options, DCCC_STORE=store) for _ in range(2)]
        wait_until(lambda: (tmp_path / "worker.log").read_text().count("Registered to") == 2)
        yield json.loads(scheduler_file.read_text())["address"], workers


def test_cluster_matches_local_partition_after_worker_is_killed(
    active_serve, cluster, dccc, tmp_path, monkeypatch
):
    from distributed import Client

    from flows.pipeline import cluster_documents

    address, workers = cluster
    monkeypatch.setenv("DCCC_DASK", address)
    messages, submit = [], Client.submit

    def record_submission(client, *arguments, **keywords):
        messages.append(cloudpickle.dumps((arguments, keywords)))
        return submit(client, *arguments, **keywords)

    monkeypatch.setattr(Client, "submit", record_submission)
    source = tmp_path / "in"
    write_jsonl(source / "first.jsonl", make_documents())

    fitted = cluster_documents(source, dccc.store, k=5)
    dccc.run(source, "--k", 5, "--corpus", "local")
    write_jsonl(source / "second.jsonl", make_documents(each=2, prefix="new"))
    assigned = cluster_documents(store=dccc.store)
    dccc.run("--corpus", "local")

    assert (fitted["mode"], assigned["mode"]) == ("fit", "assign")
    assert group_by_topic(dccc.get_topic_by_id()) == group_by_topic(
        dccc.get_topic_by_id("--corpus", "local")
    )
    assert {worker.poll() for worker in workers} == {None, -9}
    pids = {int(path.suffixes[0][1:]) for path in tmp_path.glob("cdim-mdi.*.ran")}
    assert pids == {worker.pid for worker in workers}
    for step in b"preprocess", b"vectorize_shard", b"predict_shard":
        assert any(step in message for message in messages)
    assert not any(f":{make_url(dccc.store).password}@".encode() in message for message in messages)


def test_unreachable_scheduler_is_reported(active_serve, dccc, tmp_path, monkeypatch):
    from flows.pipeline import cluster_documents

    monkeypatch.setenv("DCCC_DASK", "nonsense://127.0.0.1")
    source = write_jsonl(tmp_path / "first.jsonl", make_documents())
    with pytest.raises(ConnectionError, match="No Dask scheduler answers"):
        cluster_documents(source, dccc.store, k=3)
