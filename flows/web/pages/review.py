"""The review queue, and the list of edits."""

from fastapi import APIRouter
from starlette.responses import Response

from flows.queries.edits import list_edits
from flows.queries.review import list_review_items
from flows.web import summaries
from flows.web.pages.layout import render_page
from flows.web.paths import CORPUS_PATH
from flows.web.state import ViewParameter

QUEUE_LENGTH = 50

router = APIRouter(prefix=CORPUS_PATH)


@router.get("/review")
def show_review_queue(view: ViewParameter) -> Response:
    items = view.cache.get_or_load(
        "review", lambda: list_review_items(summaries.get_results(view), QUEUE_LENGTH)
    )
    return render_page("review.html", view, items=items)


@router.get("/edits")
def show_edits(view: ViewParameter) -> Response:
    return render_page("edits.html", view, edits=list_edits(view.corpus, view.run)[::-1])
