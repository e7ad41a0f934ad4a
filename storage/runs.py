"""Records and queries runs. The head is the published run of a corpus, which readers see."""

import time
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, delete, exists, insert, select, update

from storage.corpus import Corpus
from storage.database import build_upsert
from storage.errors import (
    NoPublishedRunError,
    RunCollectedError,
    RunNotFoundError,
    RunNotPublishedError,
)
from storage.run_records import RunOutputs, RunSummary
from storage.schema import artifacts, corpora, heads, runs

Mode = Literal["fit", "assign", "edit", "none", "rollback", "forget", "experiment"]
PUBLISHING_MODES = ("fit", "assign", "edit", "rollback")
Status = Literal["running", "finished", "failed", "crashed"]


@dataclass(frozen=True)
class Run:
    """A row of the `runs` table."""

    id: int
    corpus_id: int
    status: Status
    mode: Mode | None
    reason: str | None
    started_at: float
    finished_at: float | None
    prefect_run_id: str | None
    sources: list[dict[str, Any]] | None
    settings: dict[str, Any] | None
    code: str | None
    fit_run_id: int | None  # the fit or edit run whose model and topics this run published
    replaced_run_id: int | None  # the run that was published before it
    outputs: RunOutputs
    summary: RunSummary

    @property
    def base_fit_id(self) -> int | None:
        """The full fit that the run derives from. Without edit runs, it is `fit_run_id`."""
        return self.summary.get("base_fit", self.fit_run_id)

    @property
    def freed_by(self) -> Literal["gc", "forget"] | None:
        """The operation that deleted the run's model and texts. "gc" deletes assignments too."""
        return self.summary.get("freed_by")


def create_run(corpus: Corpus, prefect_run_id: str | None = None) -> int:
    """Insert a running run, and return its id. The caller must hold the corpus lock."""
    with corpus.database.write() as connection:
        mark_crashed(connection, corpus)
        statement = insert(runs).values(
            corpus_id=corpus.id,
            status="running",
            started_at=time.time(),
            prefect_run_id=prefect_run_id,
            outputs={},
            summary={},
        )
        return int(connection.execute(statement.returning(runs.c.id)).scalar_one())


def mark_crashed(connection: Connection, corpus: Corpus) -> None:
    """Mark all running runs as crashed. The caller holds the corpus lock, so none is alive."""
    statement = update(runs).where(runs.c.corpus_id == corpus.id, runs.c.status == "running")
    connection.execute(statement.values(status="crashed"))


def update_run(connection: Connection, run_id: int, **values: Any) -> None:
    connection.execute(update(runs).where(runs.c.id == run_id).values(values))


def finish_run(connection: Connection, run_id: int, mode: Mode, **values: Any) -> None:
    statement = update(runs).where(runs.c.id == run_id, runs.c.status == "running")
    statement = statement.values(status="finished", finished_at=time.time(), mode=mode, **values)
    # A PostgreSQL lock is lost with its connection, after which another run may have started.
    if connection.execute(statement).rowcount != 1:
        raise RuntimeError(
            f"Cannot publish run {run_id}: its status is no longer 'running', because the corpus "
            "lock was lost and another run started."
        )


def fail_run(corpus: Corpus, run_id: int, reason: str) -> None:
    with corpus.database.write() as connection:
        statement = update(runs).where(runs.c.id == run_id, runs.c.status == "running")
        connection.execute(
            statement.values(status="failed", finished_at=time.time(), reason=reason)
        )


def discard_run(corpus: Corpus, run_id: int) -> None:
    """Delete an unfinished run and its artifacts, and the corpus if it has no other run."""
    with corpus.database.write() as connection:
        statement = delete(runs).where(runs.c.id == run_id, runs.c.status == "running")
        if connection.execute(statement).rowcount:
            connection.execute(delete(artifacts).where(artifacts.c.run_id == run_id))
            has_no_runs = ~exists().where(runs.c.corpus_id == corpus.id)
            connection.execute(delete(corpora).where(corpora.c.id == corpus.id, has_no_runs))


def move_head(connection: Connection, corpus: Corpus, run_id: int) -> None:
    statement = build_upsert(connection, heads).values(corpus_id=corpus.id, run_id=run_id)
    connection.execute(
        statement.on_conflict_do_update(index_elements=["corpus_id"], set_={"run_id": run_id})
    )


def list_runs(connection: Connection, corpus: Corpus, *, limit: int | None = None) -> list[Run]:
    """Return the runs of `corpus`, newest first."""
    return _query_runs(connection, corpus, limit=limit)


def list_publishing_runs(
    connection: Connection, corpus: Corpus, *, limit: int | None = None
) -> list[Run]:
    """Return the runs that moved the head, newest first."""
    conditions = runs.c.status == "finished", runs.c.mode.in_(PUBLISHING_MODES)
    return _query_runs(connection, corpus, *conditions, limit=limit)


def get_latest_run(connection: Connection, corpus: Corpus) -> Run | None:
    """Return the newest run, whatever its status."""
    return _find_newest_run(connection, corpus)


def get_run(connection: Connection, corpus: Corpus, run_id: int | None) -> Run:
    is_valid_id = run_id is not None and 0 < run_id < 2**31
    if is_valid_id and (run := _find_newest_run(connection, corpus, runs.c.id == run_id)):
        return run
    raise RunNotFoundError(
        f"Corpus '{corpus.name}' has no run {run_id}: it never existed, or was garbage-collected."
    )


def get_head_run(connection: Connection, corpus: Corpus) -> Run | None:
    head = select(heads.c.run_id).where(heads.c.corpus_id == corpus.id).scalar_subquery()
    return _find_newest_run(connection, corpus, runs.c.id == head)


def get_last_finished_run(connection: Connection, corpus: Corpus) -> Run | None:
    """Return the run whose snapshot holds the current documents, even after a rollback."""
    return _find_newest_run(
        connection, corpus, runs.c.status == "finished", runs.c.mode != "experiment"
    )


def get_last_configured_run(connection: Connection, corpus: Corpus) -> Run | None:
    """Return the run that holds the saved sources and settings, whatever its status."""
    return _find_newest_run(connection, corpus, runs.c.settings.is_not(None))


def get_last_publishing_run(connection: Connection, corpus: Corpus) -> Run | None:
    """Return the last run that moved the head. After a rollback, that is not the head itself."""
    return next(iter(list_publishing_runs(connection, corpus, limit=1)), None)


def get_last_prefect_run(connection: Connection, corpus: Corpus) -> Run | None:
    return _find_newest_run(connection, corpus, runs.c.prefect_run_id.is_not(None))


def get_published_run(
    connection: Connection, corpus: Corpus, run_id: int | None = None, *, for_lineage: bool = False
) -> Run:
    """Return the head, or the run that was published when run `run_id` finished.

    With `for_lineage`, a garbage-collected run is accepted if it still has its lineage.
    """
    if run_id is None:
        if head := get_head_run(connection, corpus):
            return head
        raise NoPublishedRunError(f"Corpus '{corpus.name}' has no topics yet.")
    run = get_run(connection, corpus, run_id)
    if "published" not in run.summary:
        raise RunNotPublishedError(f"Run {run_id} published no topics.")
    run = get_run(connection, corpus, run.summary["published"])
    if run.freed_by == "gc" and not (for_lineage and run.outputs):
        raise RunCollectedError(f"Run {run.id} was garbage-collected.", run.id, bool(run.outputs))
    return run


def _query_runs(
    connection: Connection, corpus: Corpus, *conditions: ColumnElement[bool], limit: int | None
) -> list[Run]:
    query = select(runs).where(runs.c.corpus_id == corpus.id, *conditions)
    query = query.order_by(runs.c.id.desc()).limit(limit)
    return [Run(**row) for row in connection.execute(query).mappings()]


def _find_newest_run(
    connection: Connection, corpus: Corpus, *conditions: ColumnElement[bool]
) -> Run | None:
    return next(iter(_query_runs(connection, corpus, *conditions, limit=1)), None)
