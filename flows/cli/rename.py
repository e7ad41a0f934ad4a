"""dccc rename"""

import click

from flows.cli.edit_runner import ignored_yes_option
from flows.cli.options import add_store_options, json_option
from flows.cli.output import print_json, print_stdout


@click.command(short_help="Rename a topic. Refits keep the name.")
@click.argument("topic", required=False)
@click.argument("new_name", metavar="[NAME]", required=False)
@click.option("--from", "path", metavar="FILE", help="A table with the columns topic_id and name.")
@add_store_options
@json_option
@ignored_yes_option
def command(
    topic: str | None,
    new_name: str | None,
    path: str | None,
    store: str | None,
    name: str,
    as_json: bool,
) -> None:
    """Rename TOPIC, the id or current name of a topic or parent. Refits keep the new name."""
    from flows.runs.rename import rename_topics
    from storage.corpus import open_corpus

    if path is None and topic is not None and new_name is not None:
        new_names = {topic: new_name}
    elif path is not None and topic is None:
        from flows.runs.edits.files import read_names

        new_names = read_names(path)
    else:
        raise click.UsageError("Give either TOPIC and NAME, or --from FILE.")
    with open_corpus(store, name) as corpus:
        renamed = rename_topics(corpus, new_names)
    if as_json:
        return print_json(renamed if path else renamed[0])
    return print_stdout("\n".join(f"Topic {t.id} is now named '{t.name}'." for t in renamed))
