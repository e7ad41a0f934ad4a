"""Reads a categories file: a table, a JSON object or a text file."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from dccc_core.categories.records import (
    MAX_CATEGORIES,
    Categories,
    Category,
    get_category_key,
    normalize_name,
)
from dccc_core.errors import InputError
from dccc_core.text.cleaning import clean_text
from flows.sources.decoding import decode_text
from flows.sources.records import SourceNotFoundError
from flows.sources.tabular.cells import format_cell
from flows.sources.tabular.columns import normalize_column_name

MAX_FILE_BYTES = 10_000_000

_COLUMN_NAMES = {
    "name": ("name", "category", "topic", "label"),
    "keywords": ("keywords", "keyword"),
    "examples": ("examples", "example", "text"),
}
_KEYWORD_SEPARATOR = re.compile(r"[,;|\n，；、]")


def read_categories(path: str) -> Categories:
    """Return the categories in the file at `path`. Entries with one name are combined."""
    if not os.path.isfile(path):  # noqa: PTH113
        raise SourceNotFoundError(f"The categories file {path} does not exist.")
    by_key: dict[str, Category] = {}
    for entry in _iter_entries(Path(path)):
        name, keywords, examples = (_get_values(entry, role) for role in _COLUMN_NAMES)
        if not (key := get_category_key(" ".join(name))):
            if keywords or examples:
                raise InputError(f"{path} has an entry without a name. Give it a 'name'.")
            continue
        category = by_key.setdefault(key, Category(normalize_name(" ".join(name)), [], []))
        parts = (part.strip() for value in keywords for part in _KEYWORD_SEPARATOR.split(value))
        category.keywords.extend(filter(None, parts))
        category.examples.extend(examples)
    if not 0 < len(by_key) <= MAX_CATEGORIES:
        raise InputError(
            f"{path} must define 1 to {MAX_CATEGORIES:,} categories; got {len(by_key):,}. "
            "Give each a 'name', and 'keywords' or 'examples'."
        )
    return Categories([by_key[key] for key in sorted(by_key)])


def _get_values(entry: dict[str, object], role: str) -> list[str]:
    """Return the non-blank values of the entry's column for `role`; a list gives several."""
    cells = {normalize_column_name(column): value for column, value in entry.items()}
    value = next((cells[name] for name in _COLUMN_NAMES[role] if name in cells), None)
    return list(filter(None, map(format_cell, value if isinstance(value, list) else [value])))


def _iter_entries(file: Path) -> Iterator[dict[str, object]]:
    try:
        if (size := file.stat().st_size) > MAX_FILE_BYTES:
            raise InputError(
                f"The categories file {file} has {size:,} bytes, above the limit of "
                f"{MAX_FILE_BYTES:,}. Pass many examples as documents, with --train-label."
            )
        data = file.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the categories file {file}: {error.strerror}.") from None
    match file.suffix.lower():
        case ".txt":
            for line in decode_text(data, None, str(file)).splitlines():
                name, _, keywords = clean_text(line).replace("：", ":").partition(":")
                yield {"name": name, "keywords": keywords}
        case ".json":
            yield from _iter_json_entries(decode_text(data, None, str(file)), file)
        case ".csv" | ".tsv" | ".xlsx" | ".jsonl" | ".parquet":
            yield from _iter_table_entries(file)
        case suffix:
            raise InputError(
                "A categories file must be .csv, .tsv, .xlsx, .parquet, .json, .jsonl or .txt; "
                f"got {suffix!r} in {file}."
            )


def _iter_json_entries(text: str, file: Path) -> Iterator[dict[str, object]]:
    """Accept an array of entries, or an object that maps names to keywords or to entries."""
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The categories file {file} is not valid JSON: {error}.") from None
    if isinstance(content, dict) and list(content) == ["categories"]:
        content = content["categories"]
    if isinstance(content, dict):
        for name, value in content.items():
            yield (value if isinstance(value, dict) else {"keywords": value}) | {"name": name}
    elif isinstance(content, list):
        yield from (item if isinstance(item, dict) else {"name": item} for item in content)


def _iter_table_entries(file: Path) -> Iterator[dict[str, object]]:
    from flows.sources.catalog import detect_columns, list_partitions, read_partition
    from flows.sources.records import Document, Source

    [partition] = list_partitions(Source(location=str(file)), ignore=())
    errors = []
    for name in _COLUMN_NAMES["name"]:
        header_row = 1 if file.suffix.lower() in (".csv", ".tsv", ".xlsx") else None
        source = Source(location=str(file), text=(name,), header_row=header_row)
        try:
            columns = detect_columns(source, partition)
        except InputError as error:
            errors.append(str(error).partition(" Pick one with")[0])
            continue
        source = source.model_copy(update={"metadata": columns.available if columns else ()})
        for item in read_partition(source, partition):
            if isinstance(item, Document):
                yield dict(item.metadata or {})
        return
    raise InputError(f"Cannot read the categories file: {errors[0]}")
