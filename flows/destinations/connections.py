"""Resolves a destination's URL, and opens the transaction of a load."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from xxhash import xxh32_intdigest

from dccc_core.errors import InputError
from flows.database_urls import (
    DESTINATION_VARIABLE,
    add_postgresql_defaults,
    describe_error,
    get_full_url,
    register_credentials,
)
from flows.destinations.records import NO_DESTINATION, Destination, LoadError

LOCK_TIMEOUT_SECONDS = 30
_DRIVERS = ("sqlite", "postgresql", "postgresql+psycopg")
_SQLITE_SUFFIXES = (".db", ".sqlite", ".sqlite3")


def resolve_location(location: str) -> str:
    """Return an absolute URL without secrets, or NO_DESTINATION. A password stays in memory."""
    if location == NO_DESTINATION:
        return location
    if "://" not in location and location.lower().endswith(_SQLITE_SUFFIXES):
        location = f"sqlite:///{location}"
    scheme, _, path = location.partition("://")
    is_in_memory = scheme == "sqlite" and path.strip("/") in ("", ":memory:")
    if scheme not in (*_DRIVERS, "postgres") or not path or is_in_memory:
        raise InputError(
            "--destination must be postgresql://user@host:port/database or sqlite:///FILE. "
            "For another warehouse, load the file of `dccc export -o FILE.parquet`."
        )
    return register_credentials(location)


@contextmanager
def open_transaction(destination: Destination) -> Iterator[sa.Connection]:
    """Begin a transaction that excludes other loads of the table, and commit it on exit.

    Raises:
        LoadError: The destination is unreachable, or refused a statement.
    """
    url = get_full_url(destination.location, DESTINATION_VARIABLE)
    engine = _create_engine(url)
    try:
        connection = engine.connect()
    except Exception as error:  # drivers reject bad parameters with errors of their own
        hint = f" If it needs a password, put the whole URL in {DESTINATION_VARIABLE}."
        raise LoadError(
            f"Cannot connect to {destination.location}: {describe_error(error, url)}."
            + (hint if url.get_backend_name() == "postgresql" else "")
        ) from None
    try:
        with connection, connection.begin():
            _lock_table(connection, destination.table)
            yield connection
    except (sa.exc.SQLAlchemyError, engine.dialect.loaded_dbapi.Error) as error:
        raise LoadError(f"Cannot load {destination}: {describe_error(error, url)}.") from None


def is_missing_file(destination: Destination) -> bool:
    url = sa.make_url(destination.location)
    return url.get_backend_name() == "sqlite" and not Path(url.database or "").exists()


def _create_engine(url: sa.URL) -> sa.Engine:
    arguments: dict[str, object]
    if url.get_backend_name() == "sqlite":
        # The driver's implicit transactions would leave CREATE TABLE outside the load's.
        arguments = {"timeout": LOCK_TIMEOUT_SECONDS, "isolation_level": None}
    else:
        url = add_postgresql_defaults(url)
        # Prepared statements are session state, which a connection pooler does not keep.
        arguments = {"client_encoding": "utf8", "prepare_threshold": None}
    try:
        return sa.create_engine(
            url, poolclass=sa.NullPool, hide_parameters=True, connect_args=arguments
        )
    except ImportError:
        raise InputError(
            'A PostgreSQL destination needs psycopg. Run: pip install "psycopg[binary]"'
        ) from None


def _lock_table(connection: sa.Connection, table_name: str) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA secure_delete = ON")  # overwrites erased rows
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        key = xxh32_intdigest(f"dccc {table_name.rpartition('.')[2]}".encode())
        connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{LOCK_TIMEOUT_SECONDS}s'")
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({key})")
