"""The Prefect flow that updates a corpus's topics."""

import os
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BeforeValidator

from flows.destinations.connections import resolve_location
from flows.destinations.records import LoadError
from flows.ingest.source_selection import resolve_source
from flows.orchestration.events import emit_run_events
from flows.orchestration.flow_decorator import flow
from flows.orchestration.runner import PrefectRunner
from flows.orchestration.ui_artifacts import publish_run_artifacts
from flows.report.breakdown import render_breakdown_markdown
from flows.runs.flow_parameters import Saved, expand_settings
from flows.runs.update import Request, update_corpus
from flows.sources.records import Source
from storage.corpus import DEFAULT_CORPUS


def _to_sources(value: Any) -> Any:
    """Accept a path, or a list of paths, in place of a list of `Source` objects."""
    items = value if isinstance(value, list | tuple) else [value] if value else []
    return [
        {"location": os.fspath(item)} if isinstance(item, str | os.PathLike) else item
        for item in items
    ]


@flow("cluster-documents")
@expand_settings
def cluster_documents(
    sources: Annotated[list[Source] | Saved, BeforeValidator(_to_sources)] = None,
    store: Annotated[str | None, BeforeValidator(lambda path: path and os.fspath(path))] = None,
    corpus: str = DEFAULT_CORPUS,
    settings: dict[str, Any] | None = None,
    refit: bool = False,
    mirror: bool = False,
    replace_sources: bool = False,
    settle_seconds: float = 0,
    destination: Annotated[str | Saved, BeforeValidator(lambda url: url and os.fspath(url))] = None,
    destination_table: str | Saved = None,
) -> dict[str, Any]:
    """Read a corpus's sources and update its topics.

    A setting that is left empty keeps the value saved with the corpus.

    Args:
        sources: Sources to add to the saved ones. Never put a password here.
        store: The store's path, or its URL without a password. DCCC_STORE if empty.
        corpus: The corpus's name in the store.
        refit: Fit the topics again, even if little has changed.
        mirror: Remove the documents that are no longer in their source.
        replace_sources: Replace the saved sources by the given ones.
        settle_seconds: Postpone files that were modified within this many seconds.
        destination: The URL of a database to load the assignments into, or "none" to stop.
            Never put a password here.
        destination_table: The table to create and load there.
    """
    resolved = [resolve_source(source) for source in sources or []]
    request = Request(
        store, corpus, resolved, settings or {}, refit, mirror, replace_sources, settle_seconds
    )
    request = replace(
        request,
        destination=resolve_location(destination) if destination else None,
        destination_table=destination_table or None,
    )
    try:
        result = update_corpus(request, PrefectRunner())
    except LoadError as error:
        if error.result:  # the topics were published
            _report_result(store, error.result)
        raise
    _report_result(store, result)
    return result


def _report_result(store: str | None, result: dict[str, Any]) -> None:
    emit_run_events(result)
    publish_run_artifacts(store, result, {"breakdown": render_breakdown_markdown})
