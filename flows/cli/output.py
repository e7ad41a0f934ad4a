"""Terminal output. Control characters in users' text are escaped."""

import codecs
import dataclasses
import json
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager

from flows.engine import progress
from flows.rendering.control_characters import escape_control_characters, escape_json_controls


def format_one_line(text: object, width: int | None = None) -> str:
    line = escape_control_characters(" ".join(str(text).split()))
    return line if width is None or len(line) <= width else line[: width - 1] + "…"


def print_stdout(text: str = "") -> None:
    print(escape_control_characters(text))


def print_stderr(text: str) -> None:
    """Print a message that is not part of the command's result."""
    print(escape_control_characters(text), file=sys.stderr)


def print_json(value: object) -> None:
    # In other encodings, the stream's backslashreplace escapes would be invalid JSON.
    ensure_ascii = codecs.lookup(sys.stdout.encoding).name != "utf-8"
    text = json.dumps(value, indent=2, ensure_ascii=ensure_ascii, default=dataclasses.asdict)
    print(escape_json_controls(text))


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], right: Collection[str] = ()
) -> None:
    """Print one line per row, and right-align the columns named in `right`.

    Unlike `rich.table`, it never truncates or wraps a cell, so the output can be piped to grep.
    """
    from rich.cells import cell_len

    lines = [
        header,
        *([format_one_line("" if cell is None else cell) for cell in row] for row in rows),
    ]
    widths = [min(60, max(map(cell_len, column))) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = zip(header, line, gaps, strict=True)
        print("  ".join(g + c if name in right else c + g for name, c, g in cells).rstrip())


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def show_progress() -> Iterator[None]:
    """Show a status line on a terminal. Otherwise print only the messages about waiting."""
    if not sys.stderr.isatty():
        with progress.attach_listener(
            lambda text, is_wait: print_stderr(text) if is_wait else None
        ):
            yield
        return
    from rich.console import Console
    from rich.text import Text

    with (
        Console(stderr=True).status("Starting") as status,
        progress.attach_listener(lambda text, _: status.update(Text(format_one_line(text)))),
    ):
        yield
