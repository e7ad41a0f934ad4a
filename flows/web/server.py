"""Runs the explorer on a loopback port, in a thread of the calling process."""

import os
import re
import secrets
import socket
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import uvicorn

from dccc_core.errors import InputError
from flows.runs.update import Request
from flows.web.app import create_app
from flows.web.security import Gatekeeper
from flows.web.state import Explorer
from storage.migrate import open_database

HOST = "127.0.0.1"
TOKEN_VARIABLE = "DCCC_API_TOKEN"
SHUTDOWN_TIMEOUT_SECONDS = 5


@dataclass(frozen=True)
class RunningServer:
    url: str
    token: str
    login_file: Path  # a private page that redirects to `login_url`; its path is safe to log
    thread: threading.Thread

    @property
    def login_url(self) -> str:
        return f"{self.url}/?token={quote(self.token, safe='')}"

    @property
    def api_url(self) -> str:
        return f"{self.url}/api"


@contextmanager
def start_server(
    request: Request, ports: Sequence[int], *, is_read_only: bool = False
) -> Iterator[RunningServer]:
    """Serve `request.store` on the first free one of `ports`, where 0 is any port.

    `request` is the template of the updates that users start, and names the initial corpus.
    """
    token = get_token()
    with (
        closing(open_database(request.store)) as database,
        _bind_socket(ports) as listener,
        tempfile.TemporaryDirectory(prefix="dccc-ui-") as private_directory,
    ):
        port = listener.getsockname()[1]
        config = uvicorn.Config(
            Gatekeeper(create_app(Explorer(database, request, is_read_only)), token, port),
            # An access log would record the token and users' queries.
            access_log=False,
            log_config=None,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        login_file = Path(private_directory, "login.html")
        running = RunningServer(f"http://{HOST}:{port}", token, login_file, thread)
        redirect = f'<meta http-equiv="refresh" content="0;url={running.login_url}">'
        login_file.write_text(f"<!doctype html><title>dccc</title>{redirect}")
        thread.start()
        try:
            while not server.started:
                if not thread.is_alive():
                    raise OSError("The explorer's server exited during startup.")
                time.sleep(0.01)
            yield running
        finally:
            server.should_exit = True
            thread.join(SHUTDOWN_TIMEOUT_SECONDS + 1)


def get_token() -> str:
    """Return the value of TOKEN_VARIABLE, or a new random token if it is unset or empty."""
    token = os.environ.get(TOKEN_VARIABLE) or secrets.token_urlsafe(32)
    if not re.fullmatch(r"[!-~]+", token):
        raise InputError(f"{TOKEN_VARIABLE} must consist of ASCII characters, without spaces.")
    return token


def _bind_socket(ports: Sequence[int]) -> socket.socket:
    try:
        listener = socket.create_server((HOST, ports[0]))
    except OSError as error:
        if ports[1:]:
            return _bind_socket(ports[1:])
        reason = os.strerror(error.errno or 0)
        raise InputError(f"Cannot listen on port {ports[0]}: {reason}. Choose another.") from None
    # Connections inherit it. With Nagle's algorithm, each response would wait 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
