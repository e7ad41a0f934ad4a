"""The time and topic of a run's recent documents, from which trends are computed."""

import json
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, func, select

from storage.documents.attributes import get_attribute_columns
from storage.documents.snapshots import Numbers
from storage.run_membership import filter_versions_at
from storage.runs import Run
from storage.schema import assignments, documents

_BLOCK_ROWS = 20_000


@dataclass(frozen=True)
class DatedAssignments:
    """Each array has one item per document."""

    numbers: Numbers
    times: NDArray[np.float64]
    topic_ids: NDArray[np.int64]  # -1 if unassigned
    confidences: NDArray[np.float64]
    value_indices: NDArray[np.int64]  # into `values`
    values: list[str | None]  # of the requested metadata column; None if it is blank


def list_newest_times(
    connection: Connection, run: Run, limit: int, max_time: float | None = None
) -> list[float]:
    """Return the `limit` newest document times up to `max_time`, newest first."""
    source, time, _ = get_attribute_columns(connection, run)
    query = select(time).select_from(source).where(filter_versions_at(run.corpus_id, run.id))
    query = query.where(time.is_not(None) if max_time is None else time <= max_time)
    return list(connection.scalars(query.order_by(time.desc()).limit(limit)))


def load_dated_assignments(
    connection: Connection, run: Run, min_time: float, max_time: float, column: str | None = None
) -> DatedAssignments:
    """Load the documents of `run` that are dated from `min_time` to `max_time`, inclusive."""
    source, time, metadata = get_attribute_columns(connection, run)
    columns = documents.c.number, time, func.coalesce(assignments.c.topic_id, -1)
    query = (
        select(*columns, assignments.c.confidence, *([metadata] if column else []))
        .select_from(source.join(assignments, assignments.c.number == documents.c.number))
        .where(filter_versions_at(run.corpus_id, run.id), time.between(min_time, max_time))
        .where(assignments.c.fit_run_id == run.fit_run_id)
    )
    blocks, index_by_value = [np.empty((5, 0))], dict[str | None, int]()
    for rows in connection.execute(query.execution_options(yield_per=_BLOCK_ROWS)).partitions():
        fields = list(zip(*rows, strict=True))
        value_indices = [0] * len(rows)
        if column:
            # One call parses the block, several times faster than a call per row.
            objects = json.loads(f"[{','.join(text or '{}' for text in fields[4])}]")
            value_indices = [
                index_by_value.setdefault(item.get(column) or None, len(index_by_value))
                for item in objects
            ]
        blocks.append(np.array([*fields[:4], value_indices], np.float64))
    numbers, times, topic_ids, confidences, indices = np.hstack(blocks)
    return DatedAssignments(
        numbers.astype(np.int64),
        times,
        topic_ids.astype(np.int64),
        confidences,
        indices.astype(np.int64),
        list(index_by_value) or [None],
    )
