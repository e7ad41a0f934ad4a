"""Named locks that are released when their process exits, so a killed run blocks no other."""

import hashlib
import stat
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import Connection

from storage.database import Database, DatabaseError

POLL_INTERVAL_SECONDS = 0.1
HEARTBEAT_INTERVAL_SECONDS = 2.0


def acquire_lock(
    database: Database, name: str, on_wait: Callable[[], None] = lambda: None
) -> AbstractContextManager[None]:
    """Return a context that holds the store's lock `name`.

    If the lock is taken, `on_wait` is called once before waiting. It may raise to abort.
    """
    digest = hashlib.sha256(name.encode()).digest()
    if database.file:
        return _hold_file_lock(database.file, digest[:4].hex(), on_wait)
    return _hold_advisory_lock(database, int.from_bytes(digest[:8], signed=True), on_wait)


@contextmanager
def _hold_file_lock(store_file: Path, key: str, on_wait: Callable[[], None]) -> Iterator[None]:
    # The store's own permissions, which SQLite also gives to the -wal and -shm files.
    mode = stat.S_IMODE(store_file.stat().st_mode) | stat.S_IWUSR
    lock = FileLock(f"{store_file}-lock-{key}", mode=mode, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_wait()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _hold_advisory_lock(
    database: Database, key: int, on_wait: Callable[[], None]
) -> Iterator[None]:
    """Hold a transaction-level lock. A pooler would pass a session-level one to other clients."""
    # An idle READ COMMITTED transaction holds no snapshot, so it does not hold back VACUUM.
    with database.engine.connect().execution_options(
        isolation_level="READ COMMITTED"
    ) as connection:
        try:
            if not _try_advisory_lock(connection, key):
                on_wait()
                # A blocking wait would hold a snapshot and one of the pooler's connections.
                while not _try_advisory_lock(connection, key):
                    time.sleep(POLL_INTERVAL_SECONDS)
            with _send_heartbeats(connection):
                yield
        finally:
            with suppress(DatabaseError):  # a lost connection has released the lock already
                connection.rollback()


def _try_advisory_lock(connection: Connection, key: int) -> bool:
    """Leave a transaction open if, and only if, it has acquired the lock."""
    connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
    if (connection.dialect.server_version_info or ()) >= (17,):
        connection.exec_driver_sql("SET LOCAL transaction_timeout = 0")
    # No bound parameter: the extended protocol would retain the statement's snapshot.
    if connection.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({key})").scalar():
        return True
    connection.rollback()
    return False


@contextmanager
def _send_heartbeats(connection: Connection) -> Iterator[None]:
    """Prevent a pooler or a firewall from closing `connection` as idle."""
    stopped = threading.Event()

    def ping_until_stopped() -> None:
        # If the lock is lost and another run starts, `finish_run` refuses to publish.
        with suppress(DatabaseError):
            while not stopped.wait(HEARTBEAT_INTERVAL_SECONDS):
                connection.exec_driver_sql("SELECT 1").close()

    thread = threading.Thread(target=ping_until_stopped, name="lock-heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
