"""The store behind PgBouncer in transaction mode."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from storage import locks
from storage.locks import acquire_lock
from storage.maintenance.vacuum import vacuum_database
from storage.migrate import open_database
from tests.storage.postgres import connect, execute_sql
from tests.synthetic_documents import make_documents, write_jsonl

LOCK_HOLDER = """
import sys
from storage.locks import acquire_lock
from storage.migrate import open_database

with acquire_lock(open_database(sys.argv[1]), "writer"):
    print("locked", flush=True)
    sys.stdin.read()
"""
SESSION_STATE = """
SELECT name FROM pg_settings WHERE source = 'session'
    AND name NOT IN ('application_name', 'client_encoding')
UNION ALL SELECT name FROM pg_prepared_statements
UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
"""


@pytest.fixture
def store(pgbouncer_url):
    return pgbouncer_url


def is_locked(database, name):
    def abort_wait():
        raise BlockingIOError

    try:
        with acquire_lock(database, name, abort_wait):
            return False
    except BlockingIOError:
        return True


def test_lock_excludes_other_clients_until_its_process_is_killed(corpus, store):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [sys.executable, "-c", LOCK_HOLDER, store]
    with subprocess.Popen(command, env=environment, **pipes) as holder:
        assert holder.stdout.readline() == b"locked\n"
        # More attempts than the pool has server sessions.
        assert all(is_locked(corpus.database, "writer") for _ in range(10))
        holder.kill()

    with acquire_lock(corpus.database, "writer"):
        assert is_locked(corpus.database, "writer")
    assert not is_locked(corpus.database, "writer")


@pytest.mark.parametrize("pgbouncer_url", [1.5], indirect=True)
def test_lock_outlasts_idle_transaction_timeouts(postgres_url, store, monkeypatch):
    monkeypatch.setattr(locks, "HEARTBEAT_INTERVAL_SECONDS", 0.3)
    with closing(open_database(store, create=True)) as database, acquire_lock(database, "writer"):
        time.sleep(2.5)
        assert is_locked(database, "writer")


def test_lock_outlasts_the_servers_idle_timeout(postgres_url):
    open_database(postgres_url, create=True).close()
    url = f"{postgres_url}?options=-cidle_in_transaction_session_timeout%3D500"
    with closing(open_database(url)) as database, acquire_lock(database, "writer"):
        time.sleep(1)
        assert is_locked(database, "writer")


def test_lock_holder_and_waiter_do_not_block_vacuum(corpus):
    database, is_waiting = corpus.database, threading.Event()

    def wait_for_lock():
        with acquire_lock(database, "writer", is_waiting.set):
            pass

    with ThreadPoolExecutor(1) as pool, acquire_lock(database, "writer"):
        waiter = pool.submit(wait_for_lock)
        assert is_waiting.wait(30)
        with database.write() as connection:
            connection.exec_driver_sql("DELETE FROM corpora")

        assert vacuum_database(database, check=True)
        assert not waiter.done()
    waiter.result()


def test_run_and_forget_leave_no_session_state(dccc, store):
    documents = make_documents()
    write_jsonl(Path("tickets.jsonl"), documents)

    dccc.run("tickets.jsonl", "--k", 3)
    dccc("forget", documents[0]["id"], "--yes")

    assert execute_sql(store, "SELECT count(*) FROM current_assignments") == [(len(documents) - 1,)]
    with ExitStack() as stack:
        # Concurrent transactions occupy every server session of the pool.
        for _ in range(8):
            client = stack.enter_context(connect(store))
            client.execute("BEGIN")
            assert client.execute(SESSION_STATE).fetchall() == []
