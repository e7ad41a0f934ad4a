import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import make_url

from storage.corpus import ensure_corpus
from storage.migrate import open_database
from tests.storage.postgres import connect, execute_sql

PGBOUNCER_CONFIG = """
[databases]
* = host={url.host} port={server_port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = {directory}/users.txt
pool_mode = transaction
server_round_robin = 1
default_pool_size = 8
idle_transaction_timeout = {idle_timeout}
"""


@pytest.fixture
def corpus(store):
    with closing(open_database(store, create=True)) as database:
        yield ensure_corpus(database, "default")


@pytest.fixture
def role_url(postgres_url):
    """The URL of `postgres_url` for a new role without privileges."""
    name = f"role_{uuid.uuid4().hex}"
    execute_sql(postgres_url, f"CREATE ROLE {name} LOGIN PASSWORD 'test'")
    url = make_url(postgres_url).set(username=name, password="test")
    yield url.render_as_string(hide_password=False)
    execute_sql(
        postgres_url,
        f"REASSIGN OWNED BY {name} TO CURRENT_USER; DROP OWNED BY {name}; DROP ROLE {name}",
    )


@pytest.fixture
def pgbouncer_url(request, postgres_url):
    """The URL of `postgres_url` through a private PgBouncer in transaction mode.

    An indirect parameter sets its `idle_transaction_timeout`.
    """
    executable = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if not executable:
        pytest.skip("pgbouncer is not installed")
    url = make_url(postgres_url)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    # PgBouncer refuses to run as root, and other users cannot enter pytest's directories.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as directory:
        if user:
            shutil.chown(directory, user)
        Path(directory, "users.txt").write_text(f'"{url.username}" "{url.password or ""}"\n')
        config = Path(directory, "pgbouncer.ini")
        config.write_text(
            PGBOUNCER_CONFIG.format(
                url=url,
                server_port=url.port or 5432,
                port=port,
                directory=directory,
                idle_timeout=getattr(request, "param", 0),
            )
        )
        pooled_url = url.set(host="127.0.0.1", port=port).render_as_string(hide_password=False)
        with subprocess.Popen([executable, config], user=user) as process:
            try:
                wait_until_accepting(pooled_url, process)
                yield pooled_url
            finally:
                process.kill()


def wait_until_accepting(url, process):
    deadline = time.monotonic() + 30
    while True:
        try:
            return connect(url).close()
        except psycopg.OperationalError:
            if process.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
