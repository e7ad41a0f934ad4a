"""dccc edits"""

import click

from flows.cli.edit_runner import ignored_yes_option, run_edit
from flows.cli.options import add_store_options, json_option, run_option
from flows.cli.output import print_json, print_stdout, print_table
from flows.runs.edits.requests import Undo


@click.command(short_help="List the merges, splits and moves, or undo one.")
@click.option(
    "--undo", "number", type=int, metavar="N", help="Undo edit N, and publish the result."
)
@run_option
@add_store_options
@json_option
@ignored_yes_option
def command(
    number: int | None, run_id: int | None, store: str | None, name: str, as_json: bool
) -> None:
    """List the edits, oldest first. Every fit applies those that are not undone."""
    if number is not None:
        if run_id is not None:
            raise click.UsageError("--undo applies to the published run, so it excludes --run.")
        return run_edit(store, name, Undo(number), as_json)
    from flows.queries.edits import list_edits
    from flows.queries.runs import get_published_run
    from storage.corpus import open_corpus

    with open_corpus(store, name) as corpus:
        entries = list_edits(corpus, get_published_run(corpus, run_id))
    if as_json:
        return print_json(entries)
    if not entries:
        return print_stdout("There are no edits. See `dccc merge`, `dccc split` and `dccc move`.")
    rows = [
        (e.edit, e.run, "undone" if e.undone else "active", e.description, ", ".join(e.names))
        for e in entries
    ]
    return print_table(("edit", "run", "status", "change", "name"), rows, right=["edit", "run"])
