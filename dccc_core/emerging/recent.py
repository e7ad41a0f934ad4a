"""Selects the recent documents to scan, and counts their terms, known and unknown."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack, vstack

from dccc_core.emerging.detection import EmergingTopic, find_emerging_topics
from dccc_core.emerging.reference import ReferenceSample
from dccc_core.emerging.scan import Indices
from dccc_core.errors import InputError
from dccc_core.results import Labels
from dccc_core.text.counts import Vocabulary, WordCounts
from dccc_core.text.merge import merge_shards, project_counts

# A short window finds a sudden topic, and a long one a topic that arrives slowly.
SHORT_WINDOW, LONG_WINDOW = 750, 3000
_MIN_ODDS_RATIO = 3


def select_window(n_documents: int, n_arrived: int) -> Indices:
    """Return the newest of `n_documents` indices; if more just arrived, an even sample of those."""
    span = min(n_documents, max(n_arrived, LONG_WINDOW))
    return n_documents - span + np.arange(min(span, LONG_WINDOW)) * span // min(span, LONG_WINDOW)


def scan_recent_documents(
    parts: Sequence[WordCounts], n_arrived: int, vocabulary: Vocabulary, reference: ReferenceSample
) -> tuple[list[EmergingTopic], list[str]]:
    """Return the new topics among the rows of `parts`, oldest first, and each column's word."""
    try:
        _, own_vocabulary = merge_shards(parts)
    except InputError:  # no two documents share a term
        return [], []
    unknown = _subtract_terms(own_vocabulary, vocabulary)
    blocks = [
        hstack([project_counts(part, vocabulary)[0], project_counts(part, unknown)[0]])
        for part in parts
    ]
    counts = csr_array(vstack(blocks, format="csr"))
    start = counts.shape[0] - max(SHORT_WINDOW, n_arrived)
    topics = find_emerging_topics(counts, reference)
    if not topics and start > SHORT_WINDOW / 4:
        topics = [
            EmergingTopic(topic.rows + start, topic.terms)
            for topic in find_emerging_topics(counts[start:], reference)
        ]
    return topics, [*vocabulary.words, *unknown.words]


def find_recent_clusters(clusters: Labels, is_recent: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return a mask of the documents whose cluster consists mostly of recent documents."""
    sizes = np.bincount(clusters + 1)
    recent_sizes = np.bincount(clusters[is_recent] + 1, minlength=len(sizes))
    # After a large arrival, every cluster has many recent documents.
    n_recent = int(is_recent.sum())
    min_odds = max(1, _MIN_ODDS_RATIO * n_recent / max(1, len(clusters) - n_recent))
    is_new = recent_sizes > min_odds * (sizes - recent_sizes)
    return np.asarray(is_new[clusters + 1] & (clusters >= 0))


def _subtract_terms(vocabulary: Vocabulary, known: Vocabulary) -> Vocabulary:
    def is_known(term: str) -> bool:
        index = bisect_left(known.terms, term)
        return known.terms[index : index + 1] == [term]

    indices = [index for index, term in enumerate(vocabulary.terms) if not is_known(term)]
    return Vocabulary(
        [vocabulary.terms[i] for i in indices], [vocabulary.words[i] for i in indices]
    )
