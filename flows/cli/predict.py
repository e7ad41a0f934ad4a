"""dccc predict"""

import sys
from collections.abc import Callable
from dataclasses import asdict
from itertools import groupby
from typing import Any

import click

from flows.cli.options import add_store_options, json_option, run_option
from flows.cli.output import format_one_line, print_json, print_stderr, print_table
from flows.cli.source_options import FILE_OPTIONS

MAX_DISPLAYED_CHARACTERS = 60


def add_file_options[F: Callable[..., Any]](function: F) -> F:
    for option in reversed(FILE_OPTIONS):
        function = option(function)
    return function


@click.command(short_help="Predict the topic of new text, and store nothing.")
@click.argument("inputs", metavar="[TEXT|FILE|-]...", nargs=-1)
@add_file_options
@run_option
@add_store_options
@json_option
def command(
    inputs: tuple[str, ...],
    run_id: int | None,
    store: str | None,
    name: str,
    as_json: bool,
    **options: Any,
) -> None:
    """Predict the topic of each text with the published model. Nothing is stored.

    An argument that names a file or a directory is read as `dccc run` would read it. Any other is a
    text. With - or no argument, each line of standard input is a text.
    """
    from flows.cli.predict_inputs import read_inputs
    from flows.queries.predict import BATCH_SIZE, load_model
    from flows.queries.runs import get_published_run
    from storage.corpus import open_corpus
    from storage.database import iter_batches

    if not inputs and sys.stdin.isatty():
        raise click.UsageError('Specify a text or a file, as in: dccc predict "my card is lost"')
    with open_corpus(store, name) as corpus:
        run = get_published_run(corpus, run_id)
        model = load_model(corpus, run)
    documents = read_inputs(
        inputs or ["-"],
        options,
        run.sources or [],
        lambda note: print_stderr(format_one_line(note)),
    )
    predictions = (
        (document, prediction)
        for is_count_matrix, group in groupby(documents, lambda document: document.is_count_matrix)
        for batch in iter_batches(group, BATCH_SIZE)
        for document, prediction in zip(
            batch,
            model.predict([document.text for document in batch], is_count_matrix=is_count_matrix),
            strict=True,
        )
    )
    if as_json:
        return print_json(
            [
                {"id": document.id, **asdict(prediction), "run_id": model.run}
                for document, prediction in predictions
            ]
        )
    rows = [
        (
            document.id,
            prediction.topic_id,
            prediction.topic_name or "(unassigned)",
            None if prediction.topic_id is None else f"{prediction.confidence:.2f}",
            format_one_line(
                document.text[: 4 * MAX_DISPLAYED_CHARACTERS], MAX_DISPLAYED_CHARACTERS
            ),
        )
        for document, prediction in predictions
    ]
    header = "id", "topic", "name", "confidence", "text"
    return print_table(header, rows, right=("topic", "confidence"))
