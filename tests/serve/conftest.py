"""One real `dccc serve`, shared by these tests, with a Prefect home and a port of its own."""

import hashlib
import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import psutil
import pytest

from tests.conftest import ROOT, CommandLine
from tests.synthetic_documents import make_documents, write_jsonl

TIMEOUT_SECONDS = 300
# The disposition that a shell script gives its background commands.
IGNORE_SIGINT = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"
# Long enough that a stall on a slow machine is never taken for the end of a write.
SETTLE_SECONDS = 3600
STANDALONE_FILES = {
    "test_definitions.py",
    "test_home.py",
    "test_retries.py",
    "test_temporary_servers.py",
    "test_watcher.py",
}


def pytest_pycollect_makemodule(module_path, parent):
    """Group the other files for `--dist loadfile`, so that only one worker starts a server."""
    if hasattr(parent.config, "workerinput") and module_path.name not in STANDALONE_FILES:
        name = f"{parent.nodeid}::{module_path.name}"
        return pytest.Module.from_parent(parent, path=module_path, nodeid=name)
    return None


def wait_until(condition):
    """Return the first truthy result of `condition`. The timeout only prevents a hang."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out after {TIMEOUT_SECONDS} s"
        time.sleep(0.2)
    return result


def backdate_file(path):
    """Make `path` older than SETTLE_SECONDS, so that the shared server reads it."""
    os.utime(path, (time.time() - 2 * SETTLE_SECONDS,) * 2)
    return path


def build_environment(home, **variables):
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")
    }
    return (
        inherited
        | {"PREFECT_HOME": str(home), "PYTHONPATH": str(ROOT), "DCCC_STORE": ""}
        | variables
    )


def have_exited(processes):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    return not any(map(is_alive, processes))


class ServeProcess:
    def __init__(self, directory, home, *arguments, **variables):
        self.variables = variables
        self.directory, self.home, self.arguments = directory, home, arguments
        self.dccc = CommandLine(str(directory / "inbox" / "dccc.db"))
        self.log = directory / "serve.log"
        self.process = None

    def start(self):
        # Registering Prefect's block types takes seconds, and nothing here uses one.
        home = os.path.relpath(self.home, self.directory)  # its runs start in another directory
        env = build_environment(home, PREFECT_SERVER_REGISTER_BLOCKS_ON_START="false")
        env |= {"PYTHONSAFEPATH": "1", **self.variables}  # like the installed command
        arguments = "serve", "--port", 0, "--json", *self.arguments
        with self.log.open("a") as log:
            self.process = self.dccc.spawn(
                *arguments,
                before=IGNORE_SIGINT,
                env=env,
                stderr=log,
                cwd=self.directory,
                start_new_session=True,
            )
        lines = []
        while not lines or lines[-1].strip() != "}":
            lines.append(self.process.stdout.readline())
            assert lines[-1], self.log.read_text()
        self.addresses = json.loads("".join(lines))
        self.api_url = self.addresses["api"]
        self.secret = Path(self.addresses["secret_file"]).read_text()
        self.api = httpx.Client(
            base_url=self.api_url,
            auth=tuple(self.secret.split(":")),
            timeout=TIMEOUT_SECONDS,
            trust_env=False,
        )
        return self

    @property
    def is_running(self):
        return self.process is not None and self.process.poll() is None

    def stop(self):
        if self.is_running:
            self.process.terminate()
            self.process.communicate()

    def wait_until(self, condition):
        """Like the function `wait_until`, but fail with the log if the process has exited."""

        def check_condition():
            assert self.is_running, self.log.read_text()
            return condition()

        return wait_until(check_condition)

    @contextmanager
    def suspend_process(self):
        """Stop it from starting runs. Its Prefect server is another process, and continues."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def post(self, path, body=None):
        # 503 asks for a retry: Prefect's SQLite file stayed busy.
        while (
            response := self.api.post(path, json={} if body is None else body)
        ).status_code == 503:
            time.sleep(0.1)
        return response.json() if response.raise_for_status().content else None

    def add_corpus(self, name):
        """Create corpus `name` with `dccc run`, and return its source directory."""
        directory = self.directory / re.sub(r"\W", "_", name)
        backdate_file(write_jsonl(directory / "first.jsonl", make_documents()))
        self.dccc.run(directory, "--corpus", name, "--k", 3)
        self.wait_for_deployment("gc", name)
        return directory

    def wait_for_deployment(self, kind, corpus):
        suffix = hashlib.sha256(f"{self.dccc.store}\0{corpus}".encode()).hexdigest()[:6]
        body = {"deployments": {"name": {"like_": f"{kind}-%-{suffix}"}}}
        return self.wait_until(lambda: self.post("/deployments/filter", body))[0]

    def list_automations(self, deployment):
        return self.api.get(f"/automations/related-to/prefect.deployment.{deployment['id']}").json()

    def start_run(self, deployment, **body):
        return self.post(f"/deployments/{deployment['id']}/create_flow_run", body)["id"]

    def add_finished_run(self, deployment, age_days):
        timestamp = (datetime.now(UTC) - timedelta(days=age_days)).isoformat()
        state = {"type": "SCHEDULED", "state_details": {"scheduled_time": timestamp}}
        with self.suspend_process():
            flow_run_id = self.start_run(deployment, state=state)
            body = {"state": {"type": "COMPLETED"}, "force": True}
            self.post(f"/flow_runs/{flow_run_id}/set_state", body)
        return flow_run_id

    def dump_database(self):
        with closing(sqlite3.connect(self.home / "prefect.db")) as connection:
            return "\n".join(connection.iterdump())

    def flush_events(self):
        """Wait until the server has saved all events that it has received."""
        event_id = str(uuid.uuid4())
        event = {"event": "flush", "resource": {"prefect.resource.id": "flush"}, "id": event_id}
        self.post("/events", [event | {"occurred": datetime.now(UTC).isoformat()}])
        body = {"filter": {"id": {"id": [event_id]}}}
        self.wait_until(lambda: self.post("/events/filter", body)["events"])

    def run_in_process(self, flow, deployment, **parameters):
        """Run `flow` as a worker would, without the cost of starting a process."""
        from prefect.client.schemas.objects import FlowRun
        from prefect.flow_engine import run_flow

        from flows.orchestration.connection import connect_to_server

        flow_run_id = self.start_run(deployment, parameters=parameters, state={"type": "PENDING"})
        with connect_to_server(self.api_url):
            run_flow(
                flow, FlowRun.model_validate(self.get_flow_run(flow_run_id)), return_type="state"
            )
        return self.get_flow_run(flow_run_id)

    def get_flow_run(self, flow_run_id):
        return self.api.get(f"/flow_runs/{flow_run_id}").json()

    def wait_for_final_state(self, flow_run_id):
        final_states = "COMPLETED", "FAILED", "CRASHED", "CANCELLED"
        self.wait_until(lambda: self.get_flow_run(flow_run_id)["state_type"] in final_states)
        return self.get_flow_run(flow_run_id)["state"]

    def list_flow_runs(self, deployment):
        """Return the deployment's flow runs, except those that its schedule created."""
        runs = self.post("/flow_runs/filter", {"deployments": {"id": {"any_": [deployment["id"]]}}})
        return [run for run in runs if not run["auto_scheduled"]]

    def list_run_records(self, kind, flow_run_id):
        return self.post(f"/{kind}/filter", {"flow_runs": {"id": {"any_": [flow_run_id]}}})

    def wait_for_task_runs(self, flow_run_id, last_task="publish"):
        def list_finished_tasks():
            runs = self.list_run_records("task_runs", flow_run_id)
            finished_names = [
                run["name"] for run in runs if run["state_type"] in ("COMPLETED", "FAILED")
            ]
            return (
                runs if last_task in finished_names and len(finished_names) == len(runs) else None
            )

        return self.wait_until(list_finished_tasks)

    def wait_for_corpus_size(self, corpus, size):
        """Wait until `corpus` has `size` published assignments."""
        query = f"SELECT count(*) FROM current_assignments WHERE corpus = '{corpus}'"
        self.wait_until(lambda: self.dccc.execute_sql(query) == [(size,)])

    def run_prefect_command(self, *arguments, **variables):
        """Run Prefect's command line against this server."""
        env = build_environment(
            self.home,
            PREFECT_API_URL=self.api_url,
            PREFECT_API_AUTH_STRING=self.secret,
            DO_NOT_TRACK="1",
            **variables,
        )
        command = [sys.executable, "-m", "prefect", "--no-prompt", *map(str, arguments)]
        process = subprocess.run(
            command, env=env, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
        )
        assert process.returncode == 0, process.stdout + process.stderr


@pytest.fixture
def browser_page():
    playwright = pytest.importorskip("playwright.sync_api")
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    with playwright.sync_playwright() as driver:
        try:
            browser = driver.chromium.launch(executable_path=executable, args=["--no-sandbox"])
        except playwright.Error:
            pytest.skip("Chromium is not installed")
        page = browser.new_page()
        page.set_default_timeout(TIMEOUT_SECONDS * 500)
        yield page
        browser.close()


@pytest.fixture(scope="session")
def shared_serve(tmp_path_factory):
    directory = tmp_path_factory.mktemp("serve")
    (directory / "storage.py").write_text("raise ImportError('a module of the user, not of dccc')")
    # A schedule that never fires during a test, so that every run has a known cause.
    schedule = "--schedule", "0 3 29 2 *", "--timezone", "Europe/Berlin"
    options = "--k", 3, "--settle", SETTLE_SECONDS, *schedule
    process = ServeProcess(directory, directory / "prefect", "inbox", "later", *options)
    yield process
    process.stop()


@pytest.fixture
def serve(shared_serve):
    """The shared process. Its store is in the source `inbox`; the source `later` is missing."""
    return shared_serve if shared_serve.is_running else shared_serve.start()


@pytest.fixture
def active_serve(serve, monkeypatch):
    """Flows that are called in this process report to the shared server."""
    monkeypatch.setenv("PREFECT_HOME", str(serve.home))
    return serve
