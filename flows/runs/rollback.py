"""Rollback: publishes an earlier run again."""

from dccc_core.errors import InputError
from storage.corpus import Corpus
from storage.results.edits import load_edits, update_edit_names
from storage.runs import (
    Run,
    create_run,
    finish_run,
    get_last_configured_run,
    get_last_finished_run,
    get_published_run,
    get_run,
    move_head,
)


def find_rollback_target(corpus: Corpus, run_id: int | None) -> Run:
    """Return run `run_id`, or else the run that the published one replaced."""
    with corpus.database.read() as connection:
        head = get_published_run(connection, corpus)
        if run_id is None and head.replaced_run_id is None:
            raise InputError(
                f"Run {head.id} is published, and there is no earlier run to roll back to."
            )
        target = get_published_run(
            connection, corpus, head.replaced_run_id if run_id is None else run_id
        )
        if target.id == head.id:
            raise InputError(f"Run {target.id} is already published.")
        if target.freed_by:
            raise InputError(
                f"Run {target.id} cannot be published again: `dccc {target.freed_by}` removed "
                "its model and its documents."
            )
    return target


def roll_back(corpus: Corpus, target: Run) -> Run:
    """Publish `target` again and restore its settings and edits. The caller holds the lock."""
    with corpus.database.read() as connection:
        head = get_published_run(connection, corpus)
        configured_run = get_last_configured_run(connection, corpus)
        last_run = get_last_finished_run(connection, corpus)
    assert configured_run and last_run
    edits = load_edits(corpus, head), load_edits(corpus, target)
    run_id = create_run(corpus)
    with corpus.database.write() as connection:
        finish_run(
            connection,
            run_id,
            "rollback",
            reason=f"run {target.id} is published again, in place of run {head.id}",
            sources=configured_run.sources,
            settings=target.settings,
            replaced_run_id=head.id,
            # The corpus keeps its newer documents, which the next update assigns.
            outputs={role: last_run.outputs[role] for role in ("snapshot", "labels")},
            summary={"published": target.id, "undone_settings": configured_run.settings},
        )
        update_edit_names(connection, corpus, *edits)
        move_head(connection, corpus, target.id)
        return get_run(connection, corpus, run_id)
