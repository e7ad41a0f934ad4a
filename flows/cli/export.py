"""dccc export"""

import sys
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from flows.cli.destination_options import add_destination_options, format_load
from flows.cli.document_options import add_filter_options
from flows.cli.options import (
    OUTPUT_FILE,
    STANDARD_OUTPUT,
    add_store_options,
    json_option,
    run_option,
)
from flows.cli.output import format_count, print_json, print_stderr
from flows.cli.source_options import parse_names

FORMATS = ("csv", "jsonl", "parquet", "xlsx")
BINARY_FORMATS = ("parquet", "xlsx")
UNSUPPORTED_SUFFIXES = ("xls", "xlsm", "ods", "tsv", "gz", "zip", "html")


@click.command(short_help="Write each document's topic as CSV, JSONL, Parquet or Excel.")
@click.option(
    "--format", "output_format", type=click.Choice(FORMATS), help="[default: by suffix, else csv]"
)
@click.option("-o", "--output", type=OUTPUT_FILE, metavar="FILE", help="[default: standard output]")
@click.option(
    "--include",
    callback=parse_names,
    metavar="A,B",
    help="More columns: text, time, metadata, parent, secondary.",
)
@add_filter_options
@click.option("--limit", type=click.IntRange(0), metavar="N", help="Only the N newest or best.")
@add_destination_options
@run_option
@add_store_options
@json_option
def command(
    output_format: str | None,
    output: Path | None,
    include: list[str] | None,
    limit: int | None,
    destination: str | None,
    destination_table: str | None,
    run_id: int | None,
    store: str | None,
    name: str,
    as_json: bool,
    **filters: Any,
) -> None:
    """Write id, topic_id, topic_name, confidence, decided_by and run_id for each document.

    Without -o the rows go to standard output, with --json as one JSON list. With
    --destination they are loaded into a database table once.
    """
    from flows.queries.document_filter import DocumentFilter
    from flows.queries.export import open_export
    from flows.queries.runs import get_published_run
    from flows.rendering.assignments import WRITERS
    from flows.rendering.atomic_file import write_atomically
    from storage.corpus import open_corpus

    is_complete = destination not in (None, "none") and destination_table is not None
    if (destination or destination_table) and (not is_complete or output or output_format):
        raise click.UsageError(
            "A load takes --destination URL and --destination-table NAME, and no -o or --format."
        )
    output = None if output == STANDARD_OUTPUT else output
    suffix = output.suffix.lower().lstrip(".") if output else ""
    suffix = "jsonl" if suffix == "ndjson" else suffix
    if not output_format and suffix in UNSUPPORTED_SUFFIXES:
        raise click.UsageError(f"dccc does not write .{suffix}. Spreadsheets open .xlsx and .csv.")
    output_format = output_format or (suffix if suffix in WRITERS else "csv")
    if not output and output_format in BINARY_FORMATS and sys.stdout.isatty():
        raise click.UsageError(f"{output_format} is a binary format. Specify a file with -o.")
    write_table = WRITERS["json" if as_json and not output else output_format]
    with open_corpus(store, name) as corpus:
        run = get_published_run(corpus, run_id)
        table = open_export(corpus, run, include or (), DocumentFilter(**filters), limit)
        if destination and destination_table is not None:
            from flows.destinations.records import Destination
            from flows.runs.load.task import load_export

            target = Destination(destination, destination_table)
            receipt = asdict(load_export(corpus, target, run.id, table))
            if as_json:
                print_json(receipt)
            else:
                print_stderr(format_load(receipt))
            return
        with write_atomically(output, corpus) if output else nullcontext(sys.stdout.buffer) as file:
            warning = write_table(table, file)
    if warning:
        print_stderr(warning)
    if output and as_json:
        print_json({"file": str(output), "run": run.id, "documents": table.row_count})
    elif output:
        print_stderr(
            f"Wrote {format_count(table.row_count, 'document')} of run {run.id} to {output}."
        )
