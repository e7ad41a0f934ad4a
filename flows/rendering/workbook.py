"""A table as an Excel workbook, in which every text stays a string and is never a formula."""

from datetime import datetime
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from dccc_core.errors import InputError
from flows.rendering.table import Table

MAX_ROWS = 1_048_575  # below the header
MAX_CELL_LENGTH = 32_767  # in UTF-16 code units
_FIRST_YEAR = 1900
_WIDTHS = {"text": 24, "integer": 10, "float": 12, "time": 20}


def write_xlsx(table: Table, file: BinaryIO) -> str | None:
    """Write `table` in constant memory. Return a warning if any cell was truncated."""
    from xlsxwriter import Workbook

    if table.row_count > MAX_ROWS:
        raise InputError(
            f"An Excel sheet holds {MAX_ROWS:,} rows, and the export has {table.row_count:,}. "
            "Select fewer documents with --topic, --where or --since, or write CSV or Parquet."
        )
    truncated_count = 0
    # The rows are buffered in a temporary file, which must be removed after a failure too.
    with TemporaryDirectory() as directory:
        options = {"constant_memory": True, "tmpdir": directory, "use_zip64": True}
        workbook = Workbook(file, options)
        sheet = workbook.add_worksheet("Documents")
        time_format = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        # Without the text format, editing a cell that starts with "=" would make it a formula.
        text_format = workbook.add_format({"num_format": "@"})
        header_format = workbook.add_format({"num_format": "@", "bold": True})
        for index, column in enumerate(table.columns):
            sheet.set_column(index, index, 80 if column.name == "text" else _WIDTHS[column.kind])
            _write_text(sheet, 0, index, column.name, header_format)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, table.row_count, len(table.columns) - 1)
        rows = (row for batch in table.iter_batches() for row in batch)
        for row_index, row in enumerate(rows, 1):
            for index, value in enumerate(row):
                if isinstance(value, datetime) and value.year >= _FIRST_YEAR:
                    sheet.write_datetime(row_index, index, value.replace(tzinfo=None), time_format)
                elif isinstance(value, str | datetime):
                    truncated_count += _write_text(sheet, row_index, index, str(value), text_format)
                elif value is not None:
                    sheet.write_number(row_index, index, value)
        workbook.close()
    if not truncated_count:
        return None
    return (
        f"Cells truncated to Excel's limit of {MAX_CELL_LENGTH:,} characters: "
        f"{truncated_count:,}. CSV, JSONL and Parquet hold whole texts."
    )


def _write_text(sheet: Any, row: int, column: int, text: str, cell_format: Any) -> bool:
    """Write `text` as a string, and return whether it was truncated."""
    is_truncated = (
        2 * len(text) > MAX_CELL_LENGTH and len(text.encode("utf-16-le")) > 2 * MAX_CELL_LENGTH
    )
    if is_truncated:
        units = text.encode("utf-16-le")[: 2 * (MAX_CELL_LENGTH - 1)]
        text = units.decode("utf-16-le", "ignore") + "…"
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter takes such a string for its own markup, and would not escape it.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], cell_format)
    else:
        sheet.write_string(row, column, text, cell_format)
    return is_truncated
