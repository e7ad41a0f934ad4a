"""Describes each cluster by its top terms, their coherence, examples and candidate names."""

import math
import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dccc_core.results import DeduplicatedCounts, Predictions
from dccc_core.text.counts import Vocabulary
from dccc_core.topics.name_candidates import TermProfile, rank_name_candidates
from dccc_core.topics.naming import NameCandidate
from dccc_core.topics.phrases import find_phrases
from dccc_core.topics.text_sample import TextSource, sample_topic_texts

N_TERMS = 30
N_COHERENCE_TERMS = 10
N_EXAMPLES = 5
# Examples whose term overlap coefficient exceeds this are near-duplicates.
MAX_EXAMPLE_OVERLAP = 0.7
MAX_EXAMPLE_CANDIDATES = 100
MIN_CONFIDENT_DOCUMENTS = 20
# Scales the weight of a term for each example that contains it, so that later examples differ.
COVERED_DECAY = 0.3
MAX_COVERAGE_SAMPLE = 1_000
# Term frequencies converge well below this sample size, which bounds memory.
MAX_SAMPLE = 100_000
# Terms whose document sets have this Jaccard index are boilerplate, such as a disclaimer.
MIN_PASSAGE_OVERLAP = 0.7
MAX_PHRASE_TERMS = 2  # so few are more likely a name, such as Los Angeles
N_CANDIDATE_TERMS = 100
MAX_PASSAGE_SAMPLE = 10_000
# Chinese subwords are counted too. One that occurs mostly within a longer word is redundant.
HAN_WORD = re.compile("[\u3400-\u9fff]{2,}")
MIN_SHARE_WITHIN = 0.6


@dataclass(frozen=True)
class Description:
    terms: list[str]  # up to N_TERMS words, best first
    coherence: float  # mean NPMI of the best terms, from -1 to 1
    examples: list[int]  # input rows, most typical first
    name_candidates: list[NameCandidate] = field(default_factory=list)  # best first


def describe_clusters(
    collection: DeduplicatedCounts,
    labels: NDArray[np.integer],
    vocabulary: Vocabulary,
    confidence: NDArray[np.float32] | None = None,
    texts: TextSource | None = None,
) -> list[Description]:
    """Return a description for each label from 0 to `labels.max()`. Duplicates count once.

    `labels` and `confidence` have shape (n_documents,). `labels` may be any labelling, with -1 for
    documents to ignore. Without `texts` there are no name candidates. `naming.name_topics` turns
    the descriptions into names.
    """
    counts, words = collection.counts, vocabulary.words
    members = _list_distinct_members(collection, labels)
    samples = [_sample_rows(documents) for documents in members]
    median_length = float(np.median(np.diff(counts.indptr)))
    term_weights = [
        _sum_term_weights(counts[collection.row_indices[sample]], median_length)
        * (len(documents) / max(len(sample), 1))
        for documents, sample in zip(members, samples, strict=True)
    ]
    if not term_weights:
        return []
    overall = sparse.vstack(term_weights, format="csr").sum(axis=0)
    present = counts[_sample_rows(np.arange(counts.shape[0]), MAX_PASSAGE_SAMPLE)].sign().tocsc()
    top_columns, examples, profiles = [], [], []
    for sample, weights in zip(samples, term_weights, strict=True):
        columns, scores = _rank_discriminative_terms(weights, overall, present, words)
        top_columns.append(columns)
        confident = sample if confidence is None else _select_confident(sample, confidence[sample])
        documents = counts[collection.row_indices[confident]]
        examples.append(confident[_select_examples(documents, columns, scores, median_length)])
        documents = counts[collection.row_indices[sample[:MAX_COVERAGE_SAMPLE]]]
        profiles.append(_build_profile(documents, columns, scores, vocabulary))

    candidates: list[list[NameCandidate]] = [[] for _ in members]
    if texts is not None:
        sample_texts = sample_topic_texts(collection, members, texts)
        phrases = find_phrases(
            sample_texts, [p.weights for p in profiles], texts.settings, texts.known_stems
        )
        candidates = [
            rank_name_candidates(topic_phrases, profile, texts.settings.language)
            for topic_phrases, profile in zip(phrases, profiles, strict=True)
        ]
    coherences = _compute_coherences(
        counts, [columns[:N_COHERENCE_TERMS] for columns in top_columns]
    )
    return [
        Description([words[column] for column in columns], coherence, rows.tolist(), names)
        for columns, coherence, rows, names in zip(
            top_columns, coherences, examples, candidates, strict=True
        )
    ]


def count_duplicates(collection: DeduplicatedCounts, predictions: Predictions) -> list[int]:
    """Return the number of documents per cluster whose counts duplicate an earlier row's."""
    repeats = collection.row_indices >= 0
    repeats[np.unique(collection.row_indices, return_index=True)[1]] = False
    repeats &= predictions.cluster >= 0
    counts = np.bincount(predictions.cluster[repeats], minlength=predictions.cluster.max() + 1)
    return [int(count) for count in counts]


def _list_distinct_members(
    collection: DeduplicatedCounts, labels: NDArray[np.integer]
) -> list[NDArray[np.intp]]:
    """Return, per label, the first document of each distinct row, in the order of the rows."""
    documents = np.flatnonzero((labels >= 0) & (collection.row_indices >= 0))
    keys = labels[documents].astype(np.int64) * len(labels) + collection.row_indices[documents]
    documents = documents[np.unique(keys, return_index=True)[1]]
    offsets = np.searchsorted(labels[documents], np.arange(labels.max(initial=-1) + 2))
    return [documents[start:end] for start, end in pairwise(offsets)]


def _build_profile(
    documents: sparse.csr_array, columns: NDArray[Any], scores: NDArray[Any], vocabulary: Vocabulary
) -> TermProfile:
    terms = [vocabulary.terms[column] for column in columns]
    return TermProfile(
        dict(zip(terms, np.abs(scores).tolist(), strict=True)),
        dict(zip(terms, documents[:, columns].toarray().T > 0, strict=True)),
    )


def _sample_rows(rows: NDArray[np.intp], size: int = MAX_SAMPLE) -> NDArray[np.intp]:
    return rows[:: max(1, math.ceil(len(rows) / size))]


def _sum_term_weights(documents: sparse.csr_array, median_length: float) -> sparse.csr_array:
    """Return summed log counts, of shape (1, n_terms), with long documents downweighted."""
    damped = documents.log1p()
    weights = 1 / np.maximum(damped.sum(axis=1), median_length)
    return sparse.csr_array((weights @ damped)[np.newaxis])


def _rank_discriminative_terms(
    term_weights: sparse.csr_array,
    overall: NDArray[Any],
    present: sparse.csc_array,
    words: list[str],
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return one topic's top columns and their contributions to its KL divergence.

    A term scores highly if it is frequent in the topic and less frequent outside it.
    """
    if not term_weights.nnz:
        return term_weights.indices, term_weights.data
    inside = term_weights.data / term_weights.data.sum()
    # Smoothing keeps the lift finite for terms that occur in only one topic.
    smoothing = 1 / len(overall)
    elsewhere = np.maximum(overall[term_weights.indices] - term_weights.data, 0)
    outside = elsewhere / max(overall.sum() - term_weights.data.sum(), 1) + smoothing
    scores = inside * np.log(inside / outside)
    order = np.argsort(-scores, kind="stable")[:N_CANDIDATE_TERMS]
    if scores[order[0]] > 0:
        order = order[scores[order] > 0]
        scores[order] /= np.maximum(
            1, _count_cooccurring_terms(present[:, term_weights.indices[order]]) / MAX_PHRASE_TERMS
        )
        order = order[np.argsort(-scores[order], kind="stable")]
    frequencies = [(words[term_weights.indices[index]], inside[index]) for index in order]
    order = order[
        [not _is_fragment(word, frequency, frequencies) for word, frequency in frequencies]
    ][:N_TERMS]
    return term_weights.indices[order], scores[order]


def _count_cooccurring_terms(present: sparse.csc_array) -> NDArray[np.intp]:
    """Return, per column, the number of columns that occur in nearly the same documents."""
    joint = (present.T @ present).toarray()
    either = joint.diagonal()[:, np.newaxis] + joint.diagonal() - joint
    together = (joint >= MIN_PASSAGE_OVERLAP * either) & (joint > 1)
    return np.asarray(together.sum(axis=1))


def _is_fragment(word: str, frequency: float, others: list[tuple[str, float]]) -> bool:
    return HAN_WORD.fullmatch(word) is not None and any(
        word != other and word in other and other_frequency >= MIN_SHARE_WITHIN * frequency
        for other, other_frequency in others
    )


def _select_confident(
    documents: NDArray[np.intp], confidence: NDArray[np.float32]
) -> NDArray[np.intp]:
    """Return the more confident half of `documents`, or more if necessary to leave 20."""
    if len(documents) <= MIN_CONFIDENT_DOCUMENTS:
        return documents
    index = min(len(documents) // 2, len(documents) - MIN_CONFIDENT_DOCUMENTS)
    return documents[np.flatnonzero(confidence >= np.sort(confidence)[index])]


def _select_examples(
    documents: sparse.csr_array, columns: NDArray[Any], scores: NDArray[Any], median_length: float
) -> list[int]:
    """Return the indices of rows that are dense in top terms, and together cover most of them."""
    lengths = np.maximum(np.diff(documents.indptr), median_length)
    present, weights = documents[:, columns].sign(), np.sqrt(np.abs(scores))
    typicality = present @ weights / np.sqrt(lengths)
    available = np.ones(len(lengths), bool)
    selected: dict[int, set[int]] = {}
    for _ in range(min(len(lengths), MAX_EXAMPLE_CANDIDATES)):
        gains = np.sqrt(typicality) * (present @ weights) / np.sqrt(lengths)
        row = int(np.argmax(np.where(available, gains, -1)))
        available[row] = False
        terms = set(documents.indices[documents.indptr[row] : documents.indptr[row + 1]].tolist())
        if all(
            len(terms & other) <= MAX_EXAMPLE_OVERLAP * min(len(terms), len(other))
            for other in selected.values()
        ):
            selected[row] = terms
            weights[present.indices[present.indptr[row] : present.indptr[row + 1]]] *= COVERED_DECAY
        if len(selected) == N_EXAMPLES:
            break
    return list(selected)


def _compute_coherences(counts: sparse.csr_array, topics: list[NDArray[Any]]) -> list[float]:
    used = np.unique(np.concatenate(topics))
    present = counts[_sample_rows(np.arange(counts.shape[0]))][:, used].sign().tocsc()
    return [_compute_mean_npmi(present[:, np.searchsorted(used, columns)]) for columns in topics]


def _compute_mean_npmi(present: sparse.csc_array) -> float:
    """Return the mean NPMI of all column pairs: 1 if they always co-occur, -1 if never."""
    if present.shape[1] < 2:
        return 0.0
    joint = (present.T @ present).toarray().astype(np.float64) / present.shape[0]
    first, second = np.triu_indices(len(joint), k=1)
    together, by_chance = joint[first, second], joint[first, first] * joint[second, second]
    npmi = np.where(together > 0, 1.0, -1.0)
    partly = (together > 0) & (together < 1)
    npmi[partly] = np.log(together[partly] / by_chance[partly]) / -np.log(together[partly])
    return float(npmi.mean())
