"""dccc serve"""

import os
import signal
import sys
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import click

from flows.cli.corpus_options import add_corpus_options, build_request
from flows.cli.options import add_store_options, json_option
from flows.cli.output import print_json, print_stderr
from flows.cli.ui import add_explorer_options, list_ports, print_explorer_addresses

if TYPE_CHECKING:
    from flows.runs.update import Request
    from flows.web.server import RunningServer

DEFAULT_PORT = 4200
SCHEDULE_OPTION: dict[str, Any] = {"metavar": "WHEN", "show_default": True}


@click.command(short_help="Keep the topics up to date as documents arrive.")
@click.option(
    "--schedule",
    "update",
    default="15m",
    help="When to update without a change.",
    **SCHEDULE_OPTION,
)
@click.option("--refit-schedule", "refit", default="off", help="When to refit.", **SCHEDULE_OPTION)
@click.option(
    "--gc-schedule", "gc", default="off", help="When to run `dccc gc`.", **SCHEDULE_OPTION
)
@click.option("--timezone", default="UTC", show_default=True, help="Time zone of cron expressions.")
@click.option(
    "--settle",
    type=click.FloatRange(0, 86400),
    default=5,
    show_default=True,
    metavar="SECONDS",
    help="A file is read once it has not changed for this long.",
)
@click.option("--mirror", is_flag=True, help="Remove documents that have left their source.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    help=f"The Prefect UI's port; 0 is any free one.  [default: {DEFAULT_PORT} if it is free]",
)
@click.option(
    "--retention",
    "retention_days",
    type=click.IntRange(1, 36500),
    default=30,
    show_default=True,
    metavar="DAYS",
    help="Delete the deployments' flow runs from Prefect after this many days.",
)
@add_explorer_options("--explorer-port")
@add_corpus_options
@add_store_options
@json_option
def command(
    store: str | None,
    name: str,
    timezone: str,
    settle: float,
    mirror: bool,
    port: int | None,
    retention_days: int,
    explorer_port: int | None,
    read_only: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Start a Prefect server and the explorer, and keep every corpus of the store up to date.

    An update runs when a source's files change, on a schedule, and on the event
    dccc.documents.arrived. WHEN is an interval such as 15m, 6h or 1d, a cron expression, or off.

    A SOURCE, which need not exist yet, and any settings are added to the corpus that --corpus
    names, as by `dccc run`.
    """
    from flows.cli.prefect_session import prepare_environment

    expressions = {kind: options.pop(kind) for kind in ("update", "refit", "gc")}
    request = build_request(store, name, options)
    request = replace(
        request, store=prepare_environment(store), mirror=mirror, settle_seconds=settle
    )
    _check_request(request)
    # SIGINT too: a shell script starts its background commands with SIGINT ignored.
    for signal_number in signal.SIGINT, signal.SIGTERM:
        signal.signal(signal_number, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        from flows.serve.schedules import parse_schedules

        schedules = parse_schedules(expressions, timezone)
        retention = timedelta(days=retention_days)
        _serve_store(request, schedules, retention, port, explorer_port, read_only, as_json)


def _serve_store(
    request: Request,
    schedules: dict[str, Any],
    retention: timedelta,
    port: int | None,
    explorer_port: int | None,
    read_only: bool,
    as_json: bool,
) -> None:
    from flows.orchestration import connection, redaction
    from flows.orchestration.server.launcher import start_persistent_server
    from flows.serve.locks import acquire_serve_lock
    from storage.location import STORE_VARIABLE
    from storage.migrate import open_database

    redaction.check_content_setting()
    with ExitStack() as stack:
        database = stack.enter_context(closing(open_database(request.store, create=True)))
        stack.enter_context(acquire_serve_lock(database))
        own_api_url, server = connection.find_served_api_url(), None
        if not connection.get_configured_api_url():
            print_stderr("Starting the Prefect server.")
            own_api_url, server = stack.enter_context(
                start_persistent_server([DEFAULT_PORT, 0] if port is None else [port])
            )
        # Imported while the server starts.
        from flows.serve.deployments import ServeConfig
        from flows.serve.service import Service
        from flows.web.server import start_server

        update_template = replace(request, sources=[], settings={})
        explorer = stack.enter_context(
            start_server(update_template, list_ports(explorer_port), is_read_only=read_only)
        )
        if server:
            server.wait_until_ready()
        if own_api_url:
            stack.enter_context(connection.connect_to_server(own_api_url))
        else:
            connection.check_reachable()
        store = request.store
        if store and not redaction.should_send_content():
            os.environ[STORE_VARIABLE], store = store, None
        config = ServeConfig(
            database.name, store, schedules, request.mirror, request.settle_seconds, retention
        )
        service = Service(database, request, config, print_stderr)
        print_stderr(f"Serving {', '.join(service.corpora)} of {database.name}. Ctrl-C stops it.")
        _print_addresses(database.name, own_api_url, explorer, as_json)
        service.serve_forever(server)


def _print_addresses(
    store_name: str, own_api_url: str | None, explorer: RunningServer, as_json: bool
) -> None:
    from flows.orchestration.server.home import SECRET_VARIABLE, get_secret_file
    from flows.orchestration.server.login import build_login_url, write_login_file
    from flows.prefect_defaults import prefect

    settings = prefect.settings.get_current_settings()
    print_stderr(f"The Prefect UI is at {settings.ui_url}")
    login_uri = secret_file = None
    if own_api_url:
        login_uri = write_login_file(own_api_url).as_uri()
        secret_file = None if os.environ.get(SECRET_VARIABLE) else str(get_secret_file())
        # Redirected output may be readable by other accounts, so only a terminal gets the secret.
        link = build_login_url(own_api_url) if sys.stderr.isatty() else login_uri
        print_stderr(f"Log in with {link}")
        print_stderr(f"Its password is in {secret_file or SECRET_VARIABLE}")
    print_explorer_addresses(explorer)
    if as_json:
        addresses = {"store": store_name, "api": settings.api.url, "ui": settings.ui_url}
        addresses |= {"login": login_uri, "secret_file": secret_file}
        addresses |= {"explorer": explorer.login_file.as_uri(), "explorer_api": explorer.api_url}
        print_json(addresses)
        sys.stdout.flush()


def _check_request(request: Request) -> None:
    """Validate `request`, allowing missing files, and export its passwords to the runs."""
    from flows.database_urls import DESTINATION_VARIABLE, SOURCE_VARIABLE, export_credentials
    from flows.ingest.source_selection import check_named
    from flows.sources.catalog import is_database, is_remote
    from flows.sources.records import SourceNotFoundError

    request.check_settings()
    if request.destination not in (None, "none"):
        export_credentials(str(request.destination), DESTINATION_VARIABLE)
    for source in request.sources:
        try:
            check_named([source])
            replace(request, sources=[source]).check_columns()
        except SourceNotFoundError:
            if is_remote(source):
                raise
            print_stderr(f"{source.location} does not exist yet. It is read once it does.")
        if is_database(source):
            export_credentials(source.location, SOURCE_VARIABLE)
