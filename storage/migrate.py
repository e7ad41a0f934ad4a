"""Opens a store, after creating it or migrating it to this release's revision."""

import os
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection, inspect, text
from sqlalchemy.exc import DatabaseError, ProgrammingError

from dccc_core.errors import InputError
from storage.database import Database, get_sqlstate
from storage.errors import NotAStoreError, StoreNotFoundError
from storage.location import resolve_store_url
from storage.locks import acquire_lock
from storage.schema import REVISION, metadata
from storage.views import create_views, drop_views

MIGRATIONS_DIRECTORY = Path(__file__).parent / "migrations"
POSTGRESQL_SCHEMA = "dccc"
STORE_FILE_MODE = 0o600

# Every revision has these tables. `alembic_version` alone may be another application's.
_MARKER_TABLES = frozenset({"alembic_version", "corpora", "fit_topics", "heads"})
_SCHEMA_ON_SEARCH_PATH = text(
    "SELECT nspname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace "
    "WHERE nspname = ANY(current_schemas(false)) AND relname = ANY(:tables) "
    "GROUP BY nspname HAVING count(*) = :table_count "
    "ORDER BY array_position(current_schemas(false), nspname) LIMIT 1"
)
_INSUFFICIENT_PRIVILEGE = "42501"


def open_database(location: str | os.PathLike[str] | None, *, create: bool = False) -> Database:
    """Open the store at `location`. If there is none, `create` it or raise StoreNotFoundError."""
    database = Database(resolve_store_url(location))
    try:
        if database.file:
            _prepare_file(database.file, create)
        else:
            database.schema = _find_schema(database)
        revision = _read_revision(database)
        if revision is None and not create:
            raise StoreNotFoundError(f"There is no store at {database.name}.")
        if revision != REVISION:
            with acquire_lock(database, "schema"):
                _upgrade_store(database)
    except BaseException:
        database.close()
        raise
    return database


def _prepare_file(file: Path, create: bool) -> None:
    if file.is_dir():
        raise InputError(f"{file} is a directory. A store is a file, such as {file / 'dccc.db'}.")
    if not create:
        if not file.exists():
            raise StoreNotFoundError(f"There is no store at {file}.")
        return
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        # SQLite would create the file readable by everyone.
        with suppress(FileExistsError):
            file.touch(STORE_FILE_MODE, exist_ok=False)
        if file.is_file() and not file.stat().st_size:
            file.chmod(STORE_FILE_MODE)
    except OSError as error:
        raise InputError(f"Cannot create the store {file}: {error.strerror}.") from None


def _find_schema(database: Database) -> str:
    """Return the store's schema. The first release created its tables on the search path."""
    parameters = {"tables": sorted(_MARKER_TABLES), "table_count": len(_MARKER_TABLES)}
    with database.read() as connection:
        return str(connection.scalar(_SCHEMA_ON_SEARCH_PATH, parameters) or POSTGRESQL_SCHEMA)


def _read_revision(database: Database) -> str | None:
    """Return the store's Alembic revision, or None if a store can be created here."""
    try:
        with database.read() as connection:
            tables = set(inspect(connection).get_table_names(database.schema))
            if tables >= _MARKER_TABLES:
                # Qualified, so that a missing USAGE privilege is reported as such.
                prefix = f"{database.quote_name(database.schema)}." if database.schema else ""
                query = f"SELECT version_num FROM {prefix}alembic_version"
                return str(connection.exec_driver_sql(query).scalar())
    except DatabaseError as error:
        if not database.file:
            raise
        raise NotAStoreError(
            f"{database.name} cannot be opened as a store: {error.orig}."
        ) from None
    # A PostgreSQL schema may hold unrelated tables; a SQLite file may not.
    conflicts = tables if database.file else tables & {*metadata.tables, "alembic_version"}
    if conflicts:
        table = ".".join(filter(None, (database.schema, min(conflicts))))
        raise NotAStoreError(
            f"{database.name} is not a dccc store, and already has the table '{table}'."
        )
    return None


def _upgrade_store(database: Database) -> None:
    # Lazy import: Alembic is slow to load, and most commands need no migration.
    from alembic import command
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS_DIRECTORY).replace("%", "%%"))
    revisions = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    revision = _read_revision(database)
    if revision == REVISION:  # another process held the lock first
        return
    if revision is not None and revision not in revisions:
        raise InputError(
            f"{database.name} has schema revision {revision}, and this release supports up to "
            f"{REVISION}. Upgrade dccc, or use another store."
        )
    if database.file:
        with database.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    with database.write() as connection:
        if database.schema:
            _ensure_schema(database, connection, database.schema)
        else:
            drop_views(connection)  # SQLite cannot rebuild a table that a view refers to
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
        create_views(connection)


def _ensure_schema(database: Database, connection: Connection, schema: str) -> None:
    # CREATE SCHEMA IF NOT EXISTS needs the CREATE privilege even if the schema exists.
    if inspect(connection).has_schema(schema):
        return
    role = connection.exec_driver_sql("SELECT current_user").scalar_one()
    statement = f"CREATE SCHEMA {database.quote_name(schema)}"
    try:
        connection.exec_driver_sql(statement)
    except ProgrammingError as error:
        if get_sqlstate(error) != _INSUFFICIENT_PRIVILEGE:
            raise
        raise InputError(
            f"Role '{role}' may not create the schema '{schema}' in {database.name}. Ask the "
            f"database's owner to run: {statement} AUTHORIZATION {database.quote_name(role)}"
        ) from None
