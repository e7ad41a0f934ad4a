"""Shared fixtures: stores on both databases, and the command line."""

import gc
import json
import os
import subprocess
import sys
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis.internal.conjecture import providers
from sqlalchemy import create_engine, make_url

from flows.cli.main import dccc as command_line
from storage.migrate import open_database

ROOT = Path(__file__).resolve().parent.parent
# These run first, so that no worker is still on a slow file when the others have finished.
SLOW_DIRECTORIES = "serve", "runs", "upkeep", "storage", "report", "semantic", "ingest", "core"


def pytest_configure():
    # A full collection walks every object of every library, which is an eighth of a test's time.
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 1000)
    # Even when derandomised, Hypothesis draws from the constants of whatever has been imported.
    providers.is_local_module_file = lambda _: False


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Fail a skipped test if DCCC_TEST_NO_SKIP is set, as CI installs all that the tests need."""
    report = yield
    if report.skipped and os.environ.get("DCCC_TEST_NO_SKIP") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"Skipped on CI: {report.longrepr[-1]}"
    return report


def pytest_collection_finish():
    # Excludes the libraries' objects from the garbage collections at pytest's exit.
    gc.freeze()


def pytest_collection_modifyitems(items):
    ranks = {directory: rank for rank, directory in enumerate(SLOW_DIRECTORIES)}
    items.sort(key=lambda item: ranks.get(item.path.parent.name, len(ranks)))


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DCCC_STORE", "")


@contextmanager
def _create_postgres_database():
    server = os.environ.get("DCCC_TEST_POSTGRES")
    if not server:
        pytest.skip("DCCC_TEST_POSTGRES is not set")
    url = make_url(server).set(drivername="postgresql+psycopg")
    name = f"dccc_test_{uuid.uuid4().hex}"
    engine = create_engine(url, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        yield url.set(database=name).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()


@pytest.fixture
def postgres_url():
    """An empty PostgreSQL database."""
    with _create_postgres_database() as url:
        yield url


@pytest.fixture
def store(request, tmp_path):
    """A SQLite file, or each kind of store in turn for a test marked `both_stores`."""
    if getattr(request, "param", "sqlite") == "sqlite":
        return str(tmp_path / "store" / "dccc.db")
    return request.getfixturevalue("postgres_url")


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_stores"):
        metafunc.parametrize("store", ["sqlite", "postgresql"], indirect=True)


class CommandLine:
    """Runs `dccc` on one store, in this process unless it is `spawn`ed."""

    def __init__(self, store, *common_arguments):
        self.store = store
        self.common_arguments = [*common_arguments, "--store", store]

    def __call__(self, *arguments, code=0, input=None):
        argv = [*map(str, arguments), *self.common_arguments]
        result = CliRunner().invoke(command_line, argv, input=input, env={"DCCC_DEBUG": "1"})
        if code != result.exit_code and not isinstance(result.exception, SystemExit | None):
            raise result.exception
        assert result.exit_code == code, result.output
        return result

    def run_json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def run(self, *arguments):
        return self.run_json("run", "--direct", *arguments)

    def run_expecting_error(self, *arguments):
        """Run a command that must exit with 2, and return its error message."""
        return self(*arguments, code=2).stderr

    def get_topic_by_id(self, *arguments):
        return {row["id"]: row["topic_id"] for row in self.run_json("export", *arguments)}

    def spawn(self, *arguments, before="", **options):
        """Start `dccc` in a subprocess, which first executes the Python code `before`."""
        program = f"{before}\nfrom flows.cli.main import main\nmain()"
        argv = [sys.executable, "-c", program, *map(str, arguments), *self.common_arguments]
        options.setdefault("env", os.environ | {"PYTHONPATH": str(ROOT)})
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(argv, text=True, **pipes | options)

    def execute_sql(self, query):
        """Run `query`. A SELECT uses a read transaction, which never waits for a writer."""
        with closing(open_database(self.store)) as database:
            begin = database.read if query.lstrip().startswith("SELECT") else database.write
            with begin() as connection:
                result = connection.exec_driver_sql(query)
                return result.all() if result.returns_rows else []


@pytest.fixture
def dccc(store):
    return CommandLine(store)
