"""Normalization of ids that a spreadsheet, a data frame or a database has reformatted."""

import re
from collections.abc import Callable, Sequence

from flows.sources.tabular.cells import format_cell

_INTEGER = re.compile(r"(\d+|[1-9]\d{0,2}(?:[,\xa0\u202f]\d{3})+)(?:[.,]00?)?")
_TEXT_ESCAPE = re.compile(r"""="(.*)"|'(\d+)""")
_ROUNDED = re.compile(r"\d([.,]\d+)?[Ee]\+\d\d")


def build_id_parser(sample: Sequence[object]) -> Callable[[object], str | None]:
    """Return a function from a cell to its id, or to None if rounding has removed digits."""
    # `1000.0` and `1,000` mean `1000` in a column of integers, but not beside `2.1`.
    numbers = (text for text in map(format_cell, sample) if text[:1].isdigit())
    is_integer_column = all(map(_INTEGER.fullmatch, numbers))
    is_binary_column = any(isinstance(cell, bytes) and _is_binary(cell) for cell in sample)

    def parse_id(cell: object) -> str | None:
        if isinstance(cell, bytes) and (is_binary_column or _is_binary(cell)):
            return cell.hex()
        if isinstance(cell, float) and abs(cell) >= 2**53:
            return None
        if (text := format_cell(cell)).isalnum():
            return text
        if match := _TEXT_ESCAPE.fullmatch(text):
            return match[1] or match[2] or ""
        if is_integer_column and (match := _INTEGER.fullmatch(text)):
            return re.sub(r"\D", "", match[1])
        return None if _ROUNDED.fullmatch(text) else text

    return parse_id


def _is_binary(data: bytes) -> bool:
    text = format_cell(data)
    return text.encode() != data or not text.isprintable()
