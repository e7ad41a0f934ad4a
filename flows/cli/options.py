"""The options that commands share."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from dccc_core.errors import InputError

OUTPUT_FILE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
STANDARD_OUTPUT = Path("-")

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
run_option = click.option(
    "--run", "run_id", type=int, metavar="RUN", help="Use this run, not the published one."
)
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation.")
direct_option = click.option("--direct", is_flag=True, help="Run the same steps without Prefect.")


def add_store_options[F: Callable[..., Any]](command: F) -> F:
    help_text = "A SQLite file or a PostgreSQL URL.  [default: $DCCC_STORE, else dccc.db]"
    store = click.option("--store", metavar="STORE", help=help_text)
    name = click.option(
        "--corpus", "name", default="default", show_default=True, help="The corpus in that store."
    )
    return store(name(command))


def require_confirmation(question: str, yes: bool) -> None:
    if yes:
        return
    try:
        confirmed = click.confirm(question, err=True)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        raise InputError("Confirmation is required, so nothing was changed. Add --yes.") from None
    if not confirmed:
        raise click.Abort
