"""Selects a run's documents by topic, time and metadata, and reads their columns in bulk.

Columns are fetched as one concatenated string each, which is five times faster than rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import BigInteger, ColumnElement, Connection, Text, cast, func, or_, select

from storage.documents.attributes import encode_metadata, get_attribute_columns
from storage.documents.snapshots import Numbers
from storage.run_membership import filter_versions_at
from storage.runs import Run
from storage.schema import assignments, documents, runs

NO_TOPIC = -1
NO_TIME = -(10**12)  # before the year 1
# Keeps a concatenated value far below both databases' limit of 1 GB.
METADATA_BATCH_ROWS = 50_000


@dataclass(frozen=True)
class Conditions:
    """Every condition must hold. A tuple lists alternatives."""

    topic_ids: tuple[int, ...] | None = None
    metadata: tuple[tuple[str, tuple[str, ...]], ...] = ()  # columns and their values; "" is blank
    start: float | None = None  # Unix time, inclusive
    stop: float | None = None  # exclusive


class DocumentRow(NamedTuple):
    number: int
    id: str
    topic_id: int | None
    confidence: float
    decided_by: str
    time: float | None
    metadata: str | None  # a JSON object
    secondary_topic_id: int | None


def list_metadata_columns(connection: Connection, run: Run) -> list[str]:
    """Return the names of the metadata columns of the sources that `run` read."""
    query = select(runs.c.sources).where(
        runs.c.corpus_id == run.corpus_id, runs.c.id <= run.id, runs.c.sources.is_not(None)
    )
    sources = connection.scalar(query.order_by(runs.c.id.desc()).limit(1)) or []
    return list(dict.fromkeys(name for source in sources for name in source.get("metadata") or ()))


def select_numbers(connection: Connection, run: Run, conditions: Conditions) -> Numbers:
    """Return the version numbers of the matching documents, in ascending order."""
    [numbers] = _select_integers(connection, run, conditions, with_time=False)
    return np.sort(numbers, kind="stable")


def select_newest_numbers(connection: Connection, run: Run, conditions: Conditions) -> Numbers:
    """Return the matching version numbers by descending time, then descending number."""
    numbers, seconds = _select_integers(connection, run, conditions, with_time=True)
    return numbers[np.lexsort((numbers, seconds))[::-1]]


def get_topic_ids(connection: Connection, run: Run, numbers: Numbers) -> Numbers:
    """Return the topic id of each of the run's version `numbers`, or NO_TOPIC."""
    columns = assignments.c.number, func.coalesce(assignments.c.topic_id, NO_TOPIC)
    query = select(*map(_concatenate_column, columns)).where(
        assignments.c.fit_run_id == run.fit_run_id
    )
    assigned_numbers, topic_ids = map(_parse_integers, connection.execute(query).one())
    by_number = np.full(assigned_numbers.max(initial=0) + 1, NO_TOPIC)
    by_number[assigned_numbers] = topic_ids
    return by_number[numbers]


def iter_metadata_batches(connection: Connection, run: Run) -> Iterator[tuple[Numbers, str]]:
    """Yield version numbers and their metadata as JSON lines, for all documents of `run`."""
    source, _, metadata = get_attribute_columns(connection, run)
    lines = func.aggregate_strings(func.coalesce(metadata, "{}"), "\n")
    query = select(_concatenate_column(documents.c.number), lines).select_from(source)
    query = query.where(filter_versions_at(run.corpus_id, run.id))
    last_number = select(func.max(documents.c.number)).where(documents.c.corpus_id == run.corpus_id)
    for start in range(0, (connection.scalar(last_number) or 0) + 1, METADATA_BATCH_ROWS):
        in_batch = documents.c.number.between(start, start + METADATA_BATCH_ROWS - 1)
        numbers, text = connection.execute(query.where(in_batch)).one()
        if numbers:
            yield _parse_integers(numbers), text


def find_version_number(connection: Connection, run: Run, document_id: str) -> int | None:
    query = select(documents.c.number).where(
        filter_versions_at(run.corpus_id, run.id), documents.c.id == document_id
    )
    number: int | None = connection.scalar(query)
    return number


def get_document_rows(connection: Connection, run: Run, numbers: list[int]) -> list[DocumentRow]:
    """Return the rows of up to 10,000 version `numbers`, in that order, without erased ones."""
    source, time, metadata = get_attribute_columns(connection, run)
    first, last = min(numbers), max(numbers)
    is_dense = last - first < 2 * len(numbers)
    query = (
        select(documents.c.number, documents.c.id)
        .add_columns(assignments.c.topic_id, assignments.c.confidence, assignments.c.decided_by)
        .add_columns(time, metadata, assignments.c.secondary_topic_id)
        .select_from(source.join(assignments, assignments.c.number == documents.c.number))
        .where(documents.c.corpus_id == run.corpus_id, assignments.c.fit_run_id == run.fit_run_id)
        .where(
            documents.c.number.between(first, last) if is_dense else documents.c.number.in_(numbers)
        )
    )
    rows = {row[0]: row for row in connection.execute(query).all()}
    return [DocumentRow._make(rows[number]) for number in numbers if number in rows]


def _select_integers(
    connection: Connection, run: Run, conditions: Conditions, *, with_time: bool
) -> list[Numbers]:
    source, time, metadata = get_attribute_columns(connection, run)
    seconds = func.coalesce(cast(time, BigInteger), NO_TIME)
    columns = [documents.c.number, seconds] if with_time else [documents.c.number]
    query = select(*map(_concatenate_column, columns)).select_from(source)
    query = query.where(filter_versions_at(run.corpus_id, run.id))
    if conditions.topic_ids is not None:
        in_topics = select(assignments.c.number).where(
            assignments.c.fit_run_id == run.fit_run_id,
            func.coalesce(assignments.c.topic_id, NO_TOPIC).in_(conditions.topic_ids),
        )
        query = query.where(documents.c.number.in_(in_topics))
    if conditions.start is not None:
        query = query.where(time >= conditions.start)
    if conditions.stop is not None:
        query = query.where(time < conditions.stop)
    for name, values in conditions.metadata:
        query = query.where(_filter_metadata(connection, metadata, name, values))
    return list(map(_parse_integers, connection.execute(query).one()))


def _filter_metadata(
    connection: Connection, metadata: ColumnElement[Any], name: str, values: Sequence[str]
) -> ColumnElement[bool]:
    """Search the canonical JSON for `"name":"value"`, which is faster than parsing it."""
    find = func.instr if connection.dialect.name == "sqlite" else func.strpos

    def filter_value(value: str) -> ColumnElement[bool]:
        pair = (encode_metadata({name: value}) or "")[1:-1]
        if value:
            return find(metadata, pair) > 0
        return find(func.coalesce(metadata, ""), pair[:-1]) == 0  # blank values are not stored

    return or_(*map(filter_value, values))


def _concatenate_column(column: ColumnElement[Any]) -> ColumnElement[str]:
    return func.aggregate_strings(cast(column, Text), ",")


def _parse_integers(text: str | None) -> Numbers:
    return np.fromstring(text or "", np.int64, sep=",")
