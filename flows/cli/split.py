"""dccc split"""

import click

from flows.cli.edit_runner import ignored_yes_option, preview_option, run_edit, run_preview
from flows.cli.options import add_store_options, json_option
from flows.runs.edits.requests import Split


@click.command(short_help="Split a topic. Refits keep it split.")
@click.argument("topic")
@click.option(
    "--into", "part_count", metavar="N", default=2, show_default=True, help="The number of parts."
)
@preview_option
@add_store_options
@json_option
@ignored_yes_option
def command(
    topic: str, part_count: int, dry_run: bool, store: str | None, name: str, as_json: bool
) -> None:
    """Split TOPIC, the id or name of a topic or parent. The largest part keeps the id."""
    (run_preview if dry_run else run_edit)(store, name, Split(topic, part_count), as_json)
