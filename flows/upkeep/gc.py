"""Garbage collection of one corpus, shared by the Prefect flow and `dccc gc`."""

from dataclasses import dataclass, replace

from flows.engine import progress
from flows.runs.lifecycle import lock_corpus
from storage.maintenance.gc import find_garbage, remove_garbage
from storage.maintenance.retention import plan_retention
from storage.maintenance.vacuum import measure_store_size, vacuum_database


@dataclass(frozen=True)
class GcReport:
    corpus: str
    dry_run: bool
    kept_runs: list[int]
    freed_runs: list[int]  # published runs whose results are deleted
    deleted_runs: int
    executions: int
    artifacts: int
    artifact_bytes: int
    bytes_before: int  # of the whole store
    bytes_after: int
    shrunk: bool = False

    @property
    def has_garbage(self) -> bool:
        return bool(self.freed_runs or self.deleted_runs or self.executions or self.artifacts)

    def format_summary(self) -> list[str]:
        """Return the report as lines of text."""
        lines = ["There is nothing to free."]
        if self.has_garbage:
            size = _format_megabytes(self.artifact_bytes)
            parts = {
                f"the results of {_format_count(len(self.freed_runs), 'run')}": self.freed_runs,
                f"the records of {_format_count(self.deleted_runs, 'run')}": self.deleted_runs,
                f"the records of {_format_count(self.executions, 'step')}": self.executions,
                f"{_format_count(self.artifacts, 'artifact')} ({size})": self.artifacts,
            }
            freed = ", ".join(part for part, present in parts.items() if present)
            lines = [f"{'To be freed' if self.dry_run else 'Freed'}: {freed}."]
        if self.kept_runs:
            lines.append(f"Runs kept: {', '.join(map(str, self.kept_runs))}.")
        if self.shrunk:
            before, after = map(_format_megabytes, (self.bytes_before, self.bytes_after))
            lines.append(f"The store went from {before} to {after}.")
        elif not self.dry_run:
            lines.append(
                "The store was not compacted because another process is reading it. "
                "Rerun `dccc gc` when that process has finished."
            )
        return lines


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _format_megabytes(size: int) -> str:
    return f"{size / 10**6:,.1f} MB"


def run_gc(
    store: str | None, corpus_name: str, keep: int, history: int, *, dry_run: bool
) -> GcReport:
    # A dry run locks too: only the lock proves that a run with status "running" has crashed.
    with lock_corpus(store, corpus_name) as corpus:
        database, size = corpus.database, measure_store_size(corpus.database)
        with database.read() as connection:
            retention = plan_retention(connection, corpus, keep, history)
            garbage = find_garbage(connection, corpus, retention)
        report = GcReport(
            corpus_name,
            dry_run,
            sorted(run.id for run in retention.whole if run.fit_run_id),
            sorted(garbage.runs),
            len(garbage.records),
            len(garbage.executions),
            len(garbage.payloads),
            sum(garbage.payloads.values()),
            size,
            size,
        )
        if dry_run:
            return report
        with database.write() as connection:
            remove_garbage(connection, corpus, garbage)
        progress.report_progress("Shrinking the store")
        shrunk = vacuum_database(database)
        return replace(report, bytes_after=measure_store_size(database), shrunk=shrunk)
