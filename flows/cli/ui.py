"""dccc ui"""

import json
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from flows.cli.options import add_store_options, json_option
from flows.cli.output import print_stderr

if TYPE_CHECKING:
    from flows.web.server import RunningServer

DEFAULT_PORT = 4300


def add_explorer_options[F: Callable[..., Any]](port_flag: str) -> Callable[[F], F]:
    port = click.option(
        port_flag,
        type=click.IntRange(0, 65535),
        metavar="PORT",
        help=f"The explorer's port; 0 is any free one.  [default: {DEFAULT_PORT} if it is free]",
    )
    help_text = "Refuse edits and updates from the explorer and its API."
    read_only = click.option("--read-only", is_flag=True, help=help_text)
    return lambda command: port(read_only(command))


@click.command(short_help="Start the explorer and the HTTP API.")
@add_explorer_options("--port")
@add_store_options
@json_option
def command(port: int | None, read_only: bool, store: str | None, name: str, as_json: bool) -> None:
    """Browse, search and edit the topics in a browser, and serve them as JSON.

    The server listens on 127.0.0.1 and requires a token: DCCC_API_TOKEN, or else a random one.
    """
    from flows.runs.update import Request
    from flows.web.server import start_server
    from storage.corpus import DEFAULT_CORPUS, open_corpus

    if name != DEFAULT_CORPUS:
        with open_corpus(store, name):
            pass
    # SIGINT too: a shell script starts its background commands with SIGINT ignored.
    for signal_number in signal.SIGINT, signal.SIGTERM:
        signal.signal(signal_number, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        start_server(Request(store, name), list_ports(port), is_read_only=read_only) as server,
    ):
        if as_json:
            addresses = {"ui": server.login_url, "api": server.api_url, "token": server.token}
            print(json.dumps(addresses), flush=True)
        print_explorer_addresses(server)
        print_stderr("Ctrl-C stops it.")
        server.thread.join()


def list_ports(port: int | None) -> list[int]:
    return [DEFAULT_PORT, 0] if port is None else [port]


def print_explorer_addresses(server: RunningServer) -> None:
    # Redirected output may be readable by other accounts, so only a terminal gets the token.
    link = server.login_url if sys.stderr.isatty() else server.login_file.as_uri()
    print_stderr(f"Open the explorer with {link}")
    print_stderr(f"The HTTP API is at {server.api_url}")
