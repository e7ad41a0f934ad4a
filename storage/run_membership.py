"""The definition of "this document version belongs to that run"."""

from sqlalchemy import ColumnElement, and_, or_

from storage.schema import documents


def filter_versions_at(
    corpus_id: int | ColumnElement[int], run_id: int | ColumnElement[int]
) -> ColumnElement[bool]:
    """Return a predicate for the rows of `documents` that were current when the run finished."""
    return and_(
        documents.c.corpus_id == corpus_id,
        documents.c.added_run_id <= run_id,
        or_(documents.c.retired_run_id.is_(None), documents.c.retired_run_id > run_id),
    )
