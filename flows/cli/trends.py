"""dccc trends"""

from typing import TYPE_CHECKING

import click

from flows.cli.options import add_store_options, json_option, run_option
from flows.cli.output import format_one_line, print_json, print_stderr, print_stdout, print_table
from flows.rendering.trends import format_change, format_expected, format_period, render_sparkline

if TYPE_CHECKING:
    from flows.queries.trends import Trend

EXAMPLE_WIDTH = 110


@click.command()
@click.option(
    "--period",
    default="7d",
    show_default=True,
    help="The length of a period, in hours, days or weeks: 12h, 1d, 4w.",
)
@click.option("--by", metavar="COLUMN", help="Break the counts down by this metadata column.")
@run_option
@add_store_options
@json_option
def command(
    period: str, by: str | None, run_id: int | None, store: str | None, name: str, as_json: bool
) -> None:
    """Compare each topic's latest count with its history."""
    from flows.queries.runs import get_published_run
    from flows.queries.trends import compute_trends
    from storage.corpus import open_corpus

    with open_corpus(store, name) as corpus:
        trends = compute_trends(corpus, get_published_run(corpus, run_id), period, by)
    if as_json:
        print_json(trends.rows)
    elif trends.rows:
        _print_trends(trends.rows, by)
    for note in trends.notes:
        print_stderr(note)


def _print_trends(rows: list[Trend], by: str | None) -> None:
    spikes = [row for row in rows if row.spike]
    print_stdout(f"Period: {format_period(rows[0].start, rows[0].end)}. Spikes: {len(spikes)}.\n")
    numeric_columns = "id", "observed", "expected", "change"
    print_table(
        (*numeric_columns, "", "history", *([format_one_line(by)] if by else []), "name"),
        (
            (
                row.topic_id,
                f"{row.observed:,}",
                format_expected(row.expected),
                format_change(row.ratio),
                "spike" if row.spike else "",
                render_sparkline(row.series),
                *([row.value or "(blank)"] if by else []),
                row.topic_name,
            )
            for row in rows
        ),
        right=numeric_columns,
    )
    for row in spikes:
        value = f" ({by}: {row.value or '(blank)'})" if by else ""
        print_stdout("\n" + format_one_line(f"Topic {row.topic_id}, {row.topic_name}{value}:"))
        for example in row.examples:
            print_stdout("  " + format_one_line(f"{example.id}: {example.text}", EXAMPLE_WIDTH))
