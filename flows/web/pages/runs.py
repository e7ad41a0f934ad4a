"""The list of runs, and the page of one run."""

import os
from pathlib import PurePath
from typing import Annotated, Any

from fastapi import APIRouter, Path
from starlette.responses import Response

from dccc_core.errors import InputError
from flows.orchestration.server.launcher import get_served_api_url
from flows.queries.diff import diff_previous_run
from flows.queries.results import load_results
from flows.queries.runs import list_run_entries
from flows.report.graph import build_lineage_graph
from flows.web.filters import MAX_INTEGER
from flows.web.pages.layout import PAGE_SIZE, PageNumber, render_corpus_page
from flows.web.paths import CORPUS_PATH
from flows.web.state import CorpusParameter, Explorer, ExplorerParameter
from storage.corpus import Corpus
from storage.errors import RunCollectedError
from storage.runs import PUBLISHING_MODES, Run, get_run

router = APIRouter(prefix=CORPUS_PATH)


@router.get("/runs")
def show_runs(
    explorer: ExplorerParameter, corpus: CorpusParameter, page: PageNumber = 1
) -> Response:
    # One more entry than is listed shows whether there is a next page.
    entries = list_run_entries(corpus, page * PAGE_SIZE + 1)[(page - 1) * PAGE_SIZE :]
    return render_corpus_page(
        "runs.html",
        explorer,
        corpus,
        entries=entries[:PAGE_SIZE],
        page_number=page,
        has_next_page=len(entries) > PAGE_SIZE,
        update=explorer.jobs.get_status(corpus.name),
    )


@router.get("/runs/{run_id}")
def show_run(
    explorer: ExplorerParameter,
    corpus: CorpusParameter,
    run_id: Annotated[int, Path(ge=1, le=MAX_INTEGER)],
) -> Response:
    with corpus.database.read() as connection:
        run = get_run(connection, corpus, run_id)
    return render_corpus_page(
        "run.html",
        explorer,
        corpus,
        run=run,
        summary=run.summary,
        prefect_url=_get_prefect_url(run),
        sources=[PurePath(source["location"]).name for source in run.sources or []],
        **_get_publication(explorer, corpus, run),
    )


def _get_publication(explorer: Explorer, corpus: Corpus, run: Run) -> dict[str, Any]:
    if run.status != "finished" or run.mode not in PUBLISHING_MODES or run.freed_by == "gc":
        return {"difference": None, "graph": None}
    view, key = explorer.open_view(corpus), ("run", run.id, run.freed_by)
    context = view.cache.get_or_load(key, lambda: _describe_publication(corpus, run))
    return context | {"user_names": view.lookup.user_names}


def _describe_publication(corpus: Corpus, run: Run) -> dict[str, Any]:
    """Return the run's difference and lineage graph, as far as they exist and are still stored."""
    context: dict[str, Any] = {"difference": None, "graph": None}
    try:
        context["difference"] = diff_previous_run(corpus, run.id, limit=0)
    except InputError as error:
        if not isinstance(error.__cause__ or error, RunCollectedError):
            raise
    if run.mode != "rollback" and not run.freed_by:
        results = load_results(corpus, run)
        context |= {"graph": build_lineage_graph(results), "fit": results.fit}
    return context


def _get_prefect_url(run: Run) -> str | None:
    """Return the run's page in the Prefect UI, if a server is configured or being served."""
    if not run.prefect_run_id:
        return None
    api_url = os.environ.get("PREFECT_API_URL") or get_served_api_url() or ""
    ui_url = os.environ.get("PREFECT_UI_URL") or api_url.rstrip("/").removesuffix("/api")
    return f"{ui_url.rstrip('/')}/runs/flow-run/{run.prefect_run_id}" if ui_url else None
