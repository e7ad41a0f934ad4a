"""Excel workbooks."""

import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import IO, Any

from dccc_core.errors import InputError
from dccc_core.text.markup import parse_html
from flows.sources import limits
from flows.sources.input_file import InputFile
from flows.sources.readers.archives import OLE_SIGNATURE, check_zip
from flows.sources.records import Columns, Item, Skip
from flows.sources.tabular.columns import normalize_column_name
from flows.sources.tabular.headers import SAMPLE_RECORDS, Header, Record
from flows.sources.tabular.tables import Table, read_table

_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'c r="([A-Z]+)(\d+)"[^>/]*>\s*<(?!/)')


def read_workbook(file: InputFile) -> Iterator[Item]:
    """Read the sheet with the most prose, and every other sheet that has its text columns."""
    from python_calamine import CalamineWorkbook

    with file.seekable() as stream:
        signature = stream.read(len(OLE_SIGNATURE))
        stream.seek(0)
        if not signature.startswith((b"PK", OLE_SIGNATURE)):
            yield from _read_html_table(file)
            return
        if file.suffix != ".xls" or signature != OLE_SIGNATURE:  # the xls format bounds its sheets
            check_zip(file, stream)
            _check_sheet_sizes(file, stream)
        workbook = CalamineWorkbook.from_filelike(stream)
    sheets = {
        name: workbook.get_sheet_by_name(name, load_merged_cells=False)
        for name in _select_sheet_names(file, workbook.sheet_names)
    }
    names = [name for name in sheets if sheets[name].height]
    if not names:
        raise InputError(f"{file.name} has no rows. Export it again.")
    source, main_name = file.source, None
    errors: dict[str, InputError] = {}
    for name in sorted(names, key=lambda name: _estimate_prose_rows(sheets[name]), reverse=True):
        label = f"sheet {name}" if len(workbook.sheet_names) > 1 else ""
        try:
            items = read_table(_build_table(file, sheets[name].iter_rows, label), source)
            columns = next(items, None)
        except InputError as error:
            errors[name] = error
            continue
        if isinstance(columns, Columns):
            if main_name is None:
                source, main_name = source.model_copy(update={"text": columns.text}), name
            yield columns
            yield from items
    if errors and main_name is None:
        raise next(iter(errors.values()))
    for name in errors:
        reason = f"its columns are not those of sheet {main_name}; --sheet selects one sheet"
        yield Skip(f"sheet {name}", reason, unreadable=True)


def _read_html_table(file: InputFile) -> Iterator[Item]:
    """Read the longest table of an HTML file, which some exporters name .xls."""
    html = file.text()
    tables = parse_html(html, file.name).css("tbody") if html.lstrip().startswith("<") else []
    if not tables:
        raise InputError(
            f"{file.name} is neither an Excel workbook nor an HTML table. "
            "Set --format csv if it is delimited text, or save it as xlsx."
        )
    body = max(tables, key=lambda table: len(list(table.iter())))
    rows = [row for section in (body.parent or body).iter() for row in section.iter()]
    for node in body.css("br, p, div, li"):
        node.insert_before("\n")
    grid = [[cell.text() for cell in row.iter()] for row in rows if row.tag == "tr"]
    return read_table(_build_table(file, lambda: grid, ""), file.source)


def _build_table(file: InputFile, iter_cells: Callable[[], Iterable[Any]], label: str) -> Table:
    def iter_records() -> Iterator[Record]:
        return (row for row in enumerate(iter_cells(), 1) if row[1].count("") < len(row[1]))

    name, unit = (f"{file.name} ({label})", f"{label}, row") if label else (file.name, "row")
    if not (sample := list(islice(iter_records(), SAMPLE_RECORDS + (file.source.header_row or 0)))):
        raise InputError(f"{name} has no rows. Export it again.")
    header = Header(sample, file.source, name)
    return Table(name, lambda: header.iter_rows(iter_records(), unit), header.names)


def _select_sheet_names(file: InputFile, names: list[str]) -> list[str]:
    if (requested := file.source.sheet) is None:
        return names
    key = normalize_column_name(requested)
    if matches := [name for name in names if normalize_column_name(name) == key]:
        return matches
    raise InputError(
        f"{file.name} has no sheet {requested!r}. Its sheets are: {', '.join(names)}. "
        "Pick one with --sheet."
    )


def _estimate_prose_rows(sheet: Any) -> float:
    """Estimate the number of rows that hold a sentence. Other rows have a weight of 0.02."""
    sample = [
        any(isinstance(c, str) and (c.count(" ") >= 3 or len(c.encode()) > 40) for c in row)
        for row in islice(sheet.iter_rows(), SAMPLE_RECORDS)
    ]
    return float(sheet.height * (sum(sample) / len(sample) + 0.02))


def _check_sheet_sizes(file: InputFile, stream: IO[bytes]) -> None:
    """Refuse huge sheets: Calamine allocates the bounding rectangle, and aborts if that fails."""
    with zipfile.ZipFile(stream) as archive:
        for name in filter(re.compile(r"xl/worksheets/[^/]+").fullmatch, archive.namelist()):
            with archive.open(name) as xml:
                if _exceeds_cell_limit(xml):
                    raise InputError(
                        f"{file.name} has a sheet that spans more than {limits.SHEET_CELLS:,} "
                        "cells. Delete stray cells far from the table, or save it as CSV."
                    )
    stream.seek(0)


def _exceeds_cell_limit(xml: IO[bytes]) -> bool:
    height = width = 0
    tail = b""
    for block in iter(partial(xml.read, 1 << 20), b""):
        declared = None if tail else _DIMENSION.search(block)
        if declared and _parse_column(declared[1]) * int(declared[2]) <= limits.SHEET_CELLS:
            return False
        # The declared dimension may be missing, or include cells that only have formatting.
        if cells := _FILLED_CELL.findall(tail + block):
            width = max(width, *map(_parse_column, {letters for letters, _ in cells}))
            height = max(height, int(cells[-1][1]))
        if height * width > limits.SHEET_CELLS:
            return True
        tail = block[-100:]
    return False


def _parse_column(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
