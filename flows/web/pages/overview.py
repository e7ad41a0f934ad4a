"""The overview of a corpus."""

from fastapi import APIRouter
from starlette.responses import RedirectResponse, Response

from flows.queries.new_topics import list_candidates
from flows.queries.runs import list_run_entries
from flows.report.search import compute_search_stems
from flows.web import summaries
from flows.web.pages.layout import render_page
from flows.web.paths import CORPUS_PATH
from flows.web.state import CorpusParameter, ExplorerParameter
from flows.web.templating import build_url, render_template
from storage.corpus import list_corpus_names
from storage.errors import NoPublishedRunError
from storage.results.topics import list_topic_events

router = APIRouter()


@router.get("/")
def redirect_to_corpus(explorer: ExplorerParameter) -> Response:
    if not (names := list_corpus_names(explorer.database)):
        detail = "Add documents with `dccc run SOURCE`, then reload this page."
        return render_template("error.html", title="The store has no corpus yet", detail=detail)
    name = explorer.request.corpus
    return RedirectResponse(build_url(name if name in names else names[0]))


@router.get(CORPUS_PATH)
def show_overview(explorer: ExplorerParameter, corpus: CorpusParameter) -> Response:
    try:
        view = explorer.open_view(corpus)
    except NoPublishedRunError:
        return RedirectResponse(build_url(corpus.name, "/runs"))
    topics, settings = summaries.get_ranked_topics(view), summaries.get_text_settings(view)
    fit, trends = summaries.get_results(view).fit, summaries.get_trends(view)
    with corpus.database.read() as connection:
        events = list_topic_events(connection, fit.id) if fit.replaced_run_id else []
    return render_page(
        "overview.html",
        view,
        last_run=list_run_entries(corpus, 1)[0],
        map_html=summaries.get_map_html(view),
        timeline=summaries.get_timeline(view),
        spikes=trends.spikes if trends else [],
        new_topics=[topics[e.topic] for e in events if e.kind == "new" and e.topic in topics],
        candidates=view.cache.get_or_load("candidates", lambda: list_candidates(corpus, view.run)),
        language=settings.language,
        stems=view.cache.get_or_load(
            "stems", lambda: compute_search_stems(list(topics.values()), settings)
        ),
    )
