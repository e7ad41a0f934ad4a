"""dccc gc"""

import click

from flows.cli.options import add_store_options, json_option, require_confirmation, yes_option
from flows.cli.output import print_json, print_stdout, show_progress
from flows.upkeep import HISTORY, KEEP


@click.command(short_help="Delete old runs' results to free disk space.")
@click.option(
    "--keep",
    type=click.IntRange(1),
    default=KEEP,
    show_default=True,
    help="The number of published runs to keep in full. A rollback needs 2.",
)
@click.option(
    "--history",
    type=click.IntRange(0),
    default=HISTORY,
    show_default=True,
    help="The number of published runs whose lineage is kept.",
)
@click.option("--dry-run", is_flag=True, help="Show what would be freed, and change nothing.")
@yes_option
@add_store_options
@json_option
def command(
    keep: int, history: int, dry_run: bool, yes: bool, store: str | None, name: str, as_json: bool
) -> None:
    """Delete the results of old and crashed runs, and compact the store.

    The published run, its fit, the documents and their cached results are always kept.
    """
    from flows.upkeep.gc import run_gc

    if not (yes or dry_run):
        with show_progress():
            preview = run_gc(store, name, keep, history, dry_run=True)
        require_confirmation(
            " ".join([*preview.format_summary(), "Continue?"]), yes=not preview.has_garbage
        )
    with show_progress():
        report = run_gc(store, name, keep, history, dry_run=dry_run)
    if as_json:
        print_json(report)
    else:
        print_stdout("\n".join(report.format_summary()))
