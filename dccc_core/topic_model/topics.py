"""Gives the clusters of a first fit the ids, names and parents that a store would publish."""

from dataclasses import replace

import numpy as np

from dccc_core.clustering.hierarchy import ParentCount, group_clusters, map_to_parents
from dccc_core.results import DeduplicatedCounts, Labels, Predictions
from dccc_core.text.counts import TextSettings, Vocabulary
from dccc_core.topic_model.records import Topic
from dccc_core.topics.describe import Description, describe_clusters
from dccc_core.topics.identity import match_topics
from dccc_core.topics.naming import name_topics
from dccc_core.topics.parent_names import name_parents
from dccc_core.topics.text_sample import TextSource


def build_topics(
    texts: list[str],
    settings: TextSettings,
    vocabulary: Vocabulary,
    collection: DeduplicatedCounts,
    predictions: Predictions,
    n_parents: ParentCount,
    category_names: list[str],
) -> tuple[list[Topic], list[Topic]]:
    """Return the topics by cluster, and their parents. The leading clusters are the categories."""
    source = TextSource.from_texts(texts, settings)

    def describe_labels(labels: Labels, first_id: int) -> dict[int, Description]:
        items = describe_clusters(collection, labels, vocabulary, predictions.confidence, source)
        ids, _ = match_topics([], np.full(len(labels), -1), labels, len(items), first_id)
        return dict(zip(ids, items, strict=True))

    def list_topics(
        labels: Labels, descriptions: dict[int, Description], names: dict[int, str]
    ) -> list[Topic]:
        sizes = np.bincount(labels[labels >= 0]).tolist()
        return [
            Topic(
                id, names[id], size, item.terms, item.coherence, [texts[i] for i in item.examples]
            )
            for (id, item), size in zip(descriptions.items(), sizes, strict=True)
        ]

    clusters = predictions.cluster
    descriptions = describe_labels(clusters, 1)
    names = dict(zip(descriptions, category_names, strict=False))
    unnamed = {id: description for id, description in descriptions.items() if id not in names}
    names |= name_topics(unnamed, None, dict.fromkeys(unnamed, category_names))
    topics = list_topics(clusters, descriptions, names)

    parent_by_cluster = group_clusters(collection, clusters, n_parents)
    if parent_by_cluster is None:
        return topics, []
    parent_labels = map_to_parents(clusters, parent_by_cluster)
    descriptions = describe_labels(parent_labels, len(topics) + 1)
    parent_ids = np.array(list(descriptions))[parent_by_cluster].tolist()
    child_names: dict[int, list[str]] = {parent_id: [] for parent_id in descriptions}
    for topic, parent_id in zip(topics, parent_ids, strict=True):
        child_names[parent_id].append(topic.name)
    names = name_parents(descriptions, child_names)
    topics = [
        replace(topic, parent_id=parent_id, parent_name=names[parent_id])
        for topic, parent_id in zip(topics, parent_ids, strict=True)
    ]
    return topics, list_topics(parent_labels, descriptions, names)
