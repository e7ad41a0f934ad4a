"""CSV and TSV files."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from dccc_core.errors import InputError
from flows.sources import limits
from flows.sources.input_file import InputFile
from flows.sources.records import Item, Row, Skip
from flows.sources.tabular.headers import SAMPLE_RECORDS, Header, Record, has_text_column
from flows.sources.tabular.tables import Table, read_table

_NO_DELIMITER = "\x1f"  # a table of one column may leave its commas unquoted
_DELIMITER_HINT = re.compile(r"sep=.?\W*")  # a first line that Excel reads
_BACKSLASH_ESCAPE = re.compile(r'\\(["\\])')


def read_csv(file: InputFile) -> Iterator[Item]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.DOCUMENT_CHARACTERS))
    delimiter, header = _detect_layout(file)
    width, is_quoted = len(header.names), file.source.format == "csv"

    def iter_rows(offset: int = 0, first_line: int = 1) -> Iterator[Row | Skip]:
        # A repeated header before `offset` may have changed the column order.
        max_length = 2 * len("   ".join(header.cells)) + 100
        name = max(header.cells, key=len).casefold()
        earlier_headers = (
            (-1, next(csv.reader([line], delimiter=delimiter)))
            for line in islice(file.iter_lines(), first_line - 1)
            if line and len(line) < max_length and name in line.casefold() and line.strip()
        )
        records = _iter_records(file.iter_lines(offset), delimiter, width, first_line, is_quoted)
        return header.iter_rows(chain(earlier_headers, records), "line")

    appended_rows = iter_rows(*file.start) if file.start else None
    table = Table(file.name, iter_rows, header.names, appended_rows=appended_rows)
    return read_table(table, file.source)


def _detect_layout(file: InputFile) -> tuple[str, Header]:
    """Return the delimiter with which most rows match their header, and that header."""
    lines: list[str | None] = []
    size, title_count = 0, file.source.header_row or 0
    for line in islice(file.iter_lines(), title_count + 10 * SAMPLE_RECORDS):
        lines.append("\n" if not lines and _DELIMITER_HINT.fullmatch(line or "") else line)
        size += len(line) if line else limits.DOCUMENT_CHARACTERS
        if size > (100_000 if len(lines) > title_count + 30 else 2 * limits.DOCUMENT_CHARACTERS):
            break
    layouts = []
    for delimiter in file.source.delimiter or f"{_NO_DELIMITER},;\t|":
        records = islice(_iter_records(lines, delimiter), title_count + SAMPLE_RECORDS)
        sample = [record for record in records if not isinstance(record, Skip)]
        if not any(not title_count or number == title_count for number, _ in sample):
            continue
        header = Header(sample, file.source, file.name)
        width = len(header.names)
        rows = [cells for number, cells in sample if number >= header.last_number]
        fit_count = sum(len(cells) >= width and not any(cells[width:]) for cells in rows)
        # Every file fits one column, so that wins only if no delimiter fits most rows.
        share = fit_count / len(rows) if width > 1 else 0.5
        if width > 1 or delimiter in (_NO_DELIMITER, file.source.delimiter):
            score = has_text_column(header.cells, file.source), share, width
            layouts.append((score, delimiter, header))
    if not layouts:
        hint = f"Check --header-row {title_count}" if title_count else "Export it again"
        raise InputError(f"{file.name} has no readable rows. {hint}.")
    return max(layouts, key=lambda layout: layout[0])[1:]


def _iter_records(
    lines: Iterable[str | None],
    delimiter: str,
    width: int = 0,
    number: int = 1,
    is_quoted: bool = False,
) -> Iterator[Record | Skip]:
    """Parse RFC 4180 records. Retry an invalid one with backslash escapes, then without quoting.

    Parsing resumes at an invalid record's second line, so an unclosed quote costs one row.
    """
    unread = iter(lines)
    pending: deque[str | None] = deque()
    consumed: list[str | None] = []  # the lines of the current record
    escaped_number = invalid_until = 0
    may_be_unquoted = delimiter == "\t" and not is_quoted

    def feed_lines() -> Iterator[str]:
        while (line := pending.popleft() if pending else next(unread, "")) != "":
            consumed.append(line)
            if line is None:
                raise csv.Error("limit")
            yield _BACKSLASH_ESCAPE.sub(_unescape, line) if number == escaped_number else line

    def can_retry() -> bool:
        return number != escaped_number and any('\\"' in (line or "") for line in consumed)

    while True:
        try:
            for cells in csv.reader(
                feed_lines(), delimiter=delimiter, strict=True, skipinitialspace=True
            ):
                is_short = len(cells) < width
                if 0 < width < len(cells) and can_retry():
                    raise csv.Error
                is_suspect = may_be_unquoted and (is_short or len(consumed) > 1)
                if is_suspect and (rows := _split_unquoted(consumed, width)):
                    yield from (record for record in enumerate(rows, number) if any(record[1]))
                elif not "".join(cells).strip():
                    pass
                elif is_short and number < invalid_until:
                    yield Skip(f"line {number}", "it is part of an invalid row", unreadable=True)
                elif is_short and not (consumed[-1] or "").endswith("\n"):
                    yield Skip(f"line {number}", "the file ends within this row", unreadable=True)
                else:
                    yield number, cells
                number += len(consumed)
                consumed.clear()
            return
        except csv.Error as error:
            rows = _split_unquoted(consumed[:1], width) if may_be_unquoted else []
            if can_retry():
                escaped_number = number
            else:
                reason = "a quote is not closed, or not escaped inside a quoted cell"
                if "limit" in str(error):
                    reason = f"{reason}, or a cell is " * bool(consumed[0]) + limits.TOO_LONG
                yield (number, rows[0]) if rows else Skip(f"line {number}", reason, unreadable=True)
                invalid_until = max(invalid_until, 0 if rows else number + len(consumed))
                del consumed[0]
                number += 1
            pending.extendleft(reversed(consumed))
            consumed.clear()


def _unescape(match: re.Match[str]) -> str:
    return '""' if match[1] == '"' else "\\"


def _split_unquoted(lines: list[str | None], width: int) -> list[list[str]]:
    """Split TSV `lines` with quotes as text, if every line is then a complete row; else []."""
    rows = [(line or "").rstrip("\n").split("\t") for line in lines]
    filled = [row for row in rows if any(row)]
    is_complete = all(len(row) >= width > 1 and not any(row[width:]) for row in filled)
    # The continuation line of a quoted cell does not start with a number as the first line does.
    is_uniform = len({row[0].isdigit() for row in filled}) == 1
    return rows if (is_complete and is_uniform) or (not width and len(rows) == 1 and filled) else []
