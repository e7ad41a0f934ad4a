"""Stable topic ids: matches a refit's clusters to the previous topics."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

# Below this Jaccard index, a topic and a cluster match only as each other's largest overlap.
MIN_JACCARD = 0.2


@dataclass(frozen=True)
class TopicEvent:
    """What a refit did to one topic.

    kind       topic    other                     documents
    continued  old id                             those that stayed in it
    new        new id                             its size
    split      new id   where most of it was      those that came from `other`
    merged     old id   where most of it went     those that went to `other`
    retired    old id                             those of its documents that still exist
    """

    kind: Literal["continued", "new", "split", "merged", "retired"]
    topic: int
    other: int | None
    documents: int


def match_topics(
    old_topics: list[int],
    old_ids: NDArray[Any],
    clusters: NDArray[Any],
    n_clusters: int,
    next_id: int,
    fixed_ids: Mapping[int, int] | None = None,
) -> tuple[list[int], list[TopicEvent]]:
    """Return each new cluster's topic id, and one event per old or new id, ordered by id.

    `old_ids` and `clusters` have shape (n_documents,) and hold each document's topic in the
    previous fit and cluster in this one, or -1. Documents that were only predicted since that fit
    must have old id -1, or a new topic could take the id of the topic that absorbed it.

    `old_topics` lists the ids of the previous fit. Ids from `next_id` must be unused; unmatched
    clusters get them by decreasing size. `fixed_ids` prescribes the ids of some clusters.
    """
    sizes = np.bincount(clusters[clusters >= 0], minlength=n_clusters)
    transitions = _count_transitions(old_topics, old_ids, clusters, n_clusters)
    overlap, survivors = transitions[:, :-1], transitions.sum(axis=1)
    ids = dict(fixed_ids or {})
    old_by_cluster = {key: old_topics.index(i) for key, i in ids.items() if i in old_topics}
    open_overlap = overlap.copy()
    open_overlap[list(old_by_cluster.values())] = open_overlap[:, list(ids)] = 0
    old_by_cluster |= _match_by_overlap(open_overlap)

    by_size = np.argsort(-sizes, kind="stable").tolist()
    unmatched = [cluster for cluster in by_size if cluster not in old_by_cluster]
    first_id = max(next_id, max(ids.values(), default=-1) + 1)
    ids |= {cluster: old_topics[old] for cluster, old in old_by_cluster.items()}
    ids |= {key: i for i, key in enumerate([key for key in unmatched if key not in ids], first_id)}

    events = [
        TopicEvent("continued", ids[cluster], None, int(overlap[old, cluster]))
        for cluster, old in old_by_cluster.items()
    ]
    for cluster in unmatched:
        source = _find_majority(overlap[:, cluster], sizes[cluster])
        if source is None:
            events.append(TopicEvent("new", ids[cluster], None, int(sizes[cluster])))
        else:
            moved = int(overlap[source, cluster])
            events.append(TopicEvent("split", ids[cluster], old_topics[source], moved))
    for old in set(range(len(old_topics))) - set(old_by_cluster.values()):
        successor = _find_majority(overlap[old], survivors[old])
        if successor is None:
            events.append(TopicEvent("retired", old_topics[old], None, int(survivors[old])))
        else:
            moved = int(overlap[old, successor])
            events.append(TopicEvent("merged", old_topics[old], ids[successor], moved))

    topic_ids = [ids[cluster] for cluster in range(n_clusters)]
    return topic_ids, sorted(events, key=lambda event: event.topic)


def _count_transitions(
    old_topics: list[int], old_ids: NDArray[Any], clusters: NDArray[Any], n_clusters: int
) -> NDArray[np.int64]:
    """Return counts of shape (n_old_topics, n_clusters + 1); the last column is for -1."""
    transitions = np.zeros((len(old_topics), n_clusters + 1), dtype=np.int64)
    for old, topic_id in enumerate(old_topics):
        np.add.at(transitions[old], clusters[old_ids == topic_id], 1)
    return transitions


def _match_by_overlap(overlap: NDArray[np.int64]) -> dict[int, int]:
    """Map clusters to rows of `overlap`, greedily by decreasing overlap."""
    if not overlap.any():
        return {}
    union = overlap.sum(axis=1, keepdims=True) + overlap.sum(axis=0) - overlap
    mutual = (overlap == overlap.max(axis=1, keepdims=True)) & (overlap == overlap.max(axis=0))
    # The threshold stops a few outliers from passing a merged topic's id to an unrelated topic.
    pairs = np.argwhere((overlap > 0) & (mutual | (overlap >= MIN_JACCARD * union))).tolist()
    old_by_cluster: dict[int, int] = {}
    for old, cluster in sorted(pairs, key=lambda pair: -overlap[pair[0], pair[1]]):
        if cluster not in old_by_cluster and old not in old_by_cluster.values():
            old_by_cluster[cluster] = old
    return old_by_cluster


def _find_majority(parts: NDArray[np.int64], total: int) -> int | None:
    """Return the index of the part that exceeds half of `total`, or None."""
    return int(parts.argmax()) if 2 * parts.max(initial=0) > total else None
