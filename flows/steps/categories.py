"""The steps that steer a fit toward known categories."""

import numpy as np

from dccc_core.categories.named import steer_by_names
from dccc_core.categories.records import Categories, Steering, TrainLabels
from dccc_core.results import UNASSIGNED, ClusterCount, DeduplicatedCounts, Model, Predictions
from dccc_core.semantic.languages import Languages
from dccc_core.text.counts import TextSettings, Vocabulary
from flows.engine.context import Ref
from flows.engine.step import step
from flows.steps.embed import Embeddings
from flows.steps.semantic import load_vectors
from storage.documents.snapshots import Labels, Snapshot


@step("train-labels")
def select_train_labels(labels: Ref[Labels]) -> TrainLabels:
    """Separate the train labels from the reference classes, which must not reach a fit."""
    return labels.load().get_train_labels()


@step("steer", stored_as={"counts": "collection", "predictions": "verdicts"})
def steer_topics(
    counts: Ref[DeduplicatedCounts],
    model: Ref[Model],
    predictions: Ref[Predictions],
    train_labels: Ref[TrainLabels],
    vocabulary: Ref[Vocabulary],
    text_settings: Ref[TextSettings],
    k: ClusterCount,
    categories: Ref[Categories] | None = None,
    snapshot: Ref[Snapshot] | None = None,
    embeddings: list[Ref[Embeddings]] | None = None,
    languages: Ref[Languages] | None = None,
) -> tuple[Model, Predictions, Steering]:
    return steer_by_names(
        counts.load(),
        model.load(),
        predictions.load(),
        train_labels.load(),
        categories.load().items if categories else [],
        vocabulary.load(),
        text_settings.load(),
        k if isinstance(k, int | str) else (k[0], k[1]),  # a replayed range is a JSON list
        load_vectors(snapshot, embeddings, counts, languages) if snapshot and embeddings else None,
    )


@step("apply-train-labels", stored_as={"predictions": "verdicts"})
def apply_train_labels(
    predictions: Ref[Predictions],
    train_labels: Ref[TrainLabels],
    steering: Ref[Steering],
    category_clusters: list[int],
    first_row: int,
) -> Predictions:
    """Put the labeled documents from index `first_row` in their categories' clusters."""
    categories = train_labels.load().to_clusters(steering.load().names)
    clusters = np.array([*category_clusters, UNASSIGNED], np.int32)[categories]
    clusters[:first_row] = UNASSIGNED
    return predictions.load().pin_labels(clusters)
