import os
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from dccc_core.errors import InputError
from storage.location import get_public_name, resolve_store_url
from storage.locks import acquire_lock
from storage.migrate import open_database
from storage.schema import metadata


@pytest.mark.both_stores
def test_migrations_match_the_table_definitions(store):
    with closing(open_database(store, create=True)) as database, database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


@pytest.mark.both_stores
def test_concurrent_creation_yields_one_store(store, dccc):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: open_database(store, create=True).close(), range(4)))

    assert len(dccc.execute_sql("SELECT * FROM alembic_version")) == 1


@pytest.mark.both_stores
def test_newer_schema_is_refused(store, dccc):
    open_database(store, create=True).close()
    dccc.execute_sql("UPDATE alembic_version SET version_num = '9999'")

    assert "Upgrade dccc" in dccc.run_expecting_error("topics")


def test_foreign_file_is_refused_and_unchanged():
    Path("notes.txt").write_text("not a database " * 100)
    with closing(sqlite3.connect("own.db")) as connection:
        connection.execute("CREATE TABLE tickets (id)")
    before = Path("own.db").read_bytes()

    for name, cause in ("notes.txt", "cannot be opened"), ("own.db", "tickets"), (".", "directory"):
        with pytest.raises(InputError, match=cause):
            open_database(name, create=True)
    assert Path("own.db").read_bytes() == before


def test_location_precedence_is_argument_then_variable_then_default(monkeypatch):
    assert get_public_name(resolve_store_url(None)) == str(Path("dccc.db").resolve())
    monkeypatch.setenv(
        "DCCC_STORE",
        "postgres://ann:secret@localhost/topics?password=secret&token=secret&api_key=secret",
    )
    assert get_public_name(resolve_store_url(None)) == "postgresql://ann@localhost/topics"
    assert get_public_name(resolve_store_url("sqlite:///own.db")) == str(Path("own.db").resolve())


def get_file_modes(store):
    """Return the permissions of the store's files while it is open and locked."""
    with closing(open_database(store, create=True)) as database, acquire_lock(database, "writer"):
        modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in Path().glob(f"{store}*")}
    assert {f"{store}-wal", f"{store}-shm"} < modes.keys()
    assert any("-lock-" in name for name in modes)
    return set(modes.values())


@pytest.mark.parametrize("has_empty_file", [False, True])
def test_new_sqlite_store_and_its_companions_have_mode_0600(request, has_empty_file):
    previous_umask = os.umask(0)
    request.addfinalizer(lambda: os.umask(previous_umask))
    if has_empty_file:
        Path("new.db").touch()

    assert get_file_modes("new.db") == {0o600}


def test_existing_sqlite_store_keeps_its_mode():
    open_database("shared.db", create=True).close()
    for file in Path().glob("shared.db*"):
        file.chmod(0o660)

    assert get_file_modes("shared.db") == {0o660}


@pytest.mark.parametrize("name", ["a b?.db", "100%.db", "темы#1.db"])
def test_any_file_name_can_be_a_store(name):
    open_database(name, create=True).close()

    assert Path(name).stat().st_size > 0


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT * FROM documents WHERE corpus_id = 1 AND id IN ({str(list(range(2000)))[1:-1]})",
        "SELECT * FROM documents WHERE corpus_id = 1 AND id = 'a' ORDER BY number",
        "SELECT * FROM documents WHERE corpus_id = 1 AND file_id IN (1, 2)",
        "SELECT * FROM documents WHERE corpus_id = 1 AND missing IS NOT NULL",
        "SELECT * FROM current_assignments WHERE corpus = 'default' AND id = 'a'",
    ],
    ids=["ids", "one id", "files", "missing", "view"],
)
def test_sqlite_finds_documents_without_scanning_the_corpus(store, dccc, query):
    open_database(store, create=True).close()

    plan = [row[-1] for row in dccc.execute_sql(f"EXPLAIN QUERY PLAN {query}")]

    assert any(step.startswith("SEARCH documents USING INDEX") for step in plan), plan
