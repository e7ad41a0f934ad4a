"""dccc diff"""

from typing import TYPE_CHECKING

import click

from flows.cli.options import add_store_options, json_option
from flows.cli.output import print_json, print_stdout, print_table

if TYPE_CHECKING:
    from storage.results.diff import Difference

MAX_DISPLAYED_MOVES = 20


@click.command(short_help="Show what changed between two runs, and why.")
@click.argument("run_ids", metavar="[[OLD] NEW]", type=int, nargs=-1)
@click.option("--all", "list_all", is_flag=True, help="List every document that moved.")
@add_store_options
@json_option
def command(
    run_ids: tuple[int, ...], list_all: bool, store: str | None, name: str, as_json: bool
) -> None:
    """Show how the topics changed and which documents moved.

    NEW defaults to the published run, and OLD to the run that NEW replaced. After a
    rollback, it shows what the rollback changed.
    """
    from flows.queries.diff import diff_previous_run, diff_runs
    from storage.corpus import open_corpus

    if len(run_ids) > 2:
        raise click.UsageError(f"Expected at most two run ids; got {len(run_ids)}.")
    limit = None if list_all or as_json else MAX_DISPLAYED_MOVES
    with open_corpus(store, name) as corpus:
        if len(run_ids) == 2:
            difference = diff_runs(corpus, run_ids[0], run_ids[1], limit)
        else:
            difference = diff_previous_run(corpus, run_ids[0] if run_ids else None, limit)
    if as_json:
        print_json(difference)
    else:
        _print_difference(difference, limit)


def _print_difference(difference: Difference, limit: int | None) -> None:
    def format_topic(topic_id: int | None) -> str:
        if topic_id is None:
            return "unassigned"
        return f"{topic_id} ({difference.names.get(topic_id, '')})"

    if difference.old_run:
        print_stdout(f"Changes from run {difference.old_run} to run {difference.new_run}.")
    else:
        print_stdout(f"Run {difference.new_run} has no earlier run to compare with.")
    if difference.causes:
        print_stdout(f"Reason: {difference.reason}.")
    if difference.settings and "settings" not in difference.causes:
        print_stdout(f"Settings that differ: {', '.join(difference.settings)}.")
    print_stdout(
        "Documents: {added:,} added, {removed:,} removed, {stayed:,} in the same topic, "
        "{moved:,} moved to another.".format_map(difference.documents)
    )
    for title, events in (("topic", difference.events), ("parent", difference.parent_events)):
        if not events:
            continue
        print_stdout()
        rows = [
            (
                event.kind,
                f"{event.documents:,}",
                format_topic(event.topic),
                event.other
                and f"{'from' if event.kind == 'split' else 'into'} {format_topic(event.other)}",
            )
            for event in sorted(events, key=lambda event: event.kind == "continued")
        ]
        print_table(("event", "documents", title, ""), rows, right=["documents"])
    if changes := [
        [
            format_topic(change.topic),
            *(
                format_topic(parent) if parent else "none"
                for parent in (change.old_parent, change.new_parent)
            ),
        ]
        for change in difference.parent_changes
    ]:
        print_stdout()
        print_table(("topic", "from parent", "to parent"), changes[:limit])
        if limit and len(changes) > limit:
            print_stdout(f"Add --all to list all {len(changes):,}.")
    if difference.moved:
        print_stdout()
        flows = [
            (f"{f.documents:,}", format_topic(f.old_topic), format_topic(f.new_topic))
            for f in difference.flows
        ]
        print_table(("moved", "from", "to"), flows[:limit], right=["moved"])
        print_stdout()
        moves = [
            (move.id, format_topic(move.old_topic), format_topic(move.new_topic))
            for move in difference.moved
        ]
        print_table(("document", "from", "to"), moves)
        if len(moves) < difference.documents["moved"]:
            print_stdout(f"Add --all to list all {difference.documents['moved']:,}.")
