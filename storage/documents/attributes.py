"""A document's attributes: its time and its metadata columns. They never reach a fit.

A row of `documents` has the latest values. When they change without the text, the version keeps
its number, and the previous values move to `superseded_attributes` for the earlier runs.
"""

import json
from collections.abc import Mapping

from sqlalchemy import (
    Connection,
    delete,
    exists,
    func,
    insert,
    literal,
    or_,
    select,
)

from storage.corpus import Corpus
from storage.database import iter_batches
from storage.documents.snapshots import Numbers
from storage.run_attributes import AttributeColumns, filter_superseded_at, join_attributes
from storage.runs import Run
from storage.schema import documents, superseded_attributes

_superseded = superseded_attributes.c
_encode_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode


def encode_metadata(values: Mapping[str, str] | None) -> str | None:
    """Return canonical JSON, so that equal values are equal strings; None if there are none."""
    return _encode_json(values) if values else None


def get_attribute_columns(connection: Connection, run: Run) -> AttributeColumns:
    """Return the attributes of `run`, without the join if none has changed since."""
    has_changes = exists().where(
        _superseded.corpus_id == run.corpus_id, filter_superseded_at(run.id)
    )
    if connection.scalar(select(has_changes)):
        return join_attributes(documents, run.id)
    return AttributeColumns(documents, documents.c.time, documents.c.metadata)


def archive_attributes(
    connection: Connection, corpus: Corpus, run_id: int, numbers: Numbers
) -> None:
    """Copy the attributes of the versions `numbers`, before run `run_id` overwrites them."""
    last_change = select(func.max(_superseded.retired_run_id)).where(
        _superseded.corpus_id == corpus.id, _superseded.number == documents.c.number
    )
    query = select(
        documents.c.corpus_id,
        documents.c.number,
        literal(run_id),
        func.coalesce(last_change.scalar_subquery(), documents.c.added_run_id),
        documents.c.time,
        documents.c.metadata,
    ).where(documents.c.corpus_id == corpus.id)
    for batch in iter_batches(numbers.tolist()):
        rows = query.where(documents.c.number.in_(batch))
        connection.execute(insert(superseded_attributes).from_select(_superseded.keys(), rows))


def remove_unused_attributes(connection: Connection, corpus: Corpus, run_ids: list[int]) -> None:
    """Delete the superseded attributes that none of the runs `run_ids` shows."""
    is_used = or_(literal(False), *map(filter_superseded_at, run_ids))
    statement = delete(superseded_attributes).where(_superseded.corpus_id == corpus.id)
    connection.execute(statement.where(~is_used))


def remove_orphaned_attributes(connection: Connection, corpus: Corpus) -> None:
    """Delete the superseded attributes of the versions that were deleted."""
    has_version = exists().where(
        documents.c.corpus_id == corpus.id, documents.c.number == _superseded.number
    )
    statement = delete(superseded_attributes).where(_superseded.corpus_id == corpus.id)
    connection.execute(statement.where(~has_version))
