"""Erasing a corpus's content from Prefect: artifacts, logs, state messages and file names."""

import sqlite3
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any

import httpx

from flows.engine import progress
from flows.orchestration.connection import ensure_server
from flows.orchestration.flow_runs import read_all_pages
from flows.orchestration.ownership import FLOW_NAMES, FlowRunRecord, Owner
from flows.orchestration.sqlite_erasure import erase_in_sqlite_file
from flows.orchestration.ui_artifacts import KEY_PREFIX, SKIPS_KEY, format_heading
from flows.prefect_defaults import prefect
from storage.corpus import find_corpus
from storage.database import Database
from storage.maintenance.vacuum import vacuum_sqlite_file
from storage.runs import Run, list_runs

# A flow posts its artifacts after the run finishes, and a server saves events every five seconds.
FLUSH_DELAY_SECONDS = 8.0


def erase_prefect_records(
    corpus_name: str, last_run: Run, document_ids: Collection[str], database: Database
) -> list[str]:
    """Erase the corpus's content, and return a sentence for each part that failed.

    `last_run` is the corpus's latest run under Prefect, and `database` is its store.
    """
    if (delay := (last_run.finished_at or 0) + FLUSH_DELAY_SECONDS - time.time()) > 0:
        progress.report_wait("Waiting for Prefect to save its records of the last run")
        time.sleep(min(delay, FLUSH_DELAY_SECONDS))
    corpus = find_corpus(database, corpus_name)
    with database.read() as connection:
        owner = Owner(database.name, corpus_name, list_runs(connection, corpus))
    file_names = [document_id for document_id in document_ids if Path(document_id).suffix]
    failures, is_recorded_locally = [], False
    path = _get_sqlite_path()
    if path and path.is_file():
        try:
            is_recorded_locally = str(last_run.prefect_run_id) in erase_in_sqlite_file(
                path, owner, file_names
            )
        except sqlite3.DatabaseError as error:
            failures.append(
                f"Cannot erase the records in {path}, whose schema may have changed in Prefect "
                f"{prefect.__version__}: {error}. Stop its server and delete that file."
            )
        if not vacuum_sqlite_file(path):
            failures.append(f"An open read transaction keeps erased text in {path}-wal.")
    has_other_server = prefect.settings.get_current_settings().api.url or not path
    if has_other_server and not is_recorded_locally:
        try:
            with ensure_server(), prefect.get_client(sync_client=True) as client:
                _erase_through_api(client, owner, file_names)
        except (httpx.HTTPError, ConnectionError) as error:
            failures.append(f"The Prefect server still has topic terms ({type(error).__name__}).")
    return failures


def _get_sqlite_path() -> Path | None:
    """Return the file of Prefect's database, or None if that is PostgreSQL."""
    setting: Any = prefect.settings.get_current_settings().server.database.connection_url
    scheme, _, location = setting.get_secret_value().partition(":///")
    return Path(location.partition("?")[0]) if scheme.startswith("sqlite") else None


def _erase_through_api(client: Any, owner: Owner, file_names: Collection[str]) -> None:
    from prefect.client.schemas import filters, sorting

    flow_runs = read_all_pages(
        client.read_flow_runs,
        flow_filter=filters.FlowFilter.model_validate({"name": {"any_": FLOW_NAMES}}),
        sort=sorting.FlowRunSort.ID_DESC,
    )
    flow_runs.sort(key=lambda run: run.created, reverse=True)
    records = [
        FlowRunRecord(str(run.id), run.name, run.parameters, run.labels) for run in flow_runs
    ]
    own_ids, known_ids = owner.select_flow_run_ids(records), {record.id for record in records}
    artifacts = read_all_pages(
        client.read_artifacts,
        artifact_filter=filters.ArtifactFilter.model_validate({"key": {"like_": KEY_PREFIX}}),
        sort=sorting.ArtifactSort.ID_DESC,
    )
    # The API cannot edit logs or state messages, so flow runs that may quote an id are deleted.
    ids_with_skips = {artifact.flow_run_id for artifact in artifacts if artifact.key == SKIPS_KEY}
    for run in flow_runs:
        if str(run.id) in own_ids and run.state and run.state.is_final():
            names_file = any(name in str(run.parameters) for name in file_names)
            if run.state.message or run.id in ids_with_skips or names_file:
                client.delete_flow_run(run.id)
    # Oldest first: deleting the latest artifact copies its predecessor into a new event.
    for artifact in sorted(artifacts, key=lambda artifact: artifact.created):
        flow_run_id = str(artifact.flow_run_id)
        has_heading = (artifact.description or "").startswith(format_heading(owner.corpus_name))
        if flow_run_id in own_ids or (has_heading and flow_run_id not in known_ids):
            client.delete_artifact(artifact.id)
