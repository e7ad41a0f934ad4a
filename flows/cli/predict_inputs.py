"""Conversion of the arguments of `dccc predict` (texts, files, standard input) to documents."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from dccc_core.errors import InputError
from dccc_core.text.cleaning import clean_text
from flows.sources.catalog import (
    check_options_apply,
    detect_columns,
    list_partitions,
    locate,
    read_partition,
)
from flows.sources.decoding import decode_text
from flows.sources.formats import SUFFIXES
from flows.sources.records import Document, Skip, Source, SourcePartition

# A mistyped file name must raise an error instead of being classified as a text.
FILE_NAME = re.compile(
    rf"(?!\w+://)(\S+({'|'.join(map(re.escape, SUFFIXES))}|/)|(\.\.?|~|/\S+)/\S+)", re.I
)


def read_inputs(
    inputs: Sequence[str],
    options: dict[str, Any],
    saved: list[dict[str, Any]],
    on_skip: Callable[[str], None],
) -> Iterator[Document]:
    """Yield the documents. A text's id is its argument position or its line number."""
    sources = {
        argument: locate(argument, **options)
        for argument in inputs
        if argument != "-" and (os.path.lexists(argument) or FILE_NAME.fullmatch(argument))
    }
    names = [name for name, value in options.items() if value is not None]
    if "-" in inputs and "encoding" in names:
        names.remove("encoding")
    if names and not sources:
        raise InputError(
            f"--{names[0].replace('_', '-')} applies to files, but no input is a file."
        )
    if names:
        check_options_apply(list(sources.values()), list(sources.values()))
    for position, argument in enumerate(inputs, 1):
        if argument == "-":
            yield from _read_stdin(locate(argument, **options).encoding)
        elif argument in sources:
            yield from _read_source(sources[argument], saved, on_skip)
        else:
            yield Document(str(position), clean_text(argument))


def _read_stdin(encoding: str | None) -> Iterator[Document]:
    text = decode_text(sys.stdin.buffer.read(), encoding, "Standard input")
    if not text.strip():
        raise InputError("Standard input holds no text. Pipe some in, or give it as an argument.")
    for number, line in enumerate(text.split("\n"), 1):
        if line := clean_text(line):
            yield Document(str(number), line)


def _read_source(
    source: Source, saved: list[dict[str, Any]], on_skip: Callable[[str], None]
) -> Iterator[Document]:
    partitions = list_partitions(source, ignore=())
    if not partitions:
        raise InputError(f"{source.location} holds no file to read.")
    for partition in partitions:
        for item in read_partition(_apply_saved_columns(source, partition, saved), partition):
            if isinstance(item, Document):
                yield item
            elif isinstance(item, Skip):
                on_skip(f"Skipped {f'{partition.name} {item.location}'.strip()}: {item.reason}")


def _apply_saved_columns(
    source: Source, partition: SourcePartition, saved: list[dict[str, Any]]
) -> Source:
    """Apply the --text and --id of a saved source if the table has those columns."""
    for saved_source in () if source.text else saved:
        if saved_source.get("text"):
            columns = {
                "text": tuple(saved_source["text"]),
                "id": source.id or saved_source.get("id"),
            }
            for update in columns, {"text": columns["text"]}:
                with suppress(InputError):
                    if detect_columns(candidate := source.model_copy(update=update), partition):
                        return candidate
    return source
