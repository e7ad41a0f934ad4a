"""The export as CSV, JSON, JSONL, Parquet or a workbook, each written as a stream."""

import codecs
import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain
from typing import Any, BinaryIO

from flows.rendering.control_characters import escape_control_characters, escape_json_controls
from flows.rendering.table import Column, Table
from flows.rendering.workbook import write_xlsx
from storage.database import iter_batches

BATCHES_PER_ROW_GROUP = 10

# A spreadsheet evaluates a cell with this prefix as a formula, unless it is a plain number.
FORMULA = re.compile(r"(?![+-]\d+(?:\.\d+)?\Z)(?:\s*[=+\-@＝＋－＠]|[\t\r])")
# Spreadsheets may split a line at these too, which starts another cell.
OTHER_DELIMITER = re.compile(r"([;\t])(?=[ \"]*[=+\-@＝＋－＠])")


def write_csv(table: Table, file: BinaryIO) -> None:
    # Excel needs a byte order mark to read UTF-8, but a program on a pipe would read it as text.
    if file.seekable():
        file.write(codecs.BOM_UTF8)
    _write_csv_rows([map(escape_formula, table.names)], file)
    for batch in table.iter_batches():
        columns = map(_format_csv_cells, table.columns, zip(*batch, strict=True), strict=True)
        _write_csv_rows(zip(*columns, strict=True), file)


def write_jsonl(table: Table, file: BinaryIO) -> None:
    for objects in _iter_json_batches(table):
        file.write("".join(f"{line}\n" for line in objects).encode())


def write_json(table: Table, file: BinaryIO) -> None:
    file.write(b"[")
    for index, objects in enumerate(_iter_json_batches(table)):
        file.write(((",\n" if index else "\n") + ",\n".join(objects)).encode())
    file.write(b"\n]\n")


def write_parquet(table: Table, file: BinaryIO) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    types = {"text": pa.string(), "integer": pa.int32(), "float": pa.float64()}
    types["time"] = pa.timestamp("us", "UTC")
    schema = pa.schema((column.name, types[column.kind]) for column in table.columns)
    with parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        for batches in iter_batches(table.iter_batches(), BATCHES_PER_ROW_GROUP):
            columns = zip(*chain.from_iterable(batches), strict=True)
            writer.write_table(pa.table(list(map(list, columns)), schema=schema))


# A writer may return a warning for the user.
WRITERS: dict[str, Callable[[Table, BinaryIO], str | None]] = {
    "csv": write_csv,
    "json": write_json,
    "jsonl": write_jsonl,
    "parquet": write_parquet,
    "xlsx": write_xlsx,
}

_encode_json = json.JSONEncoder(ensure_ascii=False, default=datetime.isoformat).encode


def _iter_json_batches(table: Table) -> Iterator[list[str]]:
    names = table.names
    for batch in table.iter_batches():
        objects = (dict(zip(names, row, strict=True)) for row in batch)
        yield [escape_json_controls(_encode_json(values)) for values in objects]


def _format_csv_cells(column: Column, cells: Sequence[Any]) -> Iterable[Any]:
    if column.kind == "time":
        return (cell and cell.isoformat() for cell in cells)
    if column.kind == "text":
        escaped = {cell: cell and escape_formula(cell) for cell in set(cells)}
        return map(escaped.get, cells)
    return cells


def _write_csv_rows(rows: Iterable[Iterable[Any]], file: BinaryIO) -> None:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    lines = text.getvalue()
    if file.isatty():
        lines = escape_control_characters(lines.replace("\r\n", "\n"))
    file.write(lines.encode())


def escape_formula(cell: str) -> str:
    """Prefix each formula in `cell` with an apostrophe, so that spreadsheets treat it as text."""
    if ";" in cell or "\t" in cell:
        cell = OTHER_DELIMITER.sub(r"\1'", cell)
    return f"'{cell}" if FORMULA.match(cell) else cell
