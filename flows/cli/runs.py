"""dccc runs"""

from datetime import datetime

import click

from flows.cli.options import add_store_options, json_option
from flows.cli.output import print_json, print_table


@click.command()
@click.option("--limit", type=click.IntRange(1, 10**9), default=50, show_default=True)
@add_store_options
@json_option
def command(limit: int, store: str | None, name: str, as_json: bool) -> None:
    """List the runs, newest first. A star marks the published one."""
    from flows.queries.runs import list_run_entries
    from storage.corpus import open_corpus

    with open_corpus(store, name) as corpus:
        entries = list_run_entries(corpus, limit)
    if as_json:
        return print_json(entries)
    rows = [
        (
            f"{'*' if entry.published else ''}{entry.run}",
            f"{datetime.fromisoformat(entry.started_at).astimezone():%Y-%m-%d %H:%M:%S}",
            entry.seconds,
            entry.mode if entry.status == "finished" else entry.status,
            entry.k,
            entry.size and f"{entry.size:,}",
            entry.reason,
        )
        for entry in entries
    ]
    header = "run", "started", "seconds", "mode", "topics", "documents", "reason"
    return print_table(header, rows, right=("run", "seconds", "topics", "documents"))
