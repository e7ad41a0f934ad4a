"""Writes and reads the topic assignment of each document in a run."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Select, func, select

from dccc_core.results import Predictions
from storage.database import load_rows
from storage.documents.snapshots import Numbers
from storage.results.topics import list_run_topics
from storage.run_membership import filter_versions_at
from storage.runs import Run
from storage.schema import assignments, documents

BLOCK_ROWS = 50_000


class Assignment(NamedTuple):
    id: str
    topic_id: int | None
    topic_name: str | None
    confidence: float
    decided_by: str
    run_id: int


def list_deciders(predictions: Predictions, rows: Any = slice(None)) -> list[str]:
    """Return the `decided_by` value of each of `rows`."""
    names = np.array(["classifier", "consensus", "unassigned", "user"], object)
    name_indices = np.where(predictions.cluster[rows] < 0, 2, predictions.by_consensus[rows])
    return list(names[np.where(predictions.by_user[rows], 3, name_indices)])


def add_assignments(
    connection: Connection,
    fit_run_id: int,
    numbers: Numbers,
    predictions: Predictions,
    topic_ids: Sequence[int],
) -> None:
    """Insert the predictions for the version numbers above the last that the fit has stored."""
    query = select(func.max(assignments.c.number)).where(assignments.c.fit_run_id == fit_run_id)
    last_number = connection.scalar(query)
    first_row = 0 if last_number is None else int(np.searchsorted(numbers, last_number, "right"))
    rows = build_assignment_rows(fit_run_id, numbers, predictions, topic_ids, first_row)
    load_rows(connection, assignments, assignments.c.keys(), rows)


def build_assignment_rows(
    fit_run_id: int,
    numbers: Numbers,
    predictions: Predictions,
    topic_ids: Sequence[int],
    first_row: int = 0,
) -> Iterator[tuple[Any, ...]]:
    """Yield a row of `assignments` for each version in `numbers`, from index `first_row`."""
    # Index -1 selects the appended None, so an unassigned document has no topic.
    topic_by_cluster = np.array([*topic_ids, None], object)
    for start in range(first_row, len(numbers), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        yield from zip(
            repeat(fit_run_id),
            numbers[block].tolist(),
            topic_by_cluster[predictions.cluster[block]],
            predictions.confidence[block].astype(float).round(4).tolist(),
            list_deciders(predictions, block),
            topic_by_cluster[predictions.secondary[block]],
        )


def select_assigned_documents(run: Run) -> Select[Any]:
    """Select the documents of `run` with their `topic_id`, `confidence` and `decided_by`."""
    prediction_columns = assignments.c.topic_id, assignments.c.confidence, assignments.c.decided_by
    return (
        select(documents, *prediction_columns)
        .join(assignments, assignments.c.number == documents.c.number)
        .where(
            filter_versions_at(run.corpus_id, run.id), assignments.c.fit_run_id == run.fit_run_id
        )
    )


def iter_assignments(connection: Connection, run: Run) -> Iterator[Assignment]:
    """Stream the assignments of `run`, ordered by version number."""
    names = {topic.id: topic.name for topic in list_run_topics(connection, run)}
    query = select_assigned_documents(run).with_only_columns(
        documents.c.id, assignments.c.topic_id, assignments.c.confidence, assignments.c.decided_by
    )
    query = query.order_by(documents.c.number).execution_options(yield_per=10_000)
    for document_id, topic_id, confidence, decided_by in connection.execute(query):
        yield Assignment(document_id, topic_id, names.get(topic_id), confidence, decided_by, run.id)


def iter_stored_rows(connection: Connection, run: Run) -> Iterable[Sequence[Any]]:
    """Stream the rows of `assignments` for `run`, in the form of `build_assignment_rows`."""
    return _stream_columns(connection, run, *assignments.c)


def iter_text_hashes(connection: Connection, run: Run) -> Iterator[int]:
    """Stream the text hash of each document of `run`, ordered by version number."""
    return (row[0] for row in _stream_columns(connection, run, documents.c.text_hash))


def _stream_columns(connection: Connection, run: Run, *columns: Any) -> Iterable[Sequence[Any]]:
    query = select_assigned_documents(run).with_only_columns(*columns).order_by(documents.c.number)
    return connection.execute(query.execution_options(yield_per=10_000))
