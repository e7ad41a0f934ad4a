"""Erasing a corpus's content from the SQLite file of a local Prefect server.

Events hold copies of artifacts and state messages, and Prefect's API cannot delete events. So the
file is edited directly, whether or not a server is running. The tables are private to Prefect: a
missing table or column, or a copy in an unexpected table, raises sqlite3.DatabaseError.
"""

import json
import re
import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from flows.orchestration.ownership import FLOW_NAMES, FlowRunRecord, Owner
from flows.orchestration.ui_artifacts import format_heading
from storage.database import BUSY_SECONDS

UUID_PATTERN = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
SELECT_FLOW_RUNS = """
    SELECT flow_run.id, flow_run.name, parameters, flow_run.labels
    FROM flow_run JOIN flow ON flow.id = flow_id
    WHERE flow.name IN (SELECT value FROM json_each(?)) ORDER BY flow_run.created DESC"""
# Artifacts and their events outlive a deleted flow run; only the heading identifies them.
INSERT_ORPHANS = """
    INSERT OR IGNORE INTO own_runs SELECT flow_run_id FROM (
        SELECT flow_run_id, description FROM artifact
        UNION SELECT json_extract(payload, '$.flow_run_id'), json_extract(payload, '$.description')
        FROM events WHERE event LIKE 'prefect.artifact%')
    WHERE instr(description, ?) = 1 AND flow_run_id NOT IN (SELECT id FROM flow_run)"""
ERASE_STATEMENTS = (
    """CREATE TEMP TABLE own_events AS
    SELECT event_id FROM event_resources
    WHERE resource_id IN (SELECT 'prefect.flow-run.' || id FROM own_runs)
    UNION SELECT id FROM events WHERE json_extract(payload, '$.flow_run_id') IN own_runs""",
    # An automation keeps copies of the event that triggered it.
    """INSERT INTO own_events SELECT events.id FROM events, json_tree(payload) AS node
    WHERE event LIKE 'prefect.automation.%'
    AND node.key = 'flow_run_id' AND node.atom IN own_runs""",
    """UPDATE automation_bucket SET last_event = NULL
    WHERE json_extract(last_event, '$.payload.flow_run_id') IN own_runs""",
    "DELETE FROM event_resources WHERE event_id IN own_events",
    "DELETE FROM events WHERE id IN own_events",
    "DELETE FROM artifact WHERE flow_run_id IN own_runs",
    "DELETE FROM artifact_collection WHERE flow_run_id IN own_runs",
    "DELETE FROM log WHERE flow_run_id IN own_runs",
    "UPDATE flow_run_state SET message = NULL WHERE flow_run_id IN own_runs",
    """UPDATE task_run_state SET message = NULL
    WHERE task_run_id IN (SELECT id FROM task_run WHERE flow_run_id IN own_runs)""",
)
# A file that was named as a source is in its flow run's parameters.
REPLACE_FILE_NAME = """
    UPDATE flow_run SET parameters = replace(parameters, ?1, '/forgotten"')
    WHERE id IN own_runs AND end_time IS NOT NULL AND instr(parameters, ?1)"""


def erase_in_sqlite_file(path: Path, owner: Owner, file_names: Collection[str]) -> set[str]:
    """Erase the content of `owner`'s flow runs, and return the ids of all dccc flow runs."""
    heading = format_heading(owner.corpus_name)
    with closing(sqlite3.connect(path, timeout=BUSY_SECONDS)) as connection:
        if not _list_tables(connection):  # no server has migrated the file
            return set()
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            rows = connection.execute(SELECT_FLOW_RUNS, [json.dumps(FLOW_NAMES)])
            records = [
                FlowRunRecord(id_, name, json.loads(parameters), json.loads(labels or "{}") or {})
                for id_, name, parameters, labels in rows
            ]
            connection.execute("CREATE TEMP TABLE own_runs (id TEXT PRIMARY KEY)")
            connection.executemany(
                "INSERT INTO own_runs VALUES (?)", zip(owner.select_flow_run_ids(records))
            )
            connection.execute(INSERT_ORPHANS, [heading])
            for statement in ERASE_STATEMENTS:
                connection.execute(statement)
            connection.executemany(
                REPLACE_FILE_NAME, [[json.dumps(f"/{name}")[1:]] for name in file_names]
            )
        _check_no_copies(connection, heading)
    return {record.id for record in records}


def _list_tables(connection: sqlite3.Connection) -> list[str]:
    rows = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
    return [name for (name,) in rows]


def _check_no_copies(connection: sqlite3.Connection, heading: str) -> None:
    """Raise if any row still has an artifact's `heading` and the id of an erased flow run."""
    own_ids = {id_ for (id_,) in connection.execute("SELECT id FROM own_runs")}
    spellings = heading, json.dumps(heading)[1:-1]
    for table in _list_tables(connection):
        for row in connection.execute(f'SELECT * FROM "{table}"'):
            text = " ".join(value for value in row if isinstance(value, str))
            has_heading = any(spelling in text for spelling in spellings)
            if has_heading and not own_ids.isdisjoint(UUID_PATTERN.findall(text)):
                raise sqlite3.DatabaseError(f"table {table} still has a copy of an artifact")
