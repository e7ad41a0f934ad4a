"""The options that select documents. Each is a field of `DocumentFilter`."""

from collections.abc import Callable
from typing import Any

import click


def _parse_where(
    _: click.Context, __: click.Parameter, items: tuple[str, ...]
) -> dict[str, list[str]]:
    values_by_column: dict[str, list[str]] = {}
    for item in items:
        column, separator, value = item.partition("=")
        if not separator:
            raise click.BadParameter(f"expected COLUMN=VALUE; got {item!r}.")
        values_by_column.setdefault(column.strip(), []).append(value)
    return values_by_column


_FILTER_OPTIONS = (
    click.option(
        "--topic", metavar="TOPIC", help="A topic or parent by id or name, or 'unassigned'."
    ),
    click.option(
        "--where",
        multiple=True,
        callback=_parse_where,
        metavar="COLUMN=VALUE",
        help="A metadata value. Repeat it for more columns, or for alternative values.",
    ),
    click.option("--search", metavar="WORDS", help="Documents with all these words, in any form."),
    click.option("--similar-to", metavar="ID", help="Documents like this one, most similar first."),
    click.option("--since", metavar="DATE", help="The first day or time, such as 2025-03-01."),
    click.option("--until", metavar="DATE", help="The last day or time."),
)


def add_filter_options[F: Callable[..., Any]](command: F) -> F:
    for option in reversed(_FILTER_OPTIONS):
        command = option(command)
    return command
