"""The steps that use sentence embeddings together with the word counts."""

from collections.abc import Sequence

import numpy as np

from dccc_core.classification.predictions import predict_clusters
from dccc_core.results import (
    Consensus,
    DeduplicatedCounts,
    InitialPartition,
    Model,
    Partition,
    Predictions,
    Vectors,
)
from dccc_core.semantic import classifier
from dccc_core.semantic.blend import blend_views
from dccc_core.semantic.languages import Languages, remove_language_directions
from dccc_core.semantic.member import SEMANTIC, NeighborGraph, run_semantic_member
from flows.engine.context import Ref
from flows.engine.step import step
from flows.steps.embed import Embeddings
from flows.steps.vectorize import Projection
from storage.documents.snapshots import Snapshot


@step("semantic-start", stored_as={"counts": "collection", "initial_partition": "start"}, version=3)
def blend_initial_partition(
    counts: Ref[DeduplicatedCounts],
    snapshot: Ref[Snapshot],
    embeddings: list[Ref[Embeddings]],
    initial_partition: Ref[InitialPartition],
    seed: int,
    languages: Ref[Languages] | None = None,
    k_range: Sequence[int] | None = None,
) -> tuple[InitialPartition, NeighborGraph]:
    vectors = load_vectors(snapshot, embeddings, counts, languages)
    is_mixed = languages is not None and languages.load().is_mixed
    return blend_views(counts.load(), vectors, initial_partition.load(), seed, is_mixed, k_range)


@step(
    SEMANTIC,
    stored_as={"counts": "collection", "graph": "view", "initial_partition": "start"},
    version=3,
)
def run_member(
    counts: Ref[DeduplicatedCounts],
    snapshot: Ref[Snapshot],
    embeddings: list[Ref[Embeddings]],
    graph: Ref[NeighborGraph],
    initial_partition: Ref[InitialPartition],
    languages: Ref[Languages] | None = None,
) -> Partition:
    vectors = load_vectors(snapshot, embeddings, counts, languages)
    return run_semantic_member(counts.load(), vectors, graph.load(), initial_partition.load())


@step("dtwc-train", stored_as={"counts": "collection", "consensus": "agreement"}, version=4)
def train_model(
    counts: Ref[DeduplicatedCounts],
    snapshot: Ref[Snapshot],
    embeddings: list[Ref[Embeddings]],
    consensus: Ref[Consensus],
    languages: Ref[Languages] | None = None,
) -> Model:
    return classifier.train_semantic_classifier(
        counts.load(), load_vectors(snapshot, embeddings, counts, languages), consensus.load()
    )


@step("dtwc-predict", stored_as={"counts": "collection", "consensus": "agreement"}, version=4)
def predict_documents(
    counts: Ref[DeduplicatedCounts],
    snapshot: Ref[Snapshot],
    embeddings: list[Ref[Embeddings]],
    consensus: Ref[Consensus],
    model: Ref[Model],
) -> Predictions:
    vectors = load_vectors(snapshot, embeddings)
    return classifier.assign_semantic_clusters(
        counts.load(), vectors, consensus.load(), model.load()
    )


@step("dtwc-predict", version=3)
def predict_shard(
    projection: Ref[Projection], embeddings: Ref[Embeddings], model: Ref[Model]
) -> Predictions:
    shard = projection.load()
    return predict_clusters(model.load(), shard.counts, embeddings.load().vectors, shard.unknown)


def load_vectors(
    snapshot: Ref[Snapshot],
    embeddings: list[Ref[Embeddings]],
    counts: Ref[DeduplicatedCounts] | None = None,
    languages: Ref[Languages] | None = None,
) -> Vectors:
    """Return one vector per document of `snapshot`, without the directions of `languages`."""
    current = snapshot.load()
    vectors = np.empty((len(current), embeddings[0].load().vectors.shape[1]), np.float16)
    for (_, span), part in zip(current.iter_spans(), embeddings, strict=True):
        vectors[span] = part.load().vectors[current.rows[span]]
    if counts and languages:
        remove_language_directions(counts.load(), vectors, languages.load())
    return vectors
