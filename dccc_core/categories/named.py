"""Steers a fit toward named categories, from train labels and from keywords or example texts."""

from collections import Counter
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dccc_core.categories.records import (
    MAX_CATEGORIES,
    Category,
    Steering,
    TrainLabels,
    get_category_key,
    normalize_name,
)
from dccc_core.categories.steering import Supervision, steer_fit
from dccc_core.errors import InputError
from dccc_core.linalg.matrices import as_counts
from dccc_core.results import (
    UNASSIGNED,
    ClusterCount,
    DeduplicatedCounts,
    Labels,
    Model,
    Predictions,
    Vectors,
)
from dccc_core.text.counts import TextSettings, Vocabulary
from dccc_core.text.merge import project_counts
from dccc_core.text.preprocess import count_words

_MAX_LISTED_NAMES = 10
# A category needs its words in this share of its documents, or else in this many, at this multiple
# of their rate in the corpus.
_MIN_MATCH_SHARE = 0.1
_MIN_MATCHES, _MIN_LIFT = 10, 1.5


def steer_by_names(
    collection: DeduplicatedCounts,
    model: Model,
    predictions: Predictions,
    train_labels: TrainLabels,
    categories: list[Category],
    vocabulary: Vocabulary,
    text_settings: TextSettings,
    n_clusters: ClusterCount,
    vectors: Vectors | None = None,
) -> tuple[Model, Predictions, Steering]:
    """Return the steered `model` and `predictions`. A category without a document is left out."""
    all_names = _collect_names(train_labels, categories)
    counts, example_names = _count_examples(categories, vocabulary, text_settings)
    keys = set(map(get_category_key, [*train_labels.names, *example_names]))
    names = [name for name in all_names if get_category_key(name) in keys]
    examples = TrainLabels(np.arange(len(example_names), dtype=np.int32), example_names)
    while True:
        if not names:
            raise InputError(
                "No name, keyword or example of the categories matches a group of documents. "
                "Use words that the documents use, in their language."
            )
        example_labels = examples.to_clusters(names)
        rows = np.flatnonzero(example_labels >= 0)
        supervision = Supervision(
            train_labels.to_clusters(names), as_counts(counts[rows]), example_labels[rows]
        )
        fit = steer_fit(collection, model, predictions, supervision, n_clusters, vectors)
        if not (unsupported := _find_unsupported(collection, supervision, fit.predictions.cluster)):
            break
        names = [name for cluster, name in enumerate(names) if cluster not in unsupported]
    sizes = np.bincount(fit.predictions.cluster + 1, minlength=len(fit.model.bias) + 1)[1:]
    model, predictions = _select_clusters(fit.model, fit.predictions, np.flatnonzero(sizes))
    names = [name for name, size in zip(names, sizes, strict=False) if size]

    notes = []
    if missing := [name for name in all_names if name not in names]:
        listed = ", ".join(f"'{name}'" for name in missing[:_MAX_LISTED_NAMES])
        notes.append(
            f"Categories without a topic, as too few documents match: {len(missing)} ({listed}). "
            "Give them keywords or examples that the documents use."
        )
    low, high = n_clusters if isinstance(n_clusters, tuple) else (n_clusters, n_clusters)
    if low != "auto" and high != "auto" and not low <= len(model.bias) <= high:
        requested = low if low == high else f"{low} to {high}"
        notes.append(
            f"There are {len(model.bias)} topics instead of the {requested} requested: "
            f"{len(names)} categories, and {len(model.bias) - len(names)} found beside them."
        )
    return model, predictions, Steering(names, fit.held_out_confidence, fit.held_out_correct, notes)


def _find_unsupported(
    collection: DeduplicatedCounts, supervision: Supervision, clusters: Labels
) -> set[int]:
    """Return the categories without train labels whose documents seldom use their words.

    A keyword that a few documents use in passing would otherwise name an unrelated topic.
    """
    counts, example_labels = supervision.example_counts, supervision.example_labels
    assert counts is not None and example_labels is not None
    documents = np.flatnonzero(collection.row_indices >= 0)
    unsupported = set()
    for category in np.setdiff1d(example_labels, supervision.labels).tolist():
        terms = np.asarray(counts[np.flatnonzero(example_labels == category)].sum(axis=0))
        is_match = (collection.counts @ terms > 0)[collection.row_indices[documents]]
        matches = is_match[clusters[documents] == category]
        share = matches.mean() if len(matches) else 0
        is_enriched = matches.sum() >= _MIN_MATCHES and share >= _MIN_LIFT * is_match.mean()
        if share < _MIN_MATCH_SHARE and not is_enriched:
            unsupported.add(category)
    return unsupported


def _collect_names(train_labels: TrainLabels, categories: list[Category]) -> list[str]:
    """Return the distinct names, sorted. The file's spelling wins, and then the most frequent."""
    sizes = np.bincount(train_labels.codes + 1, minlength=len(train_labels.names) + 1)[1:]
    spellings = Counter(dict(zip(train_labels.names, sizes.tolist(), strict=True)))
    names: dict[str, str] = {}
    for name in *(category.name for category in categories), *dict(spellings.most_common()):
        names.setdefault(get_category_key(name), normalize_name(name))
    if len(names) > MAX_CATEGORIES:
        raise InputError(
            f"There are {len(names):,} categories, above the limit of {MAX_CATEGORIES:,}. "
            "Check that the train labels are category names, not free text."
        )
    return [names[key] for key in sorted(names)]


def _count_examples(
    categories: list[Category], vocabulary: Vocabulary, text_settings: TextSettings
) -> tuple[csr_array, list[str]]:
    """Return the non-empty counts of every name, keyword and example, and its category's name."""
    pairs = [
        (text, category.name)
        for category in categories
        for text in (category.name, *category.keywords, *category.examples)
    ]
    words = count_words([text for text, _ in pairs], text_settings)
    counts, _ = project_counts(words, vocabulary)
    rows = np.flatnonzero(np.diff(counts.indptr))
    return counts[rows], [pairs[row][1] for row in rows.tolist()]


def _select_clusters(
    model: Model, predictions: Predictions, clusters: NDArray[np.intp]
) -> tuple[Model, Predictions]:
    """Renumber `clusters` from 0, and remove the others, which must be empty."""
    # Index -1 selects the appended sentinel, so UNASSIGNED maps to itself.
    mapping = np.full(len(model.bias) + 1, UNASSIGNED, np.int32)
    mapping[clusters] = np.arange(len(clusters))
    semantic = model.semantic and replace(
        model.semantic, weights=model.semantic.weights[clusters], bias=model.semantic.bias[clusters]
    )
    weights = np.ascontiguousarray(model.weights[:, clusters])
    return replace(model, weights=weights, bias=model.bias[clusters], semantic=semantic), replace(
        predictions,
        cluster=mapping[predictions.cluster],
        runner_up=mapping[predictions.runner_up],
        votes=mapping[predictions.votes],
        secondary=mapping[predictions.secondary],
    )
