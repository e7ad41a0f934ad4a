"""Documents, their explanations and their export."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, Literal, cast

from fastapi import APIRouter
from starlette.responses import StreamingResponse

from dccc_core.errors import InputError
from flows.queries import documents
from flows.queries.documents import DocumentEntry
from flows.queries.explain import Explanation, explain_document
from flows.queries.export import open_export
from flows.rendering.assignments import WRITERS
from flows.web.filters import Limit, Offset, SelectionParameter
from flows.web.paths import CORPUS_PATH
from flows.web.state import ViewParameter
from storage.errors import DocumentNotFoundError

_CHUNK_BYTES = 2**20
_DOWNLOAD_TYPE = "application/octet-stream"

router = APIRouter(prefix=CORPUS_PATH)


@dataclass(frozen=True)
class DocumentList:
    documents: list[DocumentEntry]
    total: int
    next_offset: int | None  # None on the last page
    run_id: int  # pages of different runs may overlap


@router.get("/documents")
def list_documents(
    view: ViewParameter, selection: SelectionParameter, limit: Limit = 50, offset: Offset = 0
) -> DocumentList:
    """List the matching documents: best first for a search or similarity, else newest first."""
    page = documents.list_documents(
        view.corpus, view.run, selection.filter, limit, offset, view.explorer.query_cache
    )
    next_offset = offset + limit if limit and offset + limit < page.total else None
    return DocumentList(page.documents, page.total, next_offset, view.run.id)


@router.get("/documents/{id:segment}")
def get_document(view: ViewParameter, id: str) -> DocumentEntry:
    return view.load_document(id)


@router.get("/documents/{id:segment}/explanation")
def get_explanation(view: ViewParameter, id: str) -> Explanation:
    """Explain the document's topic, or why it has none."""
    try:
        return explain_document(view.corpus, view.run, id, view.explorer.query_cache)
    except InputError as error:
        # The only untyped error is that no run has had the id.
        if type(error) is InputError:
            raise DocumentNotFoundError(str(error)) from None
        raise


@router.get(
    "/export", response_class=StreamingResponse, responses={200: {"content": {_DOWNLOAD_TYPE: {}}}}
)
def export_documents(
    view: ViewParameter,
    selection: SelectionParameter,
    format: Literal["csv", "xlsx", "jsonl", "parquet"] = "csv",
) -> StreamingResponse:
    """Download all matching documents, with their topics, times, metadata and texts."""
    include = ["time", "metadata", "text", *(["parent"] if view.lookup.parents else [])]
    table = open_export(view.corpus, view.run, include, selection.filter)

    def iter_chunks() -> Iterator[bytes]:
        with tempfile.TemporaryFile() as file:
            WRITERS[format](table, cast(BinaryIO, file))
            file.seek(0)
            yield b""
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk

    chunks = iter_chunks()
    next(chunks)  # Writes the file, so that an error still gets its status.
    headers = {"Content-Disposition": f'attachment; filename="documents.{format}"'}
    return StreamingResponse(chunks, headers=headers, media_type=_DOWNLOAD_TYPE)
