"""The steps that apply users' edits to a fit, and to the documents added after it."""

import numpy as np

from dccc_core.edits.documents import Documents, extend_counts
from dccc_core.edits.records import EditOutcome, Edits
from dccc_core.edits.replay import PublishedTopics, StartingPoint, apply_edits
from dccc_core.results import UNASSIGNED, DeduplicatedCounts, Method, Model, Predictions
from dccc_core.semantic.languages import Languages
from flows.engine.context import Ref
from flows.engine.step import step
from flows.steps.embed import Embeddings
from flows.steps.semantic import load_vectors
from flows.steps.vectorize import Projection
from storage.documents.snapshots import Snapshot


@step("extend-counts")
def extend_fit_counts(
    counts: Ref[DeduplicatedCounts],
    fit_snapshot: Ref[Snapshot],
    snapshot: Ref[Snapshot],
    projections: list[Ref[Projection]],
) -> DeduplicatedCounts:
    previous, current = fit_snapshot.load(), snapshot.load()
    new_rows = zip(projections, current.list_rows_since(previous.next_number), strict=True)
    return extend_counts(
        counts.load(),
        np.isin(previous.numbers, current.numbers),
        [(ref.load().counts[rows], ref.load().unknown[rows]) for ref, (_, rows) in new_rows],
    )


@step("apply-edits")
def apply_user_edits(
    counts: Ref[DeduplicatedCounts],
    snapshot: Ref[Snapshot],
    embeddings: list[Ref[Embeddings]],
    edits: Ref[Edits],
    *,
    model: Ref[Model],
    predictions: Ref[Predictions],
    topic_ids: list[int],
    last_edit: int,
    previous_snapshot: Ref[Snapshot],
    previous_predictions: Ref[Predictions],
    previous_topic_ids: list[int],
    next_key: int,
    successors: list[list[int]],
    next_topic_id: int,
    method: Method,
    undone_edit: int | None,
    languages: Ref[Languages] | None = None,
) -> tuple[Predictions, Model, EditOutcome]:
    """Apply `edits` to a `StartingPoint`. Documents from `next_key` have no previous topic."""
    current = snapshot.load()
    keys = current.first_version_numbers
    vectors = load_vectors(snapshot, embeddings, counts, languages) if embeddings else None
    clusters = current.reindex_values(previous_predictions.load().cluster, previous_snapshot.load())
    clusters[keys >= next_key] = UNASSIGNED
    published = PublishedTopics(
        previous_topic_ids,
        np.array([*previous_topic_ids, -1])[clusters],
        {old: new for old, new in successors},  # noqa: C416
        next_topic_id,
    )
    start = StartingPoint(model.load(), predictions.load(), topic_ids, last_edit)
    documents = Documents(counts.load(), keys, vectors)
    return apply_edits(documents, start, edits.load(), published, method, undone_edit)


@step("keep-moves")
def keep_moved_documents(
    predictions: Ref[Predictions],
    snapshot: Ref[Snapshot],
    fit_predictions: Ref[Predictions],
    fit_snapshot: Ref[Snapshot],
    edits: Ref[Edits],
) -> Predictions:
    """Give a new version of a moved document the topic of its version in the fit."""
    current, fitted = snapshot.load(), fit_predictions.load()
    user_clusters = np.where(fitted.by_user, fitted.cluster, UNASSIGNED)
    clusters = current.reindex_values(user_clusters, fit_snapshot.load())
    clusters[edits.load().find_move_targets(current.first_version_numbers) < 0] = UNASSIGNED
    return predictions.load().pin_labels(clusters)
