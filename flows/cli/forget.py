"""dccc forget"""

from typing import Any

import click

from flows.cli.options import add_store_options, json_option, require_confirmation, yes_option
from flows.cli.output import print_json, print_stderr, print_stdout, show_progress


@click.command(short_help="Erase documents from the store, in all runs.")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--force", is_flag=True, help="Accept ids that are not in the corpus.")
@yes_option
@add_store_options
@json_option
def command(
    ids: tuple[str, ...], force: bool, yes: bool, store: str | None, name: str, as_json: bool
) -> None:
    """Erase these documents from every run, and fit the topics again without them.

    Topics keep their ids and custom names. Later runs skip these ids. If the
    command is interrupted, repeat it.
    """
    from dccc_core.text.cleaning import clean_text
    from flows.runs.lifecycle import lock_corpus
    from flows.upkeep.forget import find_pending_ids, forget_documents, format_id_list
    from storage.corpus import open_corpus

    document_ids = list(dict.fromkeys(map(clean_text, ids)))
    with open_corpus(store, name) as corpus:
        pending_ids = find_pending_ids(corpus, document_ids, force=force)
    question = f"Erase {format_id_list(pending_ids)} permanently? Earlier runs cannot be restored."
    require_confirmation(question, yes or not pending_ids)
    try:
        with show_progress(), lock_corpus(store, name, load=False) as corpus:
            result = forget_documents(corpus, document_ids, force=force)
    except Exception as error:
        for note in getattr(error, "__notes__", ()):
            print_stderr(note)
        raise
    if as_json:
        print_json(result)
    else:
        print_stdout("\n".join(_format_result(result)))
    if result["unfinished"]:
        print_stderr(f"Error: {' '.join(result['unfinished'])} Fix this and rerun `dccc forget`.")
        raise click.exceptions.Exit(1)


def _format_result(result: dict[str, Any]) -> list[str]:
    lines = [f"Documents erased: {result['forgotten'] - result['unknown']:,}."]
    if result["already_forgotten"]:
        lines[0] += f" Already erased: {result['already_forgotten']:,}."
    if refit := result["refit"]:
        lines.append(
            f"Run {refit['run']} refitted the topics without them. "
            f"Topics: {refit['k']}. Documents: {refit['size']:,}."
        )
    return [*lines, *result["notes"]]
