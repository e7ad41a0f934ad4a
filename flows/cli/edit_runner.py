"""Runs an edit for a command, and prints its result."""

from typing import TYPE_CHECKING

import click

from flows.cli.output import format_count, print_json, print_stdout, print_table, show_progress

if TYPE_CHECKING:
    from flows.runs.edits.requests import EditRequest, Merge, Split

N_DISPLAYED_TERMS = 8

preview_option = click.option("--dry-run", is_flag=True, help="Show the result, and store nothing.")
# There is no prompt, as an edit can be undone, but a script may pass --yes to every command.
ignored_yes_option = click.option("--yes", "-y", is_flag=True, hidden=True, expose_value=False)


def run_edit(
    store: str | None,
    name: str,
    request: EditRequest,
    as_json: bool,
    expected_run: int | None = None,
) -> None:
    from flows.runs.edits.apply import apply_edit
    from flows.runs.edits.requests import Undo

    with show_progress():
        result = apply_edit(store, name, request, expected_run=expected_run)
    if as_json:
        return print_json(result)
    print_stdout(f"Run {result.run} is published: {result.reason}.")
    if result.topics:
        _print_topics([(t.id, t.size, t.name, t.terms) for t in result.topics])
    followed = f", of which {result.followed:,} followed the corrections" * bool(result.followed)
    print_stdout(f"{format_count(result.changed, 'document')} changed topic{followed}.")
    for note in result.notes:
        print_stdout(note)
    if not isinstance(request, Undo):
        print_stdout(f"`dccc edits --undo {result.edit}` undoes it.")
    return None


def run_preview(store: str | None, name: str, request: Merge | Split, as_json: bool) -> None:
    from flows.runs.edits.preview import preview_edit
    from storage.corpus import open_corpus

    with open_corpus(store, name) as corpus:
        preview = preview_edit(corpus, request)
    if as_json:
        return print_json(preview)
    print_stdout("Nothing was changed. The result would be:")
    return _print_topics([(t.id, t.size, t.name, t.terms) for t in preview.topics])


def _print_topics(topics: list[tuple[int, int, str, list[str]]]) -> None:
    rows = [
        (i, f"{n:,}", name, ", ".join(terms[:N_DISPLAYED_TERMS])) for i, n, name, terms in topics
    ]
    print_stdout()
    print_table(("id", "size", "name", "terms"), rows, right=["id", "size"])
    print_stdout()
