"""Brings a destination table up to date with the published run."""

from collections.abc import Iterator
from typing import Any

from flows.destinations.tables import BATCH_ROWS, DestinationTable
from flows.rendering.table import Row
from flows.runs.load.settings import COLUMN_KINDS
from storage.corpus import Corpus
from storage.database import Transaction, iter_batches
from storage.documents.index import compute_short_hash
from storage.errors import RunNotFoundError
from storage.results.changes import list_changed_numbers, list_retired_ids
from storage.results.documents import Conditions, get_document_rows, select_numbers
from storage.results.topics import list_run_topics
from storage.runs import Run, get_published_run, get_run


def sync_table(corpus: Corpus, table: DestinationTable) -> Run:
    """Write the differences to `table`, and return the run that it now holds.

    The store computes them from the run that the table last received. If it cannot, or the
    table's row count has changed since, every row is compared.
    """
    table.ensure_table(COLUMN_KINDS)
    with corpus.database.read() as connection:
        run = get_published_run(connection, corpus)
        names = {topic.id: topic.name for topic in list_run_topics(connection, run)}
        # Hashed, so that the state holds no document's words.
        name_hashes = {str(topic_id): compute_short_hash(name) for topic_id, name in names.items()}
        previous = _find_loaded_run(connection, corpus, table.state)
        if previous and table.count_rows() == table.state["rows"]:
            renamed_ids = [
                topic_id
                for topic_id in names
                if table.state["names"].get(str(topic_id)) != name_hashes[str(topic_id)]
            ]
            retired_ids = set(list_retired_ids(connection, previous, run))
            numbers = list_changed_numbers(connection, previous, run, renamed_ids)
            for rows in _iter_rows(connection, run, names, numbers):
                table.write_rows(rows)
                retired_ids.difference_update(row[0] for row in rows)
            table.delete_rows(retired_ids)
            row_count = table.state["rows"] + table.counts["inserted"] - table.counts["deleted"]
        else:
            numbers = select_numbers(connection, run, Conditions()).tolist()
            table.replace_rows(_iter_rows(connection, run, names, numbers))
            row_count = len(numbers)
    state = {"run": run.id, "started_at": run.started_at, "rows": row_count, "names": name_hashes}
    table.save_state(run.id, state)
    return run


def _find_loaded_run(connection: Transaction, corpus: Corpus, state: dict[str, Any]) -> Run | None:
    """Return the run that `state` names, if the store still has all its rows."""
    try:
        run = get_run(connection, corpus, state.get("run"))
    except RunNotFoundError:
        return None
    # A store that was restored from a backup reuses run ids.
    return run if run.started_at == state["started_at"] and not run.freed_by else None


def _iter_rows(
    connection: Transaction, run: Run, names: dict[Any, str], numbers: list[int]
) -> Iterator[list[Row]]:
    for batch in iter_batches(numbers, BATCH_ROWS):
        yield [
            (row.id, row.topic_id, names.get(row.topic_id), row.confidence, row.decided_by, run.id)
            for row in get_document_rows(connection, run, batch)
        ]
