"""Rewrites a database without its deleted rows, which frees their space and erases their bytes."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, func, select, text
from sqlalchemy.exc import OperationalError

from storage.database import BUSY_SECONDS, Database, get_sqlstate
from storage.errors import VacuumError
from storage.schema import metadata

# The timeout for an older transaction, which still sees the deleted rows, to end.
READER_TIMEOUT_SECONDS = 30.0

_NEXT_TRANSACTION_ID = text("SELECT xid(pg_snapshot_xmax(pg_current_snapshot()))::text")
# Every role may read these columns for all sessions, unlike `backend_type`. Autovacuum workers
# have no user, and standbys' WAL senders no database. This session counts too, for as long as an
# older write transaction is open anywhere on the server.
_HAS_OLDER_SNAPSHOT = text(
    "SELECT EXISTS (SELECT FROM ("
    " SELECT backend_xmin AS horizon FROM pg_stat_activity"
    " WHERE (datname = current_database() OR datname IS NULL) AND usesysid IS NOT NULL"
    " UNION ALL SELECT xmin FROM pg_replication_slots"
    ") AS snapshots WHERE age(horizon) > age(CAST(:transaction_id AS xid)))"
)
_LOCK_NOT_AVAILABLE = "55P03"


def measure_store_size(database: Database) -> int:
    """Return the store's size on disk in bytes."""
    if database.file:
        files = database.file, Path(f"{database.file}-wal")
        return sum(file.stat().st_size for file in files if file.exists())
    with database.read() as connection:
        sizes = select(*map(func.pg_total_relation_size, metadata.tables))
        return int(sum(connection.execute(sizes).one()))


def vacuum_database(database: Database, *, check: bool = False) -> bool:
    """Rewrite the store, and return whether the deleted rows are gone from its files.

    With `check`, raise VacuumError, which names the cause and the fix, instead of returning False.
    """
    try:
        if not (vacuum_sqlite_file(database.file) if database.file else _vacuum_tables(database)):
            raise VacuumError(
                f"A reader of {database.name} keeps deleted rows on disk: VACUUM timed out after "
                f"{READER_TIMEOUT_SECONDS:g} s waiting for an open transaction or a replica. "
                "End it and retry."
            )
    except VacuumError:
        if check:
            raise
        return False
    return True


def vacuum_sqlite_file(file: Path) -> bool:
    """Rewrite `file` and truncate its write-ahead log. Return False if a reader blocks that."""
    with closing(sqlite3.connect(file, timeout=BUSY_SECONDS, isolation_level=None)) as connection:
        connection.execute("VACUUM")
        # Short attempts: a waiting checkpoint blocks all writers, and a concurrent one fails
        # immediately whatever the timeout.
        connection.execute("PRAGMA busy_timeout = 500")
        return _wait_until(
            lambda: not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        )


def _vacuum_tables(database: Database) -> bool:
    """Rewrite the PostgreSQL tables. Return False on a timeout."""
    _check_vacuum_privilege(database)
    with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        # VACUUM FULL copies the deleted rows that an older snapshot can still see.
        parameters = {"transaction_id": connection.scalar(_NEXT_TRANSACTION_ID)}
        return _wait_until(lambda: not connection.scalar(_HAS_OLDER_SNAPSHOT, parameters)) and all(
            _wait_until(partial(_rewrite_table, database, connection, table))
            for table in metadata.tables
        )


def _check_vacuum_privilege(database: Database) -> None:
    """Raise VacuumError for tables that VACUUM would skip with only a warning."""
    with database.read() as connection:
        conditions = ["pg_has_role(relowner, 'USAGE')", "pg_has_role(datdba, 'USAGE')"]
        if (connection.dialect.server_version_info or ()) >= (17,):
            conditions.append("has_table_privilege(pg_class.oid, 'MAINTAIN')")
        query = text(
            "SELECT relname, pg_get_userbyid(relowner) AS owner, current_user AS role_name "
            "FROM pg_class JOIN pg_database ON datname = current_database() "
            "WHERE pg_class.oid = ANY(CAST(:tables AS regclass[])) "
            f"AND NOT ({' OR '.join(conditions)}) ORDER BY relname"
        )
        rows = connection.execute(query, {"tables": list(metadata.tables)}).all()
    if rows:
        is_partial = len(rows) < len(metadata.tables)
        tables = ", ".join(row.relname for row in rows) if is_partial else "of the store"
        owners = ", ".join(sorted({f"'{row.owner}'" for row in rows}))
        raise VacuumError(
            f"Deleted rows remain on disk in {database.name}: role '{rows[0].role_name}' may not "
            f"VACUUM the tables {tables}, which are owned by {owners}. Retry as the owner of all "
            "the tables, as the database's owner or as a superuser."
        )


def _rewrite_table(database: Database, autocommit: Connection, table: str) -> bool:
    """Run VACUUM FULL on `table`, and return whether it has a new file and new statistics."""
    name = f"{database.quote_name(database.schema or 'public')}.{table}"
    file_node = select(func.pg_relation_filenode(name))
    previous_node = autocommit.scalar(file_node)
    # VACUUM cannot run in a transaction, so a `lock_timeout` for it would be session state.
    autocommit.exec_driver_sql(f"VACUUM (FULL, SKIP_LOCKED) {name}")
    if autocommit.scalar(file_node) == previous_node:
        # Queue for the lock before the next attempt, which also cancels an autovacuum.
        _execute_with_lock_timeout(database, f"LOCK TABLE {name}")
        return False
    # ANALYZE replaces the sample values in the planner's statistics.
    return _execute_with_lock_timeout(database, f"ANALYZE {name}")


def _execute_with_lock_timeout(database: Database, statement: str) -> bool:
    try:
        with database.write() as connection:
            timeout_ms = round(READER_TIMEOUT_SECONDS * 1000)
            connection.exec_driver_sql(f"SET LOCAL lock_timeout = {timeout_ms}")
            connection.exec_driver_sql(statement)
    except OperationalError as error:
        if get_sqlstate(error) != _LOCK_NOT_AVAILABLE:
            raise
        return False
    return True


def _wait_until(condition: Callable[[], bool]) -> bool:
    """Poll `condition`. Return False if it is still false after READER_TIMEOUT_SECONDS."""
    deadline = time.monotonic() + READER_TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True
