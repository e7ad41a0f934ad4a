"""The describe step: each cluster's top terms, example documents and candidate names."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from dccc_core.results import DeduplicatedCounts, Predictions
from dccc_core.semantic.languages import Languages, select_main_language
from dccc_core.stored_names import artifact
from dccc_core.text.counts import TextSettings, Vocabulary
from dccc_core.topics.describe import Description, count_duplicates, describe_clusters
from dccc_core.topics.text_sample import TextSource
from flows.engine.context import Ref
from flows.engine.step import step
from storage.documents.snapshots import Shard, Snapshot


@artifact("descriptions")
@dataclass(frozen=True)
class Descriptions:
    clusters: list[Description]
    duplicate_counts: list[int] = field(metadata={"stored_as": "copies"})  # by cluster


@step("describe", stored_as={"counts": "collection", "predictions": "verdicts"}, version=2)
def describe_topics(
    counts: Ref[DeduplicatedCounts],
    predictions: Ref[Predictions],
    vocabulary: Ref[Vocabulary],
    snapshot: Ref[Snapshot] | None = None,
    text_settings: Ref[TextSettings] | None = None,
    languages: Ref[Languages] | None = None,
) -> Descriptions:
    collection, predicted = counts.load(), predictions.load()
    texts = open_text_source(snapshot, text_settings) if snapshot and text_settings else None
    labels = predicted.cluster
    if languages and texts:
        labels = select_main_language(collection, labels, languages.load(), texts.settings.language)
    clusters = describe_clusters(collection, labels, vocabulary.load(), predicted.confidence, texts)
    return Descriptions(clusters, count_duplicates(collection, predicted))


def open_text_source(
    snapshot: Ref[Snapshot], text_settings: Ref[TextSettings]
) -> TextSource | None:
    """Return the texts of `snapshot`, or None if it holds only count matrices."""
    if all(shard.is_count_matrix for shard in snapshot.load().shards):
        return None
    return TextSource(text_settings.load(), partial(_iter_texts, snapshot.load()))


def _iter_texts(snapshot: Snapshot, indices: list[int]) -> Iterator[str]:
    """Yield the texts at the ascending `indices`, loading one shard at a time."""
    index_array = np.array(indices, np.intp)
    for shard, span in snapshot.iter_spans():
        start, end = np.searchsorted(index_array, [span.start, span.stop])
        if shard.is_count_matrix:
            yield from [""] * (end - start)
        elif start < end:
            texts = Ref(shard.digest, Shard).load().texts
            yield from (texts[row] for row in snapshot.rows[index_array[start:end]].tolist())
