"""Runs without a running `dccc serve`."""

import os
import socket
import sqlite3
from contextlib import closing

import httpx
import psutil

from flows.orchestration.server.launcher import Server
from tests.serve.conftest import build_environment, have_exited, wait_until
from tests.synthetic_documents import make_documents, write_jsonl


def test_concurrent_runs_in_new_home_are_recorded_and_leave_no_process(dccc, tmp_path):
    source = write_jsonl(tmp_path / "tickets.jsonl", make_documents())
    with socket.socket() as closed_socket:
        # A proxy that refuses everything, as on a machine with no network.
        closed_socket.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed_socket.getsockname()[1]}"
        proxies = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "", "NO_PROXY": ""}
        env = build_environment(tmp_path / "prefect", **proxies)
        runs = [dccc.spawn("run", source, "--k", 3, "--corpus", name, env=env) for name in "ab"]
        servers = [wait_until(psutil.Process(run.pid).children)[0] for run in runs]
        errors = [run.communicate()[1] for run in runs]

    assert [run.returncode for run in runs] == [0, 0], errors
    for error in errors:
        [line] = error.splitlines()
        assert line.startswith("Waiting for a temporary Prefect server")
    assert have_exited(servers)
    with sqlite3.connect(tmp_path / "prefect" / "prefect.db") as connection:
        published = connection.execute("SELECT state_name FROM task_run WHERE name = 'publish'")
        assert published.fetchall() == [("Completed",)] * 2


def test_unreachable_configured_server_is_reported(dccc, tmp_path):
    source = write_jsonl(tmp_path / "tickets.jsonl", make_documents())
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed_socket.getsockname()[1]}/api"
        run = dccc.spawn(
            "run", source, env=build_environment(tmp_path / "home", PREFECT_API_URL=url)
        )
        [line] = run.communicate()[1].splitlines()

    assert run.returncode == 1
    assert url in line and "does not answer" in line


def test_temporary_server_requires_secret_and_newer_database_is_reported(
    dccc, tmp_path, monkeypatch
):
    home = tmp_path / "prefect"
    monkeypatch.setattr(os, "environ", build_environment(home))
    with closing(Server("temporary", [0])) as server:
        server.wait_until_ready()
        with httpx.Client(base_url=server.api_url, trust_env=False, timeout=60) as client:
            auth = tuple((home / "dccc-secret").read_text().split(":"))
            assert client.post("/flows/filter").status_code == 401
            assert client.post("/flows/filter", auth=auth).status_code == 200
    with closing(sqlite3.connect(home / "prefect.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = 'ffffffffffff'")

    run = dccc.spawn("run", write_jsonl(tmp_path / "tickets.jsonl", make_documents()))
    message = run.communicate()[1].splitlines()[-1]

    assert run.returncode == 1
    assert "newer Prefect" in message and "PREFECT_HOME" in message and str(home) in message
