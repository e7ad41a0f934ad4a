"""Decides which runs garbage collection retains, and how much of each."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from storage.corpus import Corpus
from storage.runs import (
    Run,
    get_head_run,
    get_last_configured_run,
    get_last_finished_run,
    list_runs,
)


@dataclass(frozen=True)
class Retention:
    runs: list[Run]  # all runs of the corpus, newest first
    whole: list[Run]  # retained with all their artifacts and results
    lineage_run_ids: set[int]  # retained with their lineage; a superset of the above
    summary_run_ids: set[int]  # retained at least as a row; a superset of the above


def plan_retention(connection: Connection, corpus: Corpus, keep: int, history: int) -> Retention:
    """Retain `keep` published runs in full, and the lineage of `history` published runs."""
    runs = list_runs(connection, corpus)
    by_id = {run.id: run for run in runs}
    published = [run for run in runs if run.fit_run_id]

    # After a rollback, the head and the runs that it replaced are not the newest.
    head_chain: list[Run] = []
    ancestor = get_head_run(connection, corpus)
    while ancestor and len(head_chain) < keep:
        head_chain.append(ancestor)
        ancestor = by_id.get(ancestor.replaced_run_id or 0)
    experiments = [run for run in runs if run.mode == "experiment"]
    last_finished = get_last_finished_run(connection, corpus)
    candidates = [
        *head_chain,
        *published[:keep],
        *experiments[:keep],
        *([last_finished] if last_finished else []),
    ]
    full_run_ids = _collect_run_and_fit_ids([run for run in candidates if run.freed_by != "gc"])
    lineage_run_ids = full_run_ids | _collect_run_and_fit_ids(published[:history])

    rollbacks = [run for run in runs if run.mode == "rollback"]
    referenced_runs = [
        *runs[:1],  # otherwise SQLite would reuse its id
        get_last_configured_run(connection, corpus),
        *rollbacks[: max(1, history)],
        *(run for run in runs if run.mode == "forget"),
        next((run for run in runs if run.prefect_run_id), None),  # erasure checks for one
    ]
    summary_run_ids = lineage_run_ids | {run.id for run in referenced_runs if run}
    return Retention(
        runs, [run for run in runs if run.id in full_run_ids], lineage_run_ids, summary_run_ids
    )


def _collect_run_and_fit_ids(runs: Sequence[Run]) -> set[int]:
    return {i for run in runs for i in (run.id, run.fit_run_id, run.base_fit_id) if i}
