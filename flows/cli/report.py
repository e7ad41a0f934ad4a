"""dccc report"""

import sys
from pathlib import Path

import click

from flows.cli.options import (
    OUTPUT_FILE,
    STANDARD_OUTPUT,
    add_store_options,
    json_option,
    run_option,
)
from flows.cli.output import print_json, print_stderr

UNSUPPORTED_SUFFIXES = (".pdf", ".docx", ".pptx", ".xlsx", ".csv", ".json", ".md", ".png")


@click.command(short_help="Write the topics as one HTML page.")
@click.option(
    "-o",
    "--output",
    type=OUTPUT_FILE,
    default="dccc-report.html",
    show_default=True,
    metavar="FILE",
)
@click.option("--no-excerpts", is_flag=True, help="Quote no document, and show no document's id.")
@run_option
@add_store_options
@json_option
def command(
    output: Path, no_excerpts: bool, run_id: int | None, store: str | None, name: str, as_json: bool
) -> None:
    """Write one page with the topics, a map, what changed, what to review, and the lineage.

    The page works offline and can be sent as it is. It quotes the start of some documents,
    unless --no-excerpts is set.
    """
    from flows.queries.runs import get_published_run
    from flows.rendering.atomic_file import write_atomically
    from flows.report.page import render_report
    from storage.corpus import open_corpus

    if output.suffix.lower() in UNSUPPORTED_SUFFIXES:
        raise click.UsageError(f"The report is HTML, not {output.suffix}. Use -o FILE.html.")
    if output == STANDARD_OUTPUT and as_json:
        raise click.UsageError("--json and -o - both write to standard output. Use -o FILE.")
    with open_corpus(store, name) as corpus:
        run = get_published_run(corpus, run_id)
        page = render_report(corpus, run, show_excerpts=not no_excerpts)
        if output == STANDARD_OUTPUT:
            sys.stdout.buffer.write(page)
            return
        with write_atomically(output, corpus) as file:
            size = file.write(page)
    if as_json:
        print_json({"file": str(output), "run": run.id, "bytes": size})
    else:
        print_stderr(f"Wrote the report for run {run.id} to {output}.")
