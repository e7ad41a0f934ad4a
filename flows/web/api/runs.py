"""Corpora, their runs, and starting an update."""

from dataclasses import replace

from fastapi import APIRouter
from pydantic import BaseModel

from flows.queries.runs import RunEntry, list_run_entries
from flows.web.filters import Limit, Offset
from flows.web.jobs import UpdateStatus
from flows.web.paths import CORPUS_PATH
from flows.web.state import WRITE_ACCESS, CorpusParameter, ExplorerParameter
from storage.corpus import list_corpus_names

router = APIRouter()


class UpdateRequest(BaseModel, extra="forbid"):
    refit: bool = False


@router.get("/corpora")
def list_corpora(explorer: ExplorerParameter) -> list[str]:
    return list_corpus_names(explorer.database)


@router.get(f"{CORPUS_PATH}/runs")
def list_runs(corpus: CorpusParameter, limit: Limit = 50, offset: Offset = 0) -> list[RunEntry]:
    """List the runs, newest first."""
    return list_run_entries(corpus, offset + limit)[offset:][:limit]


@router.post(f"{CORPUS_PATH}/update", status_code=202, dependencies=WRITE_ACCESS)
def start_update(
    explorer: ExplorerParameter, corpus: CorpusParameter, body: UpdateRequest
) -> UpdateStatus:
    """Start to read the saved sources and update the topics."""
    request = replace(explorer.request, corpus=corpus.name, refit=body.refit)
    return explorer.jobs.start_update(request)


@router.get(f"{CORPUS_PATH}/update")
def get_update_status(explorer: ExplorerParameter, corpus: CorpusParameter) -> UpdateStatus:
    """Get the progress of the latest update that this server started."""
    return explorer.jobs.get_status(corpus.name)
