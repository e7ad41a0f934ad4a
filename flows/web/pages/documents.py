"""The search page, and the page of one document."""

from fastapi import APIRouter
from starlette.responses import Response

from dccc_core.text.boilerplate import find_removed_spans
from flows.queries.document_filter import DocumentFilter
from flows.queries.documents import list_documents
from flows.queries.explain import explain_document
from flows.web import summaries
from flows.web.filters import SelectionParameter
from flows.web.marking import split_segments
from flows.web.pages.layout import PageNumber, build_listing, render_page
from flows.web.paths import CORPUS_PATH
from flows.web.state import ViewParameter

MAX_MARKED_WORDS = 8
MAX_SIMILAR_DOCUMENTS = 5

router = APIRouter(prefix=CORPUS_PATH)


@router.get("/documents")
def show_documents(
    view: ViewParameter, selection: SelectionParameter, page: PageNumber = 1
) -> Response:
    return render_page(
        "search.html",
        view,
        breakdowns=summaries.get_breakdowns(view),
        has_times=summaries.get_timeline(view) is not None,
        **build_listing(view, selection, page),
    )


# The id is a query parameter, because browsers normalize a path segment such as "..".
@router.get("/document")
def show_document(view: ViewParameter, id: str) -> Response:
    document = view.load_document(id)
    explanation = explain_document(view.corpus, view.run, id, view.explorer.query_cache)
    contributions = explanation.score.words if explanation.score else []
    words = [item for item in contributions if item.contribution > 0][:MAX_MARKED_WORDS]
    text = document.text or ""
    spans = find_removed_spans(text, summaries.get_text_settings(view).boilerplate)
    return render_page(
        "document.html",
        view,
        document=document,
        explanation=explanation,
        words=words,
        segments=split_segments(text, [item.word for item in words], spans),
    )


@router.get("/similar")
def show_similar_documents(view: ViewParameter, id: str) -> Response:
    """Render a fragment, which the document's page loads later: it scans the whole corpus."""
    view.load_document(id)
    selection, cache = DocumentFilter(similar_to=id), view.explorer.query_cache
    page = list_documents(view.corpus, view.run, selection, MAX_SIMILAR_DOCUMENTS, cache=cache)
    return render_page("similar.html", view, documents=page.documents)
