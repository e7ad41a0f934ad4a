"""dccc documents"""

from typing import TYPE_CHECKING, Any

import click

from flows.cli.document_options import add_filter_options
from flows.cli.options import add_store_options, json_option, run_option
from flows.cli.output import format_count, format_one_line, print_json, print_stderr, print_table

if TYPE_CHECKING:
    from flows.queries.documents import DocumentEntry

MAX_TEXT_CHARACTERS = 120
MAX_CELL_CHARACTERS = 30


@click.command(short_help="List documents by topic, column, time, words or similarity.")
@add_filter_options
@click.option("--limit", type=click.IntRange(0), default=50, show_default=True, metavar="N")
@click.option("--offset", type=click.IntRange(0), default=0, metavar="N", help="Skip N documents.")
@run_option
@add_store_options
@json_option
def command(
    limit: int,
    offset: int,
    run_id: int | None,
    store: str | None,
    name: str,
    as_json: bool,
    **filters: Any,
) -> None:
    """List documents: the best matches first with --search or --similar-to, else the newest."""
    from flows.queries.document_filter import DocumentFilter
    from flows.queries.documents import list_documents
    from flows.queries.runs import get_published_run
    from storage.corpus import open_corpus

    with open_corpus(store, name) as corpus:
        run = get_published_run(corpus, run_id)
        page = list_documents(corpus, run, DocumentFilter(**filters), limit, offset)
    end, total = offset + len(page.documents), format_count(page.total, "document")
    if as_json:
        print_json(page.documents)
    elif page.documents:
        _print_documents(page.documents)
    if page.documents and end < page.total:
        print_stderr(f"{offset + 1:,} to {end:,} of {total}. The next page is --offset {end}.")
    elif not as_json:
        print_stderr(f"Found {total}.")


def _print_documents(documents: list[DocumentEntry]) -> None:
    has_time = any(document.time for document in documents)
    columns = list(dict.fromkeys(name for document in documents for name in document.metadata))

    def format_cell(value: object) -> str:
        return format_one_line(value or "", MAX_CELL_CHARACTERS)

    print_table(
        ["Id", "Topic", *["Time"] * has_time, *map(format_cell, columns), "Text"],
        (
            [
                document.id,
                format_cell(document.topic_id and f"{document.topic_id} {document.topic_name}"),
                *[(document.time or "")[:16].replace("T", " ")] * has_time,
                *(format_cell(document.metadata.get(name)) for name in columns),
                format_one_line((document.text or "")[:2000], MAX_TEXT_CHARACTERS),
            ]
            for document in documents
        ),
    )
