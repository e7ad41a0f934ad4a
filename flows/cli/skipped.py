"""dccc skipped"""

import click

from flows.cli.options import add_store_options, json_option
from flows.cli.output import print_json, print_stdout, print_table


@click.command()
@add_store_options
@json_option
def command(store: str | None, name: str, as_json: bool) -> None:
    """List the files and rows that produced no document, and why."""
    from flows.queries.skipped import list_skipped_records
    from storage.corpus import open_corpus

    with open_corpus(store, name) as corpus:
        records = list_skipped_records(corpus)
    if as_json:
        print_json(records)
    elif records:
        rows = [(record.file, record.place, record.id, record.reason) for record in records]
        print_table(("file", "location", "id", "reason"), rows)
    else:
        print_stdout("Nothing was skipped.")
