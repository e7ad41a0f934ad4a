"""The options that name a destination table, and the report of a load."""

from collections.abc import Callable
from typing import Any

import click


def add_destination_options[F: Callable[..., Any]](command: F) -> F:
    location = click.option(
        "--destination",
        metavar="URL",
        callback=_resolve_location,
        help="A PostgreSQL or SQLite database to load each document's topic into.",
    )
    table = click.option(
        "--destination-table", metavar="[SCHEMA.]NAME", help="The table to create and load there."
    )
    return location(table(command))


def format_load(receipt: dict[str, Any]) -> str:
    target = f"table {receipt['table']} of {receipt['destination']}"
    counts = [f"{receipt[k]:,} {k}" for k in ("inserted", "updated", "deleted") if receipt[k]]
    return f"Loaded {target}: {', '.join(counts)}." if counts else f"The {target} is up to date."


def _resolve_location(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    """Remove the password at once, so that no request or flow parameter holds it."""
    if value is None:
        return None
    from flows.destinations.connections import resolve_location

    return resolve_location(value)
