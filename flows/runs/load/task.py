"""The `load` task, and the operations that use a destination outside an update."""

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from dccc_core.errors import InputError
from dccc_core.stored_names import artifact
from flows.destinations.connections import is_missing_file
from flows.destinations.records import Destination, ForeignTableError, LoadError
from flows.destinations.tables import open_table
from flows.engine.context import RunContext, activate_context, get_run_context
from flows.engine.runners import DirectRunner
from flows.engine.step import build_step_spec, record_step, task, to_edge
from flows.rendering.table import Table
from flows.runs.load.settings import (
    get_active_destination,
    lock_destinations,
    open_for_writing,
    read_destinations,
    to_destination,
)
from flows.runs.load.sync import sync_table
from storage.corpus import Corpus
from storage.lineage.executions import StepResult
from storage.runs import get_head_run, get_last_finished_run


@artifact("load")
@dataclass(frozen=True)
class LoadReceipt:
    """The field names are the JSON keys."""

    destination: str
    table: str
    run: int
    inserted: int
    updated: int
    deleted: int


def load_in_run() -> dict[str, Any] | None:
    """Load the active destination, if any. Return the receipt, or the "error" of a failed load."""
    destination = get_active_destination(get_run_context().corpus)
    if destination is None:
        return None
    try:
        return asdict(_load_assignments(destination))
    except (LoadError, InputError) as error:
        return {
            "destination": destination.location,
            "table": destination.table,
            "error": str(error),
        }


def load_outside_run(corpus: Corpus) -> dict[str, Any] | None:
    """Like `load_in_run`. The lineage is recorded with the last finished run."""
    with corpus.database.read() as connection:
        head, last_run = get_head_run(connection, corpus), get_last_finished_run(connection, corpus)
    if not (head and last_run):
        return None
    with activate_context(RunContext(corpus, last_run.id, DirectRunner())):
        return load_in_run()


def check_load(outcome: dict[str, Any] | None, result: dict[str, Any] | None = None) -> None:
    """Raise LoadError if `outcome` is that of a failed load."""
    if outcome and "error" in outcome:
        error = LoadError(
            f"The topics are published, but the destination is out of date. {outcome['error']} "
            "The next `dccc run` catches up."
        )
        error.result = result
        raise error


def load_export(corpus: Corpus, destination: Destination, run_id: int, rows: Table) -> LoadReceipt:
    """Make `destination` equal to `rows` once, without making it the active destination."""
    with open_for_writing(corpus, destination) as table:
        table.ensure_table({column.name: column.kind for column in rows.columns})
        table.replace_rows(rows.iter_batches())
        table.save_state(run_id, {})
    return LoadReceipt(destination.location, destination.table, run_id, **table.counts)


def erase_from_former_tables(corpus: Corpus, ids: Collection[str]) -> list[str]:
    """Delete `ids` from exported and formerly active tables. Return a note for each failure."""
    notes = []
    with lock_destinations(corpus):
        for saved in read_destinations(corpus):
            destination = to_destination(saved)
            if saved.is_active or is_missing_file(destination):
                continue
            try:
                with suppress(ForeignTableError), open_table(destination, saved.owner) as table:
                    table.delete_rows(ids)
            except (LoadError, InputError) as error:
                notes.append(
                    f"The {destination}, which was loaded earlier, may still have these rows. "
                    f"{error} Rerun `dccc forget`, or drop that table."
                )
    return notes


@task("load")
def _load_assignments(destination: Destination) -> LoadReceipt:
    context, started_at = get_run_context(), time.time()
    corpus = context.corpus
    with open_for_writing(corpus, destination) as table:
        run = sync_table(corpus, table)
    receipt = LoadReceipt(destination.location, destination.table, run.id, **table.counts)
    spec = build_step_spec(
        "load", __name__, destination=destination.location, table=destination.table
    )
    spec.inputs.append(("publication", run.outputs["publication"]))
    changes = ", ".join(f"{count:,} {kind}" for kind, count in table.counts.items() if count)
    reason = f"rows: {changes}" if changes else "the table is up to date"
    outputs = [to_edge(context.save_artifact(receipt))]
    record_step(spec, StepResult(outputs, not changes, reason), started_at)
    return receipt
