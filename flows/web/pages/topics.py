"""The page of a topic or parent."""

from dataclasses import replace

import numpy as np
from fastapi import APIRouter
from starlette.responses import RedirectResponse, Response

from flows.queries.breakdown import Breakdown
from flows.queries.document_filter import DocumentFilter
from flows.web import summaries
from flows.web.filters import Selection
from flows.web.pages.layout import PageNumber, build_listing, render_page
from flows.web.paths import CORPUS_PATH
from flows.web.state import ViewParameter
from flows.web.templating import build_url
from storage.results.parents import PublishedParent

router = APIRouter(prefix=CORPUS_PATH)


@router.get("/topics/{reference:segment}")
def show_topic(view: ViewParameter, reference: str, page: PageNumber = 1) -> Response:
    topic = view.lookup.get_topic(reference)
    if reference != str(topic.id):
        return RedirectResponse(build_url(view.corpus.name, f"/topics/{topic.id}"))
    ids = [t.id for t in topic.topics] if isinstance(topic, PublishedParent) else [topic.id]
    ranked_topics = summaries.get_ranked_topics(view)
    members = [ranked_topics[topic_id] for topic_id in ids]
    if timeline := summaries.get_timeline(view):
        # The chart gets these topics' rows, and an empty row for the unassigned documents.
        counts = np.pad(timeline.counts[[member.rank for member in members]], ((0, 1), (0, 0)))
        timeline = replace(timeline, counts=counts, undated_count=0, outlier_count=0)
    trends = summaries.get_trends(view)
    return render_page(
        "topic.html",
        view,
        topic=topic,
        is_parent=isinstance(topic, PublishedParent),
        topics=[replace(member, rank=index) for index, member in enumerate(members)],
        timeline=timeline if timeline and timeline.counts.any() else None,
        trend=next((row for row in trends.rows if row.topic_id == topic.id), None)
        if trends
        else None,
        breakdowns={
            item.column: _count_values(item, ids) for item in summaries.get_breakdowns(view)
        },
        neighbours=summaries.get_neighbours(view).get(topic.id, []),
        **build_listing(view, Selection(DocumentFilter(topic.id), {"topic": reference}), page),
    )


def _count_values(breakdown: Breakdown, topic_ids: list[int]) -> list[tuple[str | None, int]]:
    """Return the topics' non-zero counts, largest first, then blank ("") and other (None)."""
    rows = [[*r.counts, r.blank, r.other] for r in breakdown.topics if r.topic.id in topic_ids]
    *counts, blank, other = np.sum(rows, axis=0).tolist()
    listed = sorted(zip(breakdown.values, counts, strict=True), key=lambda pair: -pair[1])
    return [pair for pair in (*listed, ("", blank), (None, other)) if pair[1]]
