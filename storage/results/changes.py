"""The documents whose published rows may differ between two runs, in either order."""

from collections.abc import Collection

from sqlalchemy import Connection, exists, or_, select

from storage.run_membership import filter_versions_at
from storage.runs import Run
from storage.schema import assignments, documents


def list_changed_numbers(
    connection: Connection, previous: Run, run: Run, topic_ids: Collection[int]
) -> list[int]:
    """Return the versions of `run` that are new, are assigned differently or are in `topic_ids`."""
    if previous.id == run.id and not topic_ids:
        return []
    conditions = [~filter_versions_at(run.corpus_id, previous.id)]
    is_assignment = (
        assignments.c.fit_run_id == run.fit_run_id,
        assignments.c.number == documents.c.number,
    )
    if topic_ids:
        conditions.append(exists().where(*is_assignment, assignments.c.topic_id.in_(topic_ids)))
    if previous.fit_run_id != run.fit_run_id:
        old = assignments.alias()
        conditions.append(
            ~exists().where(
                *is_assignment,
                old.c.fit_run_id == previous.fit_run_id,
                old.c.number == assignments.c.number,
                old.c.topic_id.is_not_distinct_from(assignments.c.topic_id),
                old.c.confidence == assignments.c.confidence,
                old.c.decided_by == assignments.c.decided_by,
            )
        )
    query = select(documents.c.number).where(filter_versions_at(run.corpus_id, run.id))
    return list(connection.scalars(query.where(or_(*conditions)).order_by(documents.c.number)))


def list_retired_ids(connection: Connection, previous: Run, run: Run) -> list[str]:
    """Return the ids of the versions that `previous` has and `run` lacks, edited ones included."""
    if previous.id == run.id:
        return []
    query = select(documents.c.id).where(
        filter_versions_at(run.corpus_id, previous.id), ~filter_versions_at(run.corpus_id, run.id)
    )
    return list(connection.scalars(query))
