"""Differences between published runs. `limit` caps the list of moved documents, not the counts."""

from dataclasses import replace

from dccc_core.errors import InputError
from storage.corpus import Corpus
from storage.results.diff import Difference, compare_runs
from storage.runs import Run, get_last_publishing_run, get_published_run, get_run


def diff_runs(corpus: Corpus, old_run_id: int, new_run_id: int, limit: int | None) -> Difference:
    """Compare the topics that were published when each of the two runs ended."""
    with corpus.database.read() as connection:
        old = get_published_run(connection, corpus, old_run_id)
        new = get_published_run(connection, corpus, new_run_id)
        return compare_runs(connection, corpus, old, new, limit)


def diff_previous_run(corpus: Corpus, run_id: int | None, limit: int | None) -> Difference:
    """Compare run `run_id`, or the last run or rollback that published, with what it replaced."""
    with corpus.database.read() as connection:
        new = get_published_run(connection, corpus, run_id)
        run = (
            get_run(connection, corpus, run_id)
            if run_id
            else get_last_publishing_run(connection, corpus)
        )
        rollback = run if run and run.mode == "rollback" else None
        old_run_id = (rollback or new).replaced_run_id
        try:
            old = None if old_run_id is None else get_published_run(connection, corpus, old_run_id)
        except InputError as error:
            message = f"Run {new.id} cannot be compared with the previous run. {error}"
            raise InputError(message) from error
        difference = compare_runs(connection, corpus, old, new, limit)
    if rollback:
        return replace(difference, causes=["request"], reason=rollback.reason)
    return difference


def diff_refit(corpus: Corpus, fit: Run) -> Difference | None:
    """Compare `fit` with the run that it replaced, or return None if none is stored."""
    if not fit.replaced_run_id:
        return None
    with corpus.database.read() as connection:
        old = get_run(connection, corpus, fit.replaced_run_id)
        return None if old.freed_by == "gc" else compare_runs(connection, corpus, old, fit, limit=0)
