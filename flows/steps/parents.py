"""The parents step: groups a fit's clusters into parent topics, and describes those."""

from dataclasses import dataclass, field
from typing import Literal

from dccc_core.clustering.hierarchy import group_clusters, map_to_parents
from dccc_core.results import DeduplicatedCounts, Predictions
from dccc_core.semantic.languages import Languages, select_main_language
from dccc_core.stored_names import artifact
from dccc_core.text.counts import TextSettings, Vocabulary
from dccc_core.topics.describe import Description, describe_clusters
from flows.engine.context import Ref
from flows.engine.step import step
from flows.steps.describe import open_text_source
from flows.steps.embed import Embeddings
from flows.steps.semantic import load_vectors
from storage.documents.snapshots import Snapshot


@artifact("parents")
@dataclass(frozen=True)
class Parents:
    """The upper level of a fit. A fit with a single level has no parents and no descriptions."""

    parent_by_cluster: list[int]  # indices into `descriptions`
    descriptions: list[Description]
    notes: list[str]
    fixed_ids: dict[int, int] = field(default_factory=dict)  # by index; set by users' edits


@step("parents")
def group_topics(
    counts: Ref[DeduplicatedCounts],
    predictions: Ref[Predictions],
    vocabulary: Ref[Vocabulary],
    snapshot: Ref[Snapshot],
    text_settings: Ref[TextSettings],
    parents: int | Literal["auto", "none"],
    embeddings: list[Ref[Embeddings]] | None = None,
    languages: Ref[Languages] | None = None,
) -> Parents:
    collection, predicted = counts.load(), predictions.load()
    n_parents = None if parents == "none" else parents
    vectors = load_vectors(snapshot, embeddings, counts, languages) if embeddings else None
    parent_by_cluster = group_clusters(collection, predicted.cluster, n_parents, vectors)
    if parent_by_cluster is None:
        note = (
            f"There are no parent topics: {parents} were requested, but the number of topics is "
            f"only {predicted.cluster.max() + 1}. Reduce --parents, or increase --k."
        )
        return Parents([], [], [note] if isinstance(parents, int) else [])
    labels = map_to_parents(predicted.cluster, parent_by_cluster)
    if languages:
        main_language = text_settings.load().language
        labels = select_main_language(collection, labels, languages.load(), main_language)
    descriptions = describe_clusters(
        collection,
        labels,
        vocabulary.load(),
        predicted.confidence,
        open_text_source(snapshot, text_settings),
    )
    return Parents(parent_by_cluster.tolist(), descriptions, [])
