"""Conversion of the rows of any table to documents."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from glob import has_magic
from itertools import chain, islice
from pathlib import Path

from dccc_core.errors import InputError
from dccc_core.text.markup import extract_cell_text
from flows.sources.cleaning import ContentIds, build_document
from flows.sources.objects import is_object_url
from flows.sources.records import Columns, Document, Item, Row, Skip, Source
from flows.sources.tabular.cells import format_cell
from flows.sources.tabular.columns import choose_columns
from flows.sources.tabular.dates import DateParser, is_date
from flows.sources.tabular.ids import build_id_parser

Sample = Sequence[Mapping[str, object]]

SAMPLE_ROWS = 1000
_EXPORT_COLUMNS = {"id", "topic_id", "topic_name", "confidence", "decided_by", "run_id"}
_TOTALS = re.compile(r"((grand |sub-?)?totals?|sum|summe|gesamt|合计|总计):?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    name: str
    iter_rows: Callable[[], Iterator[Row | Skip]]  # may be called more than once
    header: Sequence[str] = ()  # if empty, the keys of the sampled rows
    primary_key: str | None = None
    select_rows: Callable[[Columns], Iterator[Row | Skip]] | None = None  # only the used columns
    appended_rows: Iterator[Row | Skip] | None = None  # read instead of all rows


def read_table(table: Table, source: Source) -> Iterator[Item]:
    """Yield the chosen columns, then one document or skip per row."""
    rows = table.iter_rows()
    head = list(islice(rows, SAMPLE_ROWS))
    sample = [row[1] for row in head if not isinstance(row, Skip)]
    names = table.header or list(dict.fromkeys(chain.from_iterable(sample)))
    if _is_own_export(set(names), source):
        return
    if not names:
        causes = (f" ({row.location}: {row.reason})" for row in head if isinstance(row, Skip))
        raise InputError(f"{table.name} has no readable rows{next(causes, '')}. Export it again.")
    values = {name: [format_cell(row.get(name))[:2000] for row in sample] for name in names}
    columns = choose_columns(table.name, values, source, table.primary_key)
    yield columns
    convert_row = _build_row_converter(table, columns, sample, source)
    rows = table.select_rows(columns) if table.select_rows else chain(head, rows)
    items = map(convert_row, table.appended_rows or rows)
    if columns.is_id_guessed:
        yield from _disambiguate_ids(items, map(convert_row, rows if table.appended_rows else ()))
    else:
        yield from items


def _is_own_export(names: set[str], source: Source) -> bool:
    """An export with extra columns may hold texts, so it is read if the source is that table."""
    if source.id in source.text:  # the rows are read for their cells, as corrections are
        return False
    if names > _EXPORT_COLUMNS:
        if is_object_url(source.location):
            return has_magic(source.location) or not Path(source.location).suffix
        return "://" not in source.location and not Path(source.location).is_file()
    return names == _EXPORT_COLUMNS


def _build_row_converter(
    table: Table, columns: Columns, sample: Sample, source: Source
) -> Callable[[Row | Skip], Document | Skip]:
    parse_id = build_id_parser([row.get(columns.id) for row in sample] if columns.id else [])
    parse_time = _build_time_parser(table, columns.time, sample, source) if columns.time else None
    compute_content_id = ContentIds()
    first_name, *other_names = columns.text
    metadata_columns = list(zip(source.metadata or (), columns.metadata, strict=True))

    def convert_row(row: Row | Skip) -> Document | Skip:
        if isinstance(row, Skip):
            return row
        location, cells = row
        if (id := parse_id(cells.get(columns.id)) if columns.id else "") is None:
            reason = "its id is a rounded number; export the ids as text, or set --id"
            return Skip(location, reason, unreadable=True)
        try:
            text = extract_cell_text(format_cell(cells.get(first_name)))
            for name in other_names:
                if cell_text := extract_cell_text(format_cell(cells.get(name))):
                    text = f"{text}\n{cell_text}" if text else cell_text
        except InputError as error:
            return Skip(location, str(error), id or None)
        if columns.id and len(text) < 40 and _TOTALS.fullmatch(id or text.partition("\n")[0]):
            return Skip(location, "it is a row of totals")
        if text and not id:
            id = compute_content_id(text)
        label = format_cell(cells.get(columns.label)) if columns.label else ""
        item = build_document(id, text, location, label or None)
        if columns.train_label and isinstance(item, Document):
            item.train_label = format_cell(cells.get(columns.train_label)) or None
        if metadata_columns and isinstance(item, Document):
            item.metadata = {
                key: value
                for key, name in metadata_columns
                if (value := format_cell(cells.get(name)))
            }
        if parse_time and columns.time and isinstance(item, Document):
            try:
                item.time = parse_time(cells.get(columns.time), location)
            except InputError:
                raise
            except ValueError:
                return Skip(location, f"its {columns.time!r} is not a date", id)
        return item

    return convert_row


def _disambiguate_ids(items: Iterable[Item], earlier_items: Iterable[Item]) -> Iterator[Item]:
    """Append a content id to an id that repeats with another text, so that no row is lost."""
    first_hashes: dict[str, int] = {}
    for item in earlier_items:
        if isinstance(item, Document):
            first_hashes.setdefault(item.id, hash(item.text))
    for item in items:
        if isinstance(item, Document):
            text_hash = hash(item.text)
            if first_hashes.setdefault(item.id, text_hash) != text_hash:
                item.id = f"{item.id}#{ContentIds()(item.text)}"
        yield item


def _build_time_parser(table: Table, column: str, sample: Sample, source: Source) -> DateParser:
    def iter_values() -> Iterator[object]:
        return (row[1].get(column) for row in table.iter_rows() if not isinstance(row, Skip))

    values = list(filter(None, (format_cell(row.get(column)) for row in sample)))
    if values and not any(map(is_date, values)):
        raise InputError(
            f"{table.name} has no dates in column {column!r}. "
            "Write them like 2024-12-31, or pick another column with --time."
        )
    return DateParser(table.name, source.date_order, iter_values)
