"""`dccc forget` erases a corpus's content from Prefect, and no other corpus's."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.conftest import CommandLine
from tests.serve.conftest import build_environment
from tests.synthetic_documents import make_documents, write_jsonl
from tests.upkeep.traces import IDS, MARKER, SECRETS, find_files_containing


def execute_sql(path, statement, *values):
    with closing(sqlite3.connect(path, timeout=60)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def count_artifacts(path, flow_run_id):
    return len(execute_sql(path, "SELECT 1 FROM artifact WHERE flow_run_id = ?", flow_run_id))


def run_flow(store, corpus_name):
    """Fit a small corpus under Prefect, and return the flow run's id."""
    from flows.pipeline import cluster_documents

    source = write_jsonl(Path("plain.jsonl"), make_documents(each=5))
    state = cluster_documents(source, store, corpus_name, k=3, return_state=True)
    return str(state.state_details.flow_run_id)


def forget_with_database(dccc, serve, database_path, corpus_name, code=0):
    """Run `dccc forget` with `database_path` as Prefect's local database."""
    from flows.prefect_defaults import prefect

    settings = {
        prefect.settings.PREFECT_API_URL: serve.api_url,
        prefect.settings.PREFECT_API_DATABASE_CONNECTION_URL: f"sqlite:///{database_path}",
    }
    with prefect.settings.temporary_settings(settings):
        return dccc("forget", "billing-0", "--yes", "--corpus", corpus_name, code=code)


def copy_database(serve, path):
    execute_sql(serve.home / "prefect.db", "VACUUM INTO ?", str(path))
    return path


@pytest.fixture(autouse=True)
def _skip_flush_delay(monkeypatch):
    monkeypatch.setattr("flows.orchestration.erasure.FLUSH_DELAY_SECONDS", 0)


def test_api_erasure_spares_namesake_and_other_corpora(active_serve, dccc, tmp_path):
    own_id = run_flow(dccc.store, "remote")
    other_ids = [run_flow(str(tmp_path / "other.db"), "remote"), run_flow(dccc.store, "bystander")]

    forget_with_database(dccc, active_serve, tmp_path / "absent.db", "remote")

    path = active_serve.home / "prefect.db"
    assert [count_artifacts(path, run_id) for run_id in (own_id, *other_ids)] == [0, 3, 3]


def test_file_erasure_attributes_runs_of_moved_stores_and_earlier_releases(active_serve, tmp_path):
    original = CommandLine(str(tmp_path / "original" / "dccc.db"))
    own_id = run_flow(original.store, "namesake")
    other_id = run_flow(str(tmp_path / "other.db"), "namesake")
    (tmp_path / "original").rename(tmp_path / "moved")
    # Earlier releases set no label, and no `store` parameter for PostgreSQL or DCCC_STORE.
    unlabelled = "UPDATE flow_run SET labels = NULL"
    without_store = f"{unlabelled}, parameters = '{json.dumps({'corpus': 'namesake'})}'"
    for index, statement in enumerate(["SELECT 1", unlabelled, without_store]):
        path = copy_database(active_serve, tmp_path / f"prefect-{index}.db")
        execute_sql(path, statement)

        forget_with_database(
            CommandLine(str(tmp_path / "moved" / "dccc.db")), active_serve, path, "namesake"
        )

        assert [count_artifacts(path, run_id) for run_id in (own_id, other_id)] == [0, 3]


def test_run_that_gc_removed_from_store_is_erased(active_serve, dccc, tmp_path):
    from flows.pipeline import cluster_documents

    first_id = run_flow(dccc.store, "collected")
    cluster_documents(store=dccc.store, corpus="collected", k=2)
    dccc.execute_sql("UPDATE runs SET prefect_run_id = NULL WHERE id = 1")
    path = copy_database(active_serve, tmp_path / "prefect.db")
    execute_sql(path, "UPDATE flow_run SET labels = NULL")

    forget_with_database(dccc, active_serve, path, "collected")

    assert count_artifacts(path, first_id) == 0


def test_changed_prefect_schema_fails_loudly(active_serve, dccc, tmp_path):
    run_flow(dccc.store, "changed")
    changes = {
        "no such table: events": "ALTER TABLE events RENAME TO event_log",
        "table archive still has a copy": "CREATE TABLE archive AS SELECT * FROM artifact",
    }
    paths = [copy_database(active_serve, tmp_path / f"prefect-{index}.db") for index in range(2)]
    for path, (expected_message, statement) in zip(paths, changes.items(), strict=True):
        execute_sql(path, statement)

        result = forget_with_database(dccc, active_serve, path, "changed", code=1)

        assert expected_message in result.stderr


def test_marker_is_erased_from_files_of_running_server(active_serve, dccc):
    from flows.pipeline import cluster_documents

    write_jsonl(Path("marked.jsonl"), make_documents(each=5) + SECRETS)
    Path(f"{MARKER}.txt").write_text(SECRETS[0]["text"])
    sources = [Path(name).absolute() for name in ("marked.jsonl", f"{MARKER}.txt")]
    # The error of this run reaches logs, state messages and events.
    invalid_source = {"location": str(Path("marked.*").absolute()), "text": ["absent"]}
    Path(f"marked.{MARKER}.csv").write_text("id,text\n1,words\n")
    assert cluster_documents([invalid_source], dccc.store, "marked", return_state=True).is_failed()
    cluster_documents(sources, dccc.store, "marked", k=3)
    assert find_files_containing(MARKER, active_serve.home)

    arguments = "forget", *IDS, f"{MARKER}.txt", "--yes", "--corpus", "marked"
    process = dccc.spawn(*arguments, env=build_environment(active_serve.home))
    errors = process.communicate()[1]

    assert process.returncode == 0, errors
    active_serve.flush_events()
    assert find_files_containing(MARKER, active_serve.home) == set()
