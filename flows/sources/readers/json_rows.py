"""JSON and JSON Lines files."""

import json
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from dccc_core.errors import InputError
from dccc_core.text.cleaning import clean_text
from flows.sources import limits
from flows.sources.input_file import InputFile
from flows.sources.records import Item, Row, Skip
from flows.sources.tabular.headers import has_text_column
from flows.sources.tabular.tables import Table, read_table

_decode_json = json.JSONDecoder(strict=False).decode


def read_json(file: InputFile) -> Iterator[Item]:
    """Read either layout under either suffix: the first two lines decide where they can."""
    lines = (line.strip() for line in file.iter_lines() if line and not line.isspace())
    first, second, *_ = [*islice(lines, 2), "", ""]
    is_json_lines = first.startswith("{") and first.endswith("}") and second
    if not is_json_lines and (file.suffix == ".json" or first == "[" or first.startswith("[{")):
        return read_table(_load_table(file), file.source)

    def iter_rows(offset: int = 0, first_line: int = 1) -> Iterator[Row | Skip]:
        path = file.source.records
        for number, line in enumerate(file.iter_lines(offset), first_line):
            location = f"line {number}"
            if line is None:
                yield Skip(location, limits.TOO_LONG, unreadable=True)
            elif not line.isspace():
                try:
                    if not path:
                        yield _build_row(location, _decode_json(line))
                    elif records := _select_records(_decode_json(line), path):
                        yield from (_build_row(location, record) for record in records)
                    else:
                        yield Skip(location, f"it has nothing at --records {path}")
                except ValueError, RecursionError:
                    yield Skip(location, "it is not valid JSON", unreadable=True)

    appended_rows = iter_rows(*file.start) if file.start else None
    return read_table(Table(file.name, iter_rows, appended_rows=appended_rows), file.source)


def _load_table(file: InputFile) -> Table:
    try:
        value = _decode_json(file.text())
    except json.JSONDecodeError as error:
        raise InputError(
            f"{file.name} is not valid JSON at line {error.lineno}, column {error.colno}. "
            "Correct it, or export it again."
        ) from None
    path = file.source.records
    records = _select_records(value, path) if path else _infer_records(value, file)
    if path and not records:
        raise InputError(f"{file.name} has nothing at --records {path}. Check the key names.")
    return Table(file.name, lambda: (_build_row(f"item {n}", r) for n, r in enumerate(records, 1)))


def _build_row(location: str, record: object) -> Row | Skip:
    if isinstance(record, dict):
        return location, _flatten_record(record)
    if isinstance(record, str):
        return location, {"text": record}
    return Skip(location, "it is neither a JSON object nor a string")


def _flatten_record(record: Mapping[str, Any]) -> Mapping[str, Any]:
    """Name the fields of nested objects by their paths, such as fields.summary."""
    if dict not in map(type, record.values()) and "".join(record).isprintable():
        return record
    cells: dict[str, object] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            cells |= {f"{clean_text(key)}.{k}": cell for k, cell in _flatten_record(value).items()}
        if not isinstance(value, dict) or value.get("type") == "doc":  # rich text is one cell
            cells[clean_text(key)] = value
    return cells


def _select_records(value: object, path: str) -> list[Any]:
    """Return the values at the dotted `path`, descending into lists. "." selects `value`."""
    records = value if isinstance(value, list) else [value]
    for key in filter(None, path.split(".")):
        fields = (record[key] for record in records if isinstance(record, dict) and key in record)
        records = [r for field in fields for r in (field if isinstance(field, list) else [field])]
    return records


def _infer_records(value: object, file: InputFile) -> list[Any]:
    """Return an array, the rows of a data frame, the only array in an envelope, or one object."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    fields = list(value.values())
    has_text = has_text_column(list(value), file.source)
    if (
        "columns" in value
        and isinstance(value.get("data"), list)
        and list in map(type, value["data"])
    ):
        return [dict(zip(map(str, value["columns"]), row, strict=True)) for row in value["data"]]
    if fields and all(isinstance(f, dict) and f.keys() == fields[0].keys() for f in fields):
        if has_text and all(map(str.isdigit, fields[0])):
            return [{name: value[name][key] for name in value} for key in fields[0]]
        if len(fields) > 1 and has_text_column(list(fields[0]), file.source):
            return [{"id": key} | record for key, record in value.items()]
    arrays = {
        path: field
        for path, field in _flatten_record(value).items()
        if isinstance(field, list) and field and isinstance(field[0], dict)
    }
    if has_text and not arrays and all(isinstance(field, list) for field in fields):
        return [dict(zip(value, row, strict=True)) for row in zip(*fields, strict=True)]
    has_text = has_text_column([k.rpartition(".")[2] for k in _flatten_record(value)], file.source)
    is_record = isinstance(value.get("text"), str) or ("id" in value and has_text)
    nested = [path for path in arrays if has_text_column(list(arrays[path][0]), file.source)]
    if not arrays or (is_record and not (file.named and nested)):
        return [value]
    if is_record or len(arrays) > 1:
        raise InputError(
            f"{file.name} has arrays of records at: {', '.join(arrays)}. "
            "Pick one with --records, or read the file as one record with '--records .'."
        )
    return next(iter(arrays.values()))
