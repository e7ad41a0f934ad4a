"""dccc merge"""

import click

from flows.cli.edit_runner import ignored_yes_option, preview_option, run_edit, run_preview
from flows.cli.options import add_store_options, json_option
from flows.runs.edits.requests import Merge


@click.command(short_help="Merge topics. Refits keep them merged.")
@click.argument("topics", metavar="TOPIC TOPIC...", nargs=-1, required=True)
@click.option("--name", "new_name", metavar="NAME", help="The name of the merged topic.")
@preview_option
@add_store_options
@json_option
@ignored_yes_option
def command(
    topics: tuple[str, ...],
    new_name: str | None,
    dry_run: bool,
    store: str | None,
    name: str,
    as_json: bool,
) -> None:
    """Merge topics, or merge parents. Each TOPIC is an id or a name.

    The result keeps the id of the largest, or of the largest that you have named.
    """
    (run_preview if dry_run else run_edit)(store, name, Merge(topics, new_name), as_json)
