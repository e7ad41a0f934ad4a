"""The input of a run that reads no source, such as an edit or the refit after an erasure."""

from typing import Any

from flows.engine.step import get_output
from flows.ingest.delta import IngestDelta
from flows.ingest.listing import Listing
from flows.ingest.task import IngestResult
from storage.corpus import Corpus
from storage.documents.index import Changes
from storage.documents.snapshots import Labels, Snapshot
from storage.runs import get_last_configured_run, get_last_finished_run, update_run

_COUNT_KEYS = ("read", "new", "changed", "unchanged", "skipped", "removed")


def reuse_stored_documents(
    corpus: Corpus, run_id: int, settings: dict[str, Any] | None
) -> IngestResult:
    """Give run `run_id` the saved sources and `settings`, and return the current documents.

    After a rollback, those are newer than the documents of the head.
    """
    with corpus.database.write() as connection:
        last_run = get_last_finished_run(connection, corpus)
        configured_run = get_last_configured_run(connection, corpus)
        assert last_run and configured_run
        update_run(connection, run_id, sources=configured_run.sources, settings=settings)
    delta = IngestDelta(Changes(), dict.fromkeys(_COUNT_KEYS, 0), [])
    snapshot, labels = get_output(last_run, Snapshot), get_output(last_run, Labels)
    return IngestResult(snapshot, labels, delta, Listing())
