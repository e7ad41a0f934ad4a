"""After any exit, `dccc serve` leaves no process or lock behind."""

import os
import signal

import psutil
import pytest

from flows.orchestration.server.launcher import (
    ServerExitedError,
    get_served_api_url,
    start_persistent_server,
)
from flows.runs.lifecycle import lock_corpus
from tests.serve.conftest import TIMEOUT_SECONDS, ServeProcess, have_exited, wait_until
from tests.synthetic_documents import make_documents, write_jsonl


def list_descendants(serve):
    return psutil.Process(serve.process.pid).children(recursive=True)


def wait_for_running_run(serve, deployment):
    def list_running_ids():
        return [
            run["id"] for run in serve.list_flow_runs(deployment) if run["state_name"] == "Running"
        ]

    return wait_until(list_running_ids)[0]


def test_sigterm_stops_serve_cleanly(serve):
    children = list_descendants(serve)
    serve.stop()

    assert serve.process.returncode == 0
    assert children and have_exited(children)
    assert "Traceback" not in serve.log.read_text()


def test_serve_recovers_after_sigkill_deletes_expired_runs_and_stops_on_sigint(
    shared_serve, tmp_path
):
    shared_serve.stop()
    serve = ServeProcess(tmp_path, shared_serve.home, "--schedule", "off", "--settle", 1)
    source = write_jsonl(tmp_path / "in" / "first.jsonl", make_documents()).parent
    serve.dccc.run(source, "--k", 3)
    try:
        # While the lock is held here, a run stays Running and holds its deployment's slot.
        with lock_corpus(serve.dccc.store, "default"):
            update = serve.start().wait_for_deployment("update", "default")
            killed, children = wait_for_running_run(serve, update), list_descendants(serve)
            expired = serve.add_finished_run(update, age_days=31)
            serve.process.kill()
            wait_until(lambda: have_exited(children))
        write_jsonl(source / "meanwhile.jsonl", make_documents(each=1, prefix="new"))

        serve.start().wait_for_corpus_size("default", 93)

        assert serve.get_flow_run(killed)["state_name"] == "Crashed"
        wait_until(lambda: serve.api.get(f"/flow_runs/{expired}").status_code == 404)
        wait_until(lambda: all(run["end_time"] for run in serve.list_flow_runs(update)))
        with lock_corpus(serve.dccc.store, "default"):
            serve.start_run(update)
            wait_for_running_run(serve, update)
            children = list_descendants(serve)
            os.killpg(serve.process.pid, signal.SIGINT)
            assert serve.process.wait(TIMEOUT_SECONDS) == 0
        assert have_exited(children)
        assert "Traceback" not in serve.log.read_text()
    finally:
        serve.stop()


def test_server_exit_is_detected(tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    previous_children = set(psutil.Process().children())
    with start_persistent_server([0]) as (_, server):
        server.check_alive()
        [child] = set(psutil.Process().children()) - previous_children
        child.kill()
        child.wait()

        with pytest.raises(ServerExitedError, match="exited with status"):
            server.check_alive()
    assert get_served_api_url() is None
