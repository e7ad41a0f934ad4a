"""Header detection for tables that are grids of cells: CSV, TSV and workbooks."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import median_low
from typing import Any

from dccc_core.errors import InputError
from flows.sources.records import Row, Skip, Source
from flows.sources.tabular.cells import format_cell
from flows.sources.tabular.columns import NUMBER, TEXT_NAMES, normalize_column_name

Record = tuple[int, list[Any]]  # the 1-based line or row number, and the cells

SAMPLE_RECORDS = 200
_MAX_TITLE_ROWS = 30
_MAX_NAME_LENGTH = 60


class Header:
    """The column names of a grid, found in `sample`, its first non-empty records."""

    def __init__(self, sample: Sequence[Record], source: Source, table_name: str) -> None:
        numbers = [number for number, _ in sample]
        rows = [list(map(format_cell, cells)) for _, cells in sample]
        if source.header_row == 0:
            self.cells, self.last_number = [""] * max(map(len, rows)), 0
        elif source.header_row and source.header_row not in numbers:
            raise InputError(f"{table_name} has no cells in --header-row {source.header_row}.")
        else:
            number = source.header_row
            index = numbers.index(number) if number else _find_header_index(rows, source)
            self.cells, self.last_number = rows[index], numbers[index]
            for number, row in zip(numbers[index + 1 : index + 3], rows[index + 1 :], strict=False):
                if _is_secondary_header(row, self.cells):
                    self.last_number = number
        self.names = _deduplicate_names(self.cells)

    def iter_rows(self, records: Iterable[Record | Skip], unit: str) -> Iterator[Row | Skip]:
        """Yield the data rows. A repeated header sets the column order for the rows below it.

        A record with a negative number is only tested for being a header.
        """
        names = self.names
        names_by_key = dict(zip(_list_keys(self.cells), names, strict=True))
        keys = set(map(_normalize_cell, self.cells)) - {""}
        casefolded = {cell.casefold() for cell in self.cells if cell} | keys
        last = max((index for index, cell in enumerate(self.cells) if cell), default=0)
        for record in records:
            if isinstance(record, Skip):
                yield record
                continue
            number, cells = record
            if 0 < number <= self.last_number:
                continue
            # Two cells are tested first, because normalizing every row is slow.
            for cell in cells[0], cells[last if last < len(cells) else -1]:
                if type(cell) is str and len(cell) < 200 and cell.strip().casefold() in casefolded:
                    row_keys = set(map(_normalize_cell, cells)) - {""}
                    if (
                        row_keys == keys
                        or min(len(keys), len(row_keys)) == len(keys & row_keys) > 1
                    ):
                        names = [names_by_key.get(key, key) for key in _list_keys(cells)]
                        break
            else:
                if number < 0:
                    continue
                if len(cells) > len(names) and "".join(cells[len(names) :]).strip():
                    reason = f"it has {len(cells)} cells for {len(names)} columns; quote its text"
                    yield Skip(f"{unit} {number}", f"{reason} or set --delimiter", unreadable=True)
                else:
                    yield f"{unit} {number}", dict(zip(names, cells, strict=False))


def has_text_column(cells: Sequence[str], source: Source) -> bool:
    names = set(map(normalize_column_name, source.text)) or {"text", *TEXT_NAMES}
    return any(len(cell) < 1000 and normalize_column_name(cell) in names for cell in cells)


def _find_header_index(rows: Sequence[Sequence[str]], source: Source) -> int:
    """Return the index of the first row that is not a title or a note above the table."""
    first = _find_first_full_row(rows, source)
    names = set(map(_normalize_cell, rows[first])) - {""}
    # A note or a row of column groups can resemble a header, but leaves used columns unnamed.
    body = rows[len(rows) // 2 :]
    counts = Counter(column for row in body for column, cell in enumerate(row) if cell and column)
    used_columns = [column for column, count in counts.items() if 2 * count > len(body)]
    for index, row in enumerate(rows[first:_MAX_TITLE_ROWS], first):
        if all(column < len(row) and row[column] for column in used_columns):
            is_data = any(len(cell) > _MAX_NAME_LENGTH or NUMBER.fullmatch(cell) for cell in row)
            is_repeat = len(names) > 1 and names <= set(map(_normalize_cell, row))
            return first if is_data or is_repeat or not has_text_column(row, source) else index
    return first


def _find_first_full_row(rows: Sequence[Sequence[str]], source: Source) -> int:
    cell_counts = [sum(map(bool, row)) for row in rows]
    median_count = median_low(cell_counts[len(rows) // 2 :])
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        if has_text_column(row, source) and cell_counts[index] >= min(2, median_count):
            return index
        next_row = rows[index + 1] if index + 1 < len(rows) else []
        precedes_header = has_text_column(next_row, source) and (
            len(next_row) == 1 or "id" in map(normalize_column_name, next_row)
        )
        # An index column has no name, and a note such as "Exported: | today" is not a header.
        is_full = cell_counts[index] + (not row[0]) >= median_count and not row[0].endswith(":")
        if is_full and not precedes_header:
            return index
    return 0


def _is_secondary_header(row: Sequence[str], header: Sequence[str]) -> bool:
    """Detect the rows of display labels and of JSON descriptors that survey exports add."""
    pairs = zip(map(_normalize_cell, row), map(_normalize_cell, header), strict=False)
    matches = [cell == name for cell, name in pairs if name]
    is_json = len(row) > 1 and all(cell.startswith('{"') for cell in row)
    return is_json or (sum(matches) > 1 and matches[0] and len(set(row) - set(header)) > 1)


def _normalize_cell(cell: object) -> str:
    # Concatenated files leave a BOM before a quote, which the CSV parser then keeps.
    return normalize_column_name(format_cell(cell)).strip('"')


def _list_keys(cells: Sequence[object]) -> list[str]:
    """Return one key per header cell that does not depend on the column order."""
    names = list(map(_normalize_cell, cells))
    return [f"{name}\0{names[:index].count(name)}" for index, name in enumerate(names)]


def _deduplicate_names(header: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for position, name in enumerate(header, 1):
        names[f"{name or 'column'} {position}" if not name or name in names else name] = None
    return list(names)
