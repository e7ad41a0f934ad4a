"""Starting and finding loopback Prefect servers.

This module does not import Prefect, so a server can start while the caller imports it.
"""

import atexit
import functools
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from importlib import metadata
from pathlib import Path

from filelock import FileLock, Timeout

from dccc_core.errors import InputError
from flows.orchestration.server import app
from flows.orchestration.server.home import (
    HOST,
    SECRET_VARIABLE,
    get_log_file,
    get_prefect_home,
    get_secret,
    write_private_file,
)

SERVER_SETTINGS = {
    "persistent": {
        # Relative, so that the UI also works as localhost and through an SSH tunnel.
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
        # `dccc forget` waits only seconds for events to be saved, and a save may need a retry.
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "1",
        "PREFECT_SERVER_DEPLOYMENTS_CONCURRENCY_SLOT_WAIT_SECONDS": "3",
    },
    # A temporary server only records the runs of one process.
    "temporary": {
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED": "false",
        "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
        "PREFECT_SERVER_EVENTS_STREAM_OUT_ENABLED": "false",
    },
}


class ServerExitedError(ConnectionError):
    """The server process that dccc started has exited, so retrying is pointless."""


class Server:
    """A server process. The constructor returns once it has bound one of `ports` (0: any)."""

    def __init__(self, kind: str, ports: Sequence[int]) -> None:
        # Prefect would unpack its UI within its own installation, which may be read-only.
        ui_settings = {"PREFECT_SERVER_UI_STATIC_DIRECTORY": str(get_prefect_home() / "dccc-ui")}
        get_log_file().touch(mode=0o600)
        with get_log_file().open("ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", app.__name__, kind, *map(str, ports)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=SERVER_SETTINGS[kind]
                | ui_settings
                | os.environ
                | {SECRET_VARIABLE: get_secret()},
                # Ctrl-C must not reach the server, which has to record the cancelled runs.
                start_new_session=True,
            )
        self._startup_status: str | None = None
        if not (port := self._read_line()):
            self.close()
            if 0 not in ports:
                raise InputError(
                    f"Cannot bind {HOST}:{ports[0]}: address in use or permission denied. "
                    "Set --port."
                )
            raise ServerExitedError(f"The Prefect server did not start. See {get_log_file()}.")
        self.api_url = f"http://{HOST}:{int(port)}/api"

    def wait_until_ready(self) -> None:
        """Block until the server accepts requests, or raise the cause of its failure."""
        if self._startup_status is None:
            self._startup_status = self._read_line()
        if self._startup_status == app.UNKNOWN_REVISION:
            raise ServerExitedError(
                f"Prefect's database in {get_prefect_home()} was written by a newer Prefect than "
                f"the installed {metadata.version('prefect')}. Set PREFECT_HOME to another "
                "directory, or upgrade with `pip install --upgrade prefect`."
            )
        if self._startup_status != app.READY:
            raise ServerExitedError(f"The Prefect server did not start. See {get_log_file()}.")

    def check_alive(self) -> None:
        if self._process.poll() is not None:
            raise ServerExitedError(
                f"The Prefect server exited with status {self._process.returncode}. "
                f"See {get_log_file()}, and restart `dccc serve`."
            )

    def close(self) -> None:
        self._process.communicate()

    def _read_line(self) -> str:
        assert self._process.stdout
        return str(self._process.stdout.readline()).strip()


@functools.cache
def start_temporary_server() -> Server:
    """Start this process's temporary server, once. It stops when the process exits."""
    server = Server("temporary", [0])
    atexit.register(server.close)
    return server


@contextmanager
def start_persistent_server(ports: Sequence[int]) -> Iterator[tuple[str, Server | None]]:
    """Start the server that other commands use, unless another `dccc serve` has started one.

    Yields the API URL, and the server if this call started it.
    """
    with ExitStack() as stack:
        with _lock_address_file() as (address_file, owner_lock):
            if _is_lock_held(owner_lock):
                api_url, server = address_file.read_text(), None
            else:
                server = stack.enter_context(closing(Server("persistent", ports)))
                api_url = server.api_url
                stack.enter_context(owner_lock)
                write_private_file(address_file, api_url)
        yield api_url, server


def get_served_api_url() -> str | None:
    """Return the API URL of the running `dccc serve` that has this PREFECT_HOME, if any."""
    with _lock_address_file() as (address_file, owner_lock):
        return address_file.read_text() if _is_lock_held(owner_lock) else None


@contextmanager
def _lock_address_file() -> Iterator[tuple[Path, FileLock]]:
    """Yield the address file and its owner's lock. The address is stale unless that is held."""
    home = get_prefect_home()
    with FileLock(home / "dccc-address.lock"):
        yield home / "dccc-address", FileLock(home / "dccc-server.lock")


def _is_lock_held(lock: FileLock) -> bool:
    try:
        with lock.acquire(blocking=False):
            return False
    except Timeout:
        return True
