"""The runs of a corpus."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from storage import runs
from storage.corpus import Corpus
from storage.runs import Run


@dataclass(frozen=True)
class RunEntry:
    """One row of `dccc runs`. The field names are the JSON keys."""

    run: int
    status: str
    mode: str | None
    published: bool
    reason: str | None
    started_at: str  # ISO 8601, in UTC
    seconds: float | None
    k: int | None
    size: int | None
    documents: dict[str, int] | None
    metrics: dict[str, float] | None
    settings: dict[str, Any] | None
    sources: list[dict[str, Any]] | None
    prefect_run_id: str | None


def get_published_run(corpus: Corpus, run_id: int | None = None) -> Run:
    """Return the published run, or the run that was published when run `run_id` ended."""
    with corpus.database.read() as connection:
        return runs.get_published_run(connection, corpus, run_id)


def list_runs(corpus: Corpus) -> list[Run]:
    """Return every run, newest first."""
    with corpus.database.read() as connection:
        return runs.list_runs(connection, corpus)


def list_run_entries(corpus: Corpus, limit: int) -> list[RunEntry]:
    """Return the newest `limit` runs, newest first, with the published one flagged."""
    with corpus.database.read() as connection:
        head = runs.get_head_run(connection, corpus)
        newest_runs = runs.list_runs(connection, corpus, limit=limit)
    return [_build_entry(run, is_published=run == head) for run in newest_runs]


def list_source_locations(corpus: Corpus) -> list[str]:
    """Return the path or URL of each saved source."""
    with corpus.database.read() as connection:
        run = runs.get_last_configured_run(connection, corpus)
    return [source["location"] for source in (run and run.sources) or []]


def _build_entry(run: Run, *, is_published: bool) -> RunEntry:
    return RunEntry(
        run=run.id,
        status=run.status,
        mode=run.mode,
        published=is_published,
        reason=run.reason,
        started_at=datetime.fromtimestamp(run.started_at, UTC).isoformat(),
        seconds=run.finished_at and round(run.finished_at - run.started_at, 1),
        k=run.summary.get("k"),
        size=run.summary.get("size"),
        documents=run.summary.get("documents"),
        metrics=run.summary.get("metrics"),
        settings=run.settings,
        sources=run.sources,
        prefect_run_id=run.prefect_run_id,
    )
