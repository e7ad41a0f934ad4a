"""The variables that all pages share."""

from typing import Annotated, Any

from fastapi import Query
from starlette.responses import HTMLResponse

from flows.queries.documents import list_documents
from flows.web.filters import Selection
from flows.web.state import Explorer, View
from flows.web.templating import render_template
from storage.corpus import Corpus, list_corpus_names

PAGE_SIZE = 25
PageNumber = Annotated[int, Query(ge=1, le=10_000_000)]


def render_corpus_page(
    name: str, explorer: Explorer, corpus: Corpus, **context: Any
) -> HTMLResponse:
    """Render a page that needs no published run."""
    shared = {
        "corpus": corpus.name,
        "corpus_names": list_corpus_names(corpus.database),
        "can_edit": not explorer.is_read_only,
        "head": None,
    }
    return render_template(name, **shared | context)


def render_page(name: str, view: View, **context: Any) -> HTMLResponse:
    lookup = view.lookup
    # As in the report, a topic's colour follows from its rank. A parent has its largest topic's.
    ranks = {topic.id: rank for rank, topic in enumerate(lookup.topics)}
    ranks |= {parent.id: ranks[parent.topics[0].id] for parent in lookup.parents}
    shared = {"head": view.run, "lookup": lookup, "ranks": ranks}
    return render_corpus_page(name, view.explorer, view.corpus, **shared | context)


def build_listing(view: View, selection: Selection, page_number: int) -> dict[str, Any]:
    """Return the variables of document_list.html."""
    offset = (page_number - 1) * PAGE_SIZE
    page = list_documents(
        view.corpus, view.run, selection.filter, PAGE_SIZE, offset, view.explorer.query_cache
    )
    return {
        "page": page,
        "page_number": page_number,
        "page_count": -(-page.total // PAGE_SIZE),
        "parameters": selection.parameters,
    }
