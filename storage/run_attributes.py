"""The definition of "the time and metadata that this document version had in that run"."""

from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, FromClause, and_, case

from storage.schema import documents, superseded_attributes

_superseded = superseded_attributes.c


class AttributeColumns(NamedTuple):
    """The attributes as of one run. Select them from `source`, which includes `documents`."""

    source: FromClause
    time: ColumnElement[Any]
    metadata: ColumnElement[Any]


def join_attributes(source: FromClause, run_id: int | ColumnElement[int]) -> AttributeColumns:
    """Join the attributes of run `run_id` to `source`, which must include `documents`."""
    condition = and_(
        _superseded.corpus_id == documents.c.corpus_id,
        _superseded.number == documents.c.number,
        filter_superseded_at(run_id),
    )
    time, metadata = (
        case((_superseded.number.is_(None), documents.c[name]), else_=_superseded[name])
        for name in ("time", "metadata")
    )
    return AttributeColumns(source.outerjoin(superseded_attributes, condition), time, metadata)


def filter_superseded_at(run_id: int | ColumnElement[int]) -> ColumnElement[bool]:
    return (_superseded.added_run_id <= run_id) & (_superseded.retired_run_id > run_id)
