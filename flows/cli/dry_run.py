"""dccc run --dry-run"""

import shlex
from contextlib import nullcontext

from dccc_core.text.boilerplate import Passage
from flows.cli.output import format_one_line, print_json, print_stdout
from flows.ingest.preview import MAX_EXAMPLE_CHARACTERS, MAX_EXAMPLES, Preview, preview_sources
from flows.runs.settings import Settings
from flows.runs.update import Request
from flows.sources.records import Columns
from storage.corpus import open_corpus
from storage.location import get_store_file, resolve_store_url

MAX_PASSAGES = 20


def show_preview(request: Request, as_json: bool) -> None:
    request.check()
    store_file = get_store_file(resolve_store_url(request.store))
    saved_run = request.get_saved_run()
    settings = Settings(**(saved_run and saved_run.settings) or {}).with_changes(request.settings)
    with open_corpus(request.store, request.corpus) if saved_run else nullcontext() as corpus:
        previews, passages = preview_sources(
            request.sources, corpus, store_file, settings.keep_boilerplate, settings.strip
        )
    if as_json:
        sources, boilerplate = list(map(vars, previews)), list(map(vars, passages))
        print_json({"dry_run": True, "sources": sources, "boilerplate": boilerplate})
        return
    for preview in previews:
        _print_preview(preview)
    if passages:
        _print_passages(passages)
    print_stdout("This was a dry run: nothing was written.")


def _print_preview(preview: Preview) -> None:
    print_stdout(preview.source)
    names = format_one_line(", ".join(preview.files[:MAX_EXAMPLES])) or "no files"
    more = (
        f" and {len(preview.files) - MAX_EXAMPLES:,} more"
        if len(preview.files) > MAX_EXAMPLES
        else ""
    )
    print_stdout(f"  Would read {names}{more}.")
    print_stdout(f"  Documents: {preview.documents:,}. Skipped: {preview.skipped.total():,}.")
    for reason, count in preview.skipped.most_common(MAX_EXAMPLES):
        print_stdout(f"    {count:,} × {format_one_line(reason)}")
    for file, columns in preview.columns.items():
        roles = _format_roles(columns)
        print_stdout(f"  Columns of {format_one_line(file)}: {format_one_line(roles)}.")
    for name in sorted(
        {columns.suggested_time or "" for columns in preview.columns.values()} - {""}
    ):
        option = format_one_line(f"--time {shlex.quote(name)}")
        print_stdout(f"  An unused column holds dates. Add {option} for trends and date filters.")
    for example in preview.examples:
        details = [value for key, value in example.items() if value and key != "text"]
        print_stdout(
            f"  [{format_one_line(', '.join(details))}] {format_one_line(example['text'])}"
        )
    print_stdout()


def _print_passages(passages: list[Passage]) -> None:
    print_stdout("Boilerplate that a fit would leave out, with its share of the documents:")
    for passage in passages[:MAX_PASSAGES]:
        text = format_one_line(passage.text[:MAX_EXAMPLE_CHARACTERS])
        print_stdout(f"  {passage.share:6.1%}  {'--strip ' if passage.is_pattern else ''}{text}")
    if len(passages) > MAX_PASSAGES:
        print_stdout(f"  and {len(passages) - MAX_PASSAGES:,} more, which --json lists.")
    print_stdout()


def _format_roles(columns: Columns) -> str:
    text = " + ".join(columns.text)
    roles = {"id": columns.id, "text": text, "label": columns.label, "time": columns.time}
    if columns.train_label:
        roles["train label"] = columns.train_label
    if columns.metadata:
        roles["metadata"] = " + ".join(columns.metadata)
    return ", ".join(f"{role} = {name or 'none'}" for role, name in roles.items())
