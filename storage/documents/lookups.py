"""Looks up document ids and times by version number."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from storage.database import iter_batches
from storage.documents.attributes import get_attribute_columns
from storage.documents.snapshots import Numbers
from storage.run_membership import filter_versions_at
from storage.runs import Run
from storage.schema import documents


def get_document_ids(connection: Connection, run: Run, numbers: Collection[int]) -> dict[int, str]:
    query = select(documents.c.number, documents.c.id).where(documents.c.corpus_id == run.corpus_id)
    return {
        number: document_id
        for batch in iter_batches(numbers)
        for number, document_id in connection.execute(query.where(documents.c.number.in_(batch)))
    }


def get_document_keys(connection: Connection, run: Run, ids: Collection[str]) -> dict[str, int]:
    """Return the first version number of each of `ids` that is a document of `run`."""
    query = select(documents.c.id, documents.c.origin)
    query = query.where(filter_versions_at(run.corpus_id, run.id))
    return {
        document_id: key
        for batch in iter_batches(ids)
        for document_id, key in connection.execute(query.where(documents.c.id.in_(batch)))
    }


def get_document_times(connection: Connection, run: Run, numbers: Numbers) -> NDArray[np.float64]:
    """Return a Unix time or NaN for each of `numbers`, the run's sorted version numbers."""
    source, time, _ = get_attribute_columns(connection, run)
    query = select(documents.c.number, time).select_from(source)
    query = query.where(filter_versions_at(run.corpus_id, run.id), time.is_not(None))
    times = np.full(len(numbers), np.nan)
    for rows in connection.execute(query.execution_options(yield_per=20_000)).partitions():
        dated_numbers, seconds = zip(*rows, strict=True)
        times[np.searchsorted(numbers, dated_numbers)] = seconds
    return times
