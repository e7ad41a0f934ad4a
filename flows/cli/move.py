"""dccc move"""

import click

from flows.cli.edit_runner import ignored_yes_option, run_edit
from flows.cli.options import add_store_options, json_option
from flows.runs.edits.requests import Move


@click.command(short_help="Move documents to a topic, or topics to a parent.")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--to", "target", metavar="TOPIC", help="The id or name of a topic or parent.")
@click.option(
    "--from", "path", metavar="FILE", help="A table of ids and topics, such as an edited export."
)
@click.option("--new", "create", is_flag=True, help="Create the topics whose names are unknown.")
@add_store_options
@json_option
@ignored_yes_option
def command(
    ids: tuple[str, ...],
    target: str | None,
    path: str | None,
    create: bool,
    store: str | None,
    name: str,
    as_json: bool,
) -> None:
    """Move documents to a topic. They stay there, and the classifier learns from them.

    If --to names a parent, each ID is a topic to move to that parent.
    """
    from dccc_core.text.cleaning import clean_text

    if path is None and ids and target is not None:
        request = Move(dict.fromkeys(map(clean_text, ids), target), create)
        return run_edit(store, name, request, as_json)
    if path is None or ids or target is not None:
        raise click.UsageError("Give either ID... with --to TOPIC, or --from FILE.")
    from flows.runs.edits.files import read_moves
    from storage.corpus import open_corpus

    with open_corpus(store, name) as corpus:
        request = read_moves(corpus, path, create)
    return run_edit(store, name, request, as_json)
