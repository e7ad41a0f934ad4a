"""dccc run"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from flows.cli.corpus_options import add_corpus_options, build_request
from flows.cli.options import add_store_options, direct_option, json_option
from flows.cli.output import print_json, show_progress

if TYPE_CHECKING:
    from flows.runs.update import Request


@click.command(short_help="Read documents and bring the topics up to date.")
@add_corpus_options
@click.option("--refit", is_flag=True, help="Fit the topics again, even if little has changed.")
@click.option("--mirror", is_flag=True, help="Remove documents that are no longer in a source.")
@click.option("--replace-sources", is_flag=True, help="Read only the named sources from now on.")
@click.option("--dry-run", is_flag=True, help="Show what would be read, and write nothing.")
@direct_option
@add_store_options
@json_option
def command(
    store: str | None,
    name: str,
    refit: bool,
    mirror: bool,
    replace_sources: bool,
    dry_run: bool,
    direct: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Read the sources and bring the corpus's topics up to date.

    A SOURCE is a file, a directory, a glob, or an s3:// or database URL. The corpus saves its
    sources, settings and destination, so a later `dccc run` needs no arguments.
    `--destination none` stops loading.
    """
    request = build_request(store, name, options)
    request = replace(request, refit=refit, mirror=mirror, replace_sources=replace_sources)
    if dry_run:
        from flows.cli.dry_run import show_preview

        show_preview(request, as_json)
    else:
        run_and_print(request, direct, as_json)


def run_and_print(request: Request, direct: bool, as_json: bool) -> None:
    from flows.destinations.records import LoadError

    try:
        with show_progress():
            result = _run_directly(request) if direct else _run_as_flow(request)
    except LoadError as error:
        if error.result:  # the topics were published
            _print_result(request, error.result, as_json)
        raise
    _print_result(request, result, as_json)


def _print_result(request: Request, result: dict[str, Any], as_json: bool) -> None:
    from flows.cli.run_summary import print_result

    if as_json:
        print_json(result)
    else:
        print_result(request.store, result)


def _run_directly(request: Request) -> dict[str, Any]:
    from flows.engine.runners import DirectRunner
    from flows.runs.update import update_corpus

    return update_corpus(request, DirectRunner())


def _run_as_flow(request: Request) -> dict[str, Any]:
    from flows.cli.prefect_session import open_prefect_session
    from flows.runs.alerting import report_failure

    with report_failure(request.store, request.corpus):
        request.check()
        request.check_columns()
    with open_prefect_session(request.store) as store:
        from flows.pipeline import cluster_documents

        result: dict[str, Any] = cluster_documents(
            request.sources,
            store,
            request.corpus,
            **request.settings,
            refit=request.refit,
            mirror=request.mirror,
            replace_sources=request.replace_sources,
            destination=request.destination,
            destination_table=request.destination_table,
        )
    return result
