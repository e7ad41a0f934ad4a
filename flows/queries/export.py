"""The table that `dccc export` writes: each document's assignment, and optional columns."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dccc_core.errors import InputError
from flows.queries.cache import NO_CACHE
from flows.queries.document_filter import DocumentFilter
from flows.queries.documents import find_documents, to_datetime
from flows.queries.texts import load_layout, load_texts
from flows.rendering.table import Column, Row, Table
from storage.corpus import Corpus
from storage.results.documents import DocumentRow, get_document_rows, list_metadata_columns
from storage.results.topics import list_run_topics
from storage.runs import Run

# In the order of their columns.
INCLUDE_NAMES = ("parent", "secondary", "time", "metadata", "text")
BATCH_ROWS = 10_000
TEXT_BATCH_ROWS = 2000


@dataclass(frozen=True)
class _ColumnGroup:
    columns: list[Column]
    get_values: Callable[[list[DocumentRow]], list[Sequence[Any]]]  # one sequence per column


def open_export(
    corpus: Corpus,
    run: Run,
    include: Collection[str] = (),
    selection: DocumentFilter | None = None,
    limit: int | None = None,
) -> Table:
    """Return the first `limit` matches of `selection`, in the order in which they were stored."""
    if unknown := [name for name in include if name not in INCLUDE_NAMES]:
        raise InputError(f"include takes {', '.join(INCLUDE_NAMES)}; got {unknown[0]!r}.")
    numbers = np.sort(find_documents(corpus, run, selection or DocumentFilter())[:limit])
    groups = _build_groups(corpus, run, include)
    batch_size = TEXT_BATCH_ROWS if "text" in include else BATCH_ROWS

    def iter_batches() -> Iterator[list[Row]]:
        for start in range(0, len(numbers), batch_size):
            with corpus.database.read() as connection:
                batch = numbers[start : start + batch_size].tolist()
                rows = get_document_rows(connection, run, batch)
            if len(rows) < len(batch):
                raise InputError(f"Documents of run {run.id} were deleted meanwhile. Export again.")
            values = (column for group in groups for column in group.get_values(rows))
            yield list(zip(*values, strict=True))

    columns = [column for group in groups for column in group.columns]
    return Table(columns, len(numbers), iter_batches)


def _build_groups(corpus: Corpus, run: Run, include: Collection[str]) -> list[_ColumnGroup]:
    with corpus.database.read() as connection:
        topics = list_run_topics(connection, run)
        metadata_names = list_metadata_columns(connection, run)
    names: dict[int | None, str] = {topic.id: topic.name for topic in topics}
    layout = load_layout(corpus, run, NO_CACHE) if "text" in include else None

    def get_assignments(rows: list[DocumentRow]) -> list[Sequence[Any]]:
        _, ids, topic_ids, confidences, deciders, *_ = zip(*rows, strict=True)
        topic_names = list(map(names.get, topic_ids))
        return [ids, topic_ids, topic_names, confidences, deciders, [run.id] * len(rows)]

    def get_parents(rows: list[DocumentRow]) -> list[Sequence[Any]]:
        parents: dict[int | None, Row] = {t.id: (t.parent_id, t.parent_name) for t in topics}
        return list(zip(*(parents.get(row.topic_id, (None, None)) for row in rows), strict=True))

    def get_secondary_topics(rows: list[DocumentRow]) -> list[Sequence[Any]]:
        topic_ids = [row.secondary_topic_id for row in rows]
        return [topic_ids, list(map(names.get, topic_ids))]

    def get_times(rows: list[DocumentRow]) -> list[Sequence[Any]]:
        return [[None if row.time is None else to_datetime(row.time) for row in rows]]

    def get_metadata(rows: list[DocumentRow]) -> list[Sequence[Any]]:
        objects = json.loads(f"[{','.join(row.metadata or '{}' for row in rows)}]")
        return [[values.get(name) for values in objects] for name in metadata_names]

    def get_texts(rows: list[DocumentRow]) -> list[Sequence[Any]]:
        assert layout is not None
        return [load_texts(corpus, layout, np.array([row.number for row in rows]))]

    default = _ColumnGroup(
        _declare_columns(id="text", topic_id="integer", topic_name="text", confidence="float")
        + _declare_columns(decided_by="text", run_id="integer"),
        get_assignments,
    )
    optional = {
        "parent": _ColumnGroup(
            _declare_columns(parent_id="integer", parent_name="text"), get_parents
        ),
        "secondary": _ColumnGroup(
            _declare_columns(secondary_topic_id="integer", secondary_topic_name="text"),
            get_secondary_topics,
        ),
        "time": _ColumnGroup(_declare_columns(time="time"), get_times),
        "text": _ColumnGroup(_declare_columns(text="text"), get_texts),
    }
    reserved = {column.name for group in (default, *optional.values()) for column in group.columns}
    optional["metadata"] = _ColumnGroup(
        _name_metadata_columns(metadata_names, reserved), get_metadata
    )
    return [default, *(optional[name] for name in INCLUDE_NAMES if name in include)]


def _declare_columns(**kinds: Any) -> list[Column]:
    return [Column(name, kind) for name, kind in kinds.items()]


def _name_metadata_columns(names: list[str], reserved: set[str]) -> list[Column]:
    """Prefix a name that another column has. Case is ignored, as databases ignore it."""
    columns, used = [], set(reserved)
    for name in names:
        unique_name = name
        while unique_name.casefold() in used:
            unique_name = f"metadata_{unique_name}"
        used.add(unique_name.casefold())
        columns.append(Column(unique_name, "text"))
    return columns
