"""The redescribe step: describes edited topics, and reads texts only for those that changed."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dccc_core.edits.records import EditOutcome
from dccc_core.results import DeduplicatedCounts, Predictions
from dccc_core.text.counts import TextSettings, Vocabulary, WordCounts
from dccc_core.topics.describe import count_duplicates, describe_clusters
from dccc_core.topics.text_sample import TextSource
from flows.engine.context import Ref
from flows.engine.step import step
from flows.steps.describe import Descriptions, open_text_source
from storage.documents.snapshots import Snapshot

# A topic keeps its candidate names while it gains and loses less than this share of its documents.
_MAX_CHANGED_SHARE = 0.05


@step("redescribe")
def redescribe_topics(
    counts: Ref[DeduplicatedCounts],
    predictions: Ref[Predictions],
    vocabulary: Ref[Vocabulary],
    snapshot: Ref[Snapshot],
    text_settings: Ref[TextSettings],
    *,
    word_counts: list[Ref[WordCounts]],
    outcome: Ref[EditOutcome],
    start_descriptions: Ref[Descriptions],
    start_predictions: Ref[Predictions],
    start_topic_ids: list[int],
) -> Descriptions:
    """`start_topic_ids` is empty if `start_descriptions` are not of `start_predictions`."""
    collection, predicted, topic_ids = counts.load(), predictions.load(), outcome.load().topic_ids
    reused = {}
    if start_topic_ids:
        old_ids = np.array([*start_topic_ids, -1])[start_predictions.load().cluster]
        changed_ids = find_changed_labels(old_ids, np.array([*topic_ids, -1])[predicted.cluster])
        previous = dict(zip(start_topic_ids, start_descriptions.load().clusters, strict=True))
        reused = {
            cluster: previous[topic_id].name_candidates
            for cluster, topic_id in enumerate(topic_ids)
            if topic_id not in changed_ids
        }
    texts = None
    if len(reused) < len(topic_ids):
        texts = open_stemmed_texts(snapshot, text_settings, vocabulary, word_counts)
    texts = texts and replace(texts, skipped_labels=frozenset(reused))
    clusters = describe_clusters(
        collection, predicted.cluster, vocabulary.load(), predicted.confidence, texts
    )
    for cluster, candidates in reused.items():
        clusters[cluster] = replace(clusters[cluster], name_candidates=candidates)
    return Descriptions(clusters, count_duplicates(collection, predicted))


def find_changed_labels(old_labels: NDArray[np.integer], labels: NDArray[np.integer]) -> set[int]:
    """Return the labels that gained or lost a notable share of their documents."""
    changed = np.concatenate([old_labels[old_labels != labels], labels[old_labels != labels]])
    sizes = np.bincount(labels[labels >= 0], minlength=old_labels.max() + 1)
    changed_counts = np.bincount(changed[changed >= 0], minlength=len(sizes))
    return set(np.flatnonzero(changed_counts > _MAX_CHANGED_SHARE * sizes).tolist())


def open_stemmed_texts(
    snapshot: Ref[Snapshot],
    text_settings: Ref[TextSettings],
    vocabulary: Ref[Vocabulary],
    word_counts: list[Ref[WordCounts]],
) -> TextSource | None:
    """Return the texts with the stems in `word_counts`, if any. Importing NLTK takes a second."""
    texts = open_text_source(snapshot, text_settings)
    if not (texts and word_counts):
        return texts
    stems = dict(zip(map(str.lower, vocabulary.load().words), vocabulary.load().terms, strict=True))
    for part in (ref.load() for ref in word_counts):
        terms = map(part.terms.__getitem__, part.term_indices.tolist())
        stems.update(zip(map(str.lower, part.words), terms, strict=True))
    return replace(texts, known_stems=stems)
