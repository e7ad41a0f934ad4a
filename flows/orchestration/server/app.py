"""The process of a loopback Prefect server. It exits when its standard input is closed.

Arguments: `persistent` or `temporary`, then the ports to try. It writes two lines to standard
output: the bound port, and later a startup status.
"""

import gc
import os
import socket
import sys
import threading
from contextlib import suppress
from typing import Any, TextIO

from flows.orchestration.server.home import HOST, get_prefect_home

READY = "ready"
UNKNOWN_REVISION = "unknown-revision"


def main(kind: str, *ports: str) -> None:
    os.umask(0o077)
    # Bind before the slow imports, so that clients can connect while the server starts.
    listener = _bind_first_free_port([int(port) for port in ports])
    status_pipe = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    print(listener.getsockname()[1], file=status_pipe)
    stdin_closed = threading.Event()
    threading.Thread(target=_wait_for_stdin_close, args=[stdin_closed], daemon=True).start()
    gc.disable()
    _run_server(listener, kind == "temporary", stdin_closed, status_pipe)
    # All data is committed, and interpreter shutdown would add a second to every short run.
    os._exit(0)


def _wait_for_stdin_close(stdin_closed: threading.Event) -> None:
    os.read(0, 1)
    stdin_closed.set()


def _bind_first_free_port(ports: list[int]) -> socket.socket:
    for port in ports:
        with suppress(OSError):
            return socket.create_server((HOST, port))
    sys.exit(2)


def _run_server(
    listener: socket.socket, is_temporary: bool, stdin_closed: threading.Event, status_pipe: TextIO
) -> None:
    from flows.prefect_defaults import prefect

    # The parent starts this process before it reads Prefect's profile, which may name a server.
    if prefect.settings.get_current_settings().api.url or stdin_closed.is_set():
        return
    if not prefect.settings.get_current_settings().server.api.auth_string:
        sys.exit("Refusing to start: Prefect's setting server.api.auth_string is empty.")
    import uvicorn
    from alembic.script.revision import ResolutionError
    from filelock import FileLock
    from prefect.server.api.server import create_app

    from flows.orchestration.server.login import add_login_page
    from flows.orchestration.server.origin_middleware import enforce_same_origin
    from flows.orchestration.server.retry_middleware import retry_when_busy

    prefect_app = create_app(ephemeral=is_temporary)

    async def report_unknown_revision(scope: Any, receive: Any, send: Any) -> None:
        try:
            await prefect_app(scope, receive, send)
        except Exception as error:
            if scope["type"] == "lifespan" and isinstance(error.__cause__, ResolutionError):
                print(UNKNOWN_REVISION, file=status_pipe)
            raise

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            # Servers that start concurrently would all migrate the same database.
            with FileLock(get_prefect_home() / "dccc-start.lock"):
                await super().startup(sockets)
            if self.started:
                with suppress(BrokenPipeError):  # the parent has exited
                    print(READY, file=status_pipe)
            gc.freeze()
            gc.enable()

        async def on_tick(self, counter: int) -> bool:
            return stdin_closed.is_set() or await super().on_tick(counter)

    app = enforce_same_origin(add_login_page(retry_when_busy(report_unknown_revision)))
    config = uvicorn.Config(app, log_level="error", lifespan="on", timeout_graceful_shutdown=2)
    if not stdin_closed.is_set():
        Server(config).run([listener])


if __name__ == "__main__":
    main(*sys.argv[1:])
