"""dccc calibrate"""

import click

from flows.cli.options import add_store_options, json_option, run_option
from flows.cli.output import format_count, print_json, print_stdout

BASIS_PHRASES = {
    "cross-validation": "with a train label, each scored by a model trained without it",
    "labels": "with a --label that did not train the model",
}


@click.command(short_help="Find the confidence threshold for a precision.")
@click.option(
    "--precision",
    type=float,
    default=0.9,
    show_default=True,
    metavar="P",
    help="The share of routed documents that must be in the right topic.",
)
@run_option
@add_store_options
@json_option
def command(
    precision: float, run_id: int | None, store: str | None, name: str, as_json: bool
) -> None:
    """Print the confidence threshold for a precision, and the share of documents that reach it."""
    from flows.queries.calibration import calibrate_threshold
    from flows.queries.runs import get_published_run
    from storage.corpus import open_corpus

    with open_corpus(store, name) as corpus:
        result = calibrate_threshold(corpus, get_published_run(corpus, run_id), precision)
    if as_json:
        return print_json(result)
    if result.threshold is None:
        print_stdout(
            f"No threshold reliably reaches a precision of {precision:g}. "
            "Label more documents, or lower --precision."
        )
    else:
        print_stdout(
            f"Route documents with a confidence of {result.threshold:g} or more: "
            f"{result.coverage:.0%} of them, at an estimated precision of "
            f"{result.estimated_precision:.2f}."
        )
    documents = format_count(result.documents, "document")
    print_stdout(f"Estimated on {documents} {BASIS_PHRASES[result.basis]}.")
    for note in result.notes:
        print_stdout(note)
    return None
