import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import make_url

from storage.corpus import ensure_corpus
from storage.errors import VacuumError
from storage.maintenance import vacuum
from storage.maintenance.vacuum import vacuum_database, vacuum_sqlite_file
from storage.migrate import open_database
from tests.storage.postgres import connect, execute_sql
from tests.synthetic_documents import make_documents, write_jsonl


def test_wal_is_truncated_despite_a_concurrent_checkpoint(monkeypatch):
    """SQLite refuses a second checkpoint immediately, whatever the busy timeout."""
    file, connect_sqlite, threads = Path("busy.db"), sqlite3.connect, []

    def run_checkpoint():
        with closing(connect_sqlite(file, timeout=60, isolation_level=None)) as connection:
            while connection.execute("PRAGMA wal_checkpoint(FULL)").fetchone()[0]:
                pass

    def start_blocked_checkpoint(statement):
        if "wal_checkpoint" in statement and not threads:
            writer.execute("BEGIN IMMEDIATE")
            threads.extend(
                [threading.Thread(target=run_checkpoint), threading.Timer(0.3, writer.commit)]
            )
            threads[0].start()
            with closing(connect_sqlite(file)) as probe:
                while not probe.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()[0]:
                    pass
            threads[1].start()

    def connect_with_trace(*arguments, **options):
        connection = connect_sqlite(*arguments, **options)
        connection.set_trace_callback(start_blocked_checkpoint)
        return connection

    with closing(connect_sqlite(file, isolation_level=None, check_same_thread=False)) as writer:
        writer.executescript(
            "PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 'secret' AS word; DELETE FROM t"
        )
        monkeypatch.setattr(sqlite3, "connect", connect_with_trace)

        is_vacuumed = vacuum_sqlite_file(file)

        for thread in threads:
            thread.join()
        assert threads and is_vacuumed
        assert b"secret" not in file.read_bytes() + Path("busy.db-wal").read_bytes()


def grant_write_access(postgres_url, role_url):
    role = make_url(role_url).username
    execute_sql(
        postgres_url,
        f"GRANT USAGE ON SCHEMA dccc TO {role};"
        f"GRANT USAGE ON ALL SEQUENCES IN SCHEMA dccc TO {role};"
        f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA dccc TO {role}",
    )


def is_on_disk(postgres_url, table, word):
    execute_sql(postgres_url, "CHECKPOINT")
    query = f"SELECT pg_read_binary_file(pg_relation_filepath('dccc.{table}'))"
    return word.encode() in execute_sql(postgres_url, query)[0][0]


@pytest.fixture
def role_database(postgres_url, role_url):
    """A store whose tables an unprivileged role owns, with a corpus named "secret"."""
    execute_sql(postgres_url, f"CREATE SCHEMA dccc AUTHORIZATION {make_url(role_url).username}")
    with closing(open_database(role_url, create=True)) as database:
        ensure_corpus(database, "secret")
        yield database


@pytest.mark.parametrize("store", ["postgresql"], indirect=True)
def test_forget_fails_for_a_non_owner_and_the_owner_completes_it(dccc, postgres_url, role_url):
    write_jsonl(Path("tickets.jsonl"), [*make_documents(), {"id": "secret", "text": "parcel"}])
    dccc.run("tickets.jsonl", "--k", 3)
    grant_write_access(postgres_url, role_url)

    result = type(dccc)(role_url)("forget", "secret", "--yes", code=1)

    assert "Retry as the owner" in result.stderr
    dccc("forget", "secret", "--yes")
    assert not is_on_disk(postgres_url, "documents", "secret")


def test_partial_ownership_is_reported_by_table(postgres_url, role_url, role_database):
    execute_sql(postgres_url, "ALTER TABLE dccc.documents OWNER TO CURRENT_USER")
    grant_write_access(postgres_url, role_url)
    url = make_url(postgres_url)

    with pytest.raises(VacuumError, match=f"tables documents, which are owned by '{url.username}'"):
        vacuum_database(role_database, check=True)
    assert not vacuum_database(role_database)

    role = make_url(role_url).username
    execute_sql(postgres_url, f"ALTER DATABASE {url.database} OWNER TO {role}")
    assert vacuum_database(role_database)


@pytest.mark.parametrize(
    "statement",
    ["BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1", "BEGIN; SELECT * FROM dccc.corpora"],
    ids=["old snapshot", "table lock"],
)
def test_reader_of_another_role_is_reported(postgres_url, role_database, statement, monkeypatch):
    with connect(postgres_url) as reader, monkeypatch.context() as patch:
        patch.setattr(vacuum, "READER_TIMEOUT_SECONDS", 0.2)
        reader.execute(statement)
        with role_database.write() as connection:
            connection.exec_driver_sql("DELETE FROM corpora")

        with pytest.raises(VacuumError, match="open transaction"):
            vacuum_database(role_database, check=True)
        assert is_on_disk(postgres_url, "corpora", "secret")

    assert vacuum_database(role_database)
    assert not is_on_disk(postgres_url, "corpora", "secret")
