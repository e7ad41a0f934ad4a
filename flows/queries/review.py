"""The review list: the documents whose correction improves the topics most."""

from dataclasses import dataclass

import numpy as np

from dccc_core.edits.documents import Documents
from dccc_core.edits.review import choose_review_documents
from dccc_core.results import DeduplicatedCounts
from flows.queries.results import Excerpt, RankedTopic, RunResults
from storage.documents.snapshots import Snapshot
from storage.results.outputs import load_output


@dataclass(frozen=True)
class ReviewItem:
    excerpt: Excerpt
    topic: RankedTopic
    runner_up: RankedTopic
    confidence: float


def list_review_items(results: RunResults, limit: int) -> list[ReviewItem]:
    """Return up to `limit` documents with distinct texts, the least confident first."""
    indices = _choose_indices(results, limit)
    excerpts, predictions = results.load_excerpts(indices), results.predictions
    topic_by_cluster = {topic.cluster: topic for topic in results.topics}
    item_by_text: dict[str, ReviewItem] = {}
    for index in indices:
        topic = topic_by_cluster[predictions.cluster[index]]
        runner_up = topic_by_cluster[predictions.runner_up[index]]
        item = ReviewItem(excerpts[index], topic, runner_up, float(predictions.confidence[index]))
        item_by_text.setdefault(item.excerpt.text, item)
    return list(item_by_text.values())[:limit]


def _choose_indices(results: RunResults, limit: int) -> list[int]:
    """Return snapshot indices. Newer documents have no stored counts, so confidence ranks them."""
    snapshot, predictions = results.snapshot, results.predictions
    fit_snapshot, counts = (
        load_output(results.corpus, results.fit, Snapshot),
        results.load_output(DeduplicatedCounts),
    )
    fit_count = len(snapshot) - snapshot.count_since(fit_snapshot.next_number)
    rows = counts.row_indices[np.searchsorted(fit_snapshot.numbers, snapshot.numbers[:fit_count])]
    documents = Documents(
        DeduplicatedCounts(counts.counts, counts.duplicate_counts, rows),
        snapshot.numbers[:fit_count],
    )
    indices = choose_review_documents(documents, predictions.select_rows(slice(fit_count)), limit)

    # Documents without counts get the share of the list that they have of the least confident.
    reviewable = np.flatnonzero((predictions.runner_up >= 0) & ~predictions.by_user)
    least_confident = reviewable[np.argsort(predictions.confidence[reviewable], kind="stable")]
    has_counts = np.pad(documents.has_terms, (0, len(snapshot) - fit_count))
    chosen = indices.tolist()
    for position, index in enumerate(least_confident[:limit].tolist()):
        if not has_counts[index]:
            chosen.insert(position, index)
    return list(chosen)
