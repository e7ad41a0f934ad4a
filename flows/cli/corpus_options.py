"""The options that `dccc run` and `dccc serve` share: sources, reader options and settings."""

import typing
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from dccc_core.errors import InputError
from flows.cli.destination_options import add_destination_options
from flows.cli.source_options import SOURCE_OPTIONS, parse_names
from flows.runs.settings import SETTING_SPECS, Settings, describe_setting

if TYPE_CHECKING:
    from flows.runs.update import Request


def add_corpus_options[F: Callable[..., Any]](command: F) -> F:
    locations = click.argument("locations", metavar="[SOURCE]...", nargs=-1)
    settings = [_build_option(*item) for item in typing.get_type_hints(Settings).items()]
    for option in reversed([locations, *settings, *SOURCE_OPTIONS, add_destination_options]):
        command = option(command)
    return command


def build_request(store: str | None, corpus_name: str, options: dict[str, Any]) -> Request:
    """Build a request from the values of the options that `add_corpus_options` adds."""
    from flows.runs.update import Request
    from flows.sources.catalog import locate

    locations = options.pop("locations")
    destination = {name: options.pop(name, None) for name in ("destination", "destination_table")}
    # Normalised here, because a served run resolves relative paths in another directory.
    settings = {
        name: None if (value := options.pop(name)) is None else spec.normalize(value)
        for name, spec in SETTING_SPECS.items()
    }
    reader_options = [name for name, value in options.items() if value is not None]
    if reader_options and not locations:
        flag = reader_options[0].replace("_", "-")
        raise InputError(f"--{flag} is an option of a source. Name the source too.")
    sources = [locate(location, **options) for location in locations]
    return Request(store, corpus_name, sources, settings, **destination)


def _build_option(name: str, annotation: Any) -> Callable[[Any], Any]:
    flag = name.replace("_", "-")
    options: dict[str, Any] = {"metavar": SETTING_SPECS[name].metavar, "default": None}
    if annotation is bool:
        flag = f"{flag}/--no-{flag}"
    elif annotation is int:
        options["type"] = int
    elif SETTING_SPECS[name].repeatable:
        options |= {"multiple": True, "callback": lambda _, __, values: list(values) or None}
    elif annotation == list[str]:
        options["callback"] = _parse_words
    elif typing.get_origin(annotation) is Literal:
        options["type"] = click.Choice(typing.get_args(annotation))
    elif int in typing.get_args(annotation):
        options["callback"] = _parse_number_or_keyword
    return click.option(f"--{flag}", help=describe_setting(name), **options)


def _parse_number_or_keyword(
    _: click.Context, __: click.Parameter, value: str | None
) -> int | str | None:
    """Convert an integer. `Settings` validates any other value."""
    try:
        return None if value is None else int(value)
    except ValueError:
        return str(value).lower()


def _parse_words(
    context: click.Context, option: click.Parameter, value: str | None
) -> list[str] | None:
    """Parse a comma-separated list, or with @FILE the lines of that file."""
    if value and value.startswith("@"):
        from flows.sources.decoding import decode_text

        try:
            data = Path(value[1:]).read_bytes()
        except OSError as error:
            raise click.BadParameter(f"{value[1:]}: {error.strerror}.") from None
        value = ",".join(decode_text(data, None, value[1:]).splitlines())
    return parse_names(context, option, value)
