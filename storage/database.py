"""Connections and transactions on SQLite and PostgreSQL.

No state outlives a PostgreSQL transaction: a pooler such as PgBouncer may run consecutive
transactions in different server sessions, and share those sessions with other clients.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from itertools import batched
from typing import Any

from sqlalchemy import URL, Connection, Engine, Table, create_engine, event
from sqlalchemy.exc import DBAPIError, OperationalError

from dccc_core.errors import InputError
from storage.location import get_public_name, get_store_file

# For callers outside this package, which import nothing from SQLAlchemy.
DatabaseError = DBAPIError
Transaction = Connection

# SQLite's busy timeout: long enough for another corpus to publish millions of documents.
BUSY_SECONDS = 600


class Database:
    """A connection pool for one store. Create it with `storage.migrate.open_database`."""

    def __init__(self, url: URL) -> None:
        self.name = get_public_name(url)
        self.file = get_store_file(url)  # None on PostgreSQL
        self.schema: str | None = None  # the PostgreSQL schema of the store's tables
        self.engine = _create_sqlite_engine(url) if self.file else _create_postgresql_engine(url)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Begin a transaction in which all queries see the same snapshot of the store."""
        with self.engine.connect() as connection:
            if self.file:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
                self._set_search_path(connection)
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Begin a transaction that commits on exit, or rolls back on an exception."""
        with self.engine.begin() as connection:
            if self.file:
                # A deferred transaction would fail instead of waiting for another writer.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                self._set_search_path(connection)
            yield connection

    def quote_name(self, name: str) -> str:
        """Quote `name` as a SQL identifier."""
        return self.engine.dialect.identifier_preparer.quote(name)

    def close(self) -> None:
        self.engine.dispose()

    def _set_search_path(self, connection: Connection) -> None:
        if self.schema:
            connection.exec_driver_sql(f"SET LOCAL search_path = {self.quote_name(self.schema)}")


def iter_batches[T](items: Iterable[T], size: int = 10_000) -> Iterator[list[T]]:
    """Split `items` into lists. The default `size` is under both databases' parameter limits."""
    return map(list, batched(items, size, strict=False))


def load_rows(
    connection: Connection, table: Table, columns: Sequence[str], rows: Iterable[tuple[Any, ...]]
) -> None:
    """Insert `rows` through the driver's bulk path, which is several times faster than `insert`."""
    target = f"{table.name} ({', '.join(table.c[key].name for key in columns)})"
    if connection.dialect.name == "sqlite":
        statement = f"INSERT INTO {target} VALUES ({', '.join('?' * len(columns))})"
        for batch in iter_batches(rows):
            connection.exec_driver_sql(statement, batch)
        return
    with connection.connection.cursor().copy(f"COPY {target} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def build_upsert(connection: Connection, table: Table) -> Any:
    """Return the dialect's own INSERT into `table`, which supports ON CONFLICT."""
    return import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert(table)


def get_sqlstate(error: DBAPIError) -> str | None:
    """Return PostgreSQL's error code, or None if the server sent none."""
    return getattr(error.orig, "sqlstate", None)


def is_transient(error: BaseException) -> bool:
    """Return whether a retry of the operation that raised `error` may succeed."""
    if not isinstance(error, OperationalError):
        return isinstance(error, ConnectionError | TimeoutError)
    if isinstance(error.orig, sqlite3.Error):
        return error.orig.sqlite_errorname.startswith(("SQLITE_BUSY", "SQLITE_LOCKED"))
    # No code or class 08: connection failure. 40: deadlock. 57: server restart.
    return (get_sqlstate(error) or "08").startswith(("08", "40", "57"))


def _create_sqlite_engine(url: URL) -> Engine:
    engine = create_engine(
        url,
        connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
        hide_parameters=True,
        max_overflow=-1,
    )

    @event.listens_for(engine, "connect")
    def set_pragmas(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA cache_size = -65536")

    return engine


def _create_postgresql_engine(url: URL) -> Engine:
    try:
        return create_engine(
            url,
            # Prepared statements are session state.
            connect_args={"client_encoding": "utf8", "prepare_threshold": None},
            hide_parameters=True,
            max_overflow=-1,
            pool_pre_ping=True,
        )
    except ImportError:
        raise InputError(
            "A PostgreSQL store needs psycopg. Install it with: pip install 'psycopg[binary]'"
        ) from None
