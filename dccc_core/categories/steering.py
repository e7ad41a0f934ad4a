"""Steers an unsupervised fit toward known categories."""

from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, vstack

from dccc_core.categories.discovered import group_clusters, select_discovered_clusters
from dccc_core.categories.records import MAX_CATEGORIES
from dccc_core.categories.training import (
    Mask,
    TrainingSet,
    rank_within_class,
    train_classifier,
)
from dccc_core.categories.validation import cross_validate, fit_temperature
from dccc_core.classification.confidence import compute_familiarity, estimate_calibration
from dccc_core.classification.predictions import (
    compute_scores,
    predict_clusters,
    predict_collection,
)
from dccc_core.collection import select_document_counts
from dccc_core.errors import InputError
from dccc_core.features import take_sample, transform_counts
from dccc_core.linalg.matrices import argmax_rows, as_counts, iter_blocks, softmax
from dccc_core.linalg.threads import limit_blas_threads
from dccc_core.results import (
    UNASSIGNED,
    Calibration,
    ClusterCount,
    DeduplicatedCounts,
    Floats,
    Labels,
    Model,
    Predictions,
    Vectors,
)
from dccc_core.semantic.discriminant import PcaProjection

_MAX_LABELED_ROWS = 50_000
_MAX_UNLABELED_ROWS = 25_000
_MAX_GROUPING_ROWS = 5000
_MAX_TERMS = 50_000
# Higher than without labels, so that the confidence of a typical text can match a high accuracy.
_TYPICAL_LOG_ODDS = 4.5


@dataclass(frozen=True)
class Supervision:
    """What a user knows about the categories. Category c becomes cluster c."""

    labels: Labels
    """Shape (n_documents,): each document's category, or -1."""
    example_counts: csr_array | None = None
    """Shape (n_examples, n_terms): non-empty keywords and texts that are not in the corpus."""
    example_labels: Labels | None = None


@dataclass(frozen=True)
class SteeredFit:
    model: Model
    predictions: Predictions
    held_out_confidence: Floats
    """The confidence of labeled documents under classifiers trained without them."""
    held_out_correct: Mask


def as_train_labels(
    values: ArrayLike | None, n_documents: int, n_clusters: object
) -> Labels | None:
    """Validate the train labels that a caller passes. Return None if no class is known."""
    if values is None:
        return None
    labels = np.asarray(values)
    if labels.shape != (n_documents,):
        raise InputError(f"train_labels must have shape ({n_documents},); got {labels.shape}.")
    if labels.dtype.kind not in "iuf" or not ((labels >= -1) & (labels == labels.round())).all():
        raise InputError(
            "train_labels must hold integers: a class from 0, or -1 where it is unknown. "
            "Encode names with pandas.factorize."
        )
    limit = n_clusters if isinstance(n_clusters, Integral) else MAX_CATEGORIES
    if labels.max() >= limit:
        raise InputError(
            f"Class c becomes cluster c, so train_labels must be below {limit} with "
            f"n_clusters={n_clusters!r}; got {labels.max()}."
        )
    return labels.astype(np.int32) if labels.max() >= 0 else None


@limit_blas_threads()
def steer_fit(
    collection: DeduplicatedCounts,
    model: Model,
    predictions: Predictions,
    supervision: Supervision,
    n_clusters: ClusterCount,
    vectors: Vectors | None = None,
) -> SteeredFit:
    """Return a fit whose clusters are the categories, and those of `model` that they leave.

    `model` and `predictions` are the unsupervised fit of `collection`. Discovered clusters take the
    cluster numbers that no category has. An explicit `n_clusters` includes the categories.
    """
    documents = _select_documents(collection, supervision.labels)
    counts = collection.counts[collection.row_indices[documents]]
    labels, unsupervised = supervision.labels[documents], predictions.select_rows(documents)
    categories = np.unique(supervision.labels[supervision.labels >= 0])
    if supervision.example_counts is not None and supervision.example_labels is not None:
        counts = vstack([counts, supervision.example_counts], format="csr")
        labels = np.append(labels, supervision.example_labels)
        examples = predict_clusters(model, supervision.example_counts)
        unsupervised = Predictions.concatenate([unsupervised, examples])
        categories = np.union1d(categories, supervision.example_labels)
    if not (labels >= 0).any():
        raise InputError(
            "No document with a train label has a term that other documents share. "
            "Label more documents."
        )
    counts = as_counts(counts)
    mapping = _number_discovered(model, counts, unsupervised, labels, categories, n_clusters)
    sample = take_sample(counts, len(labels), _MAX_TERMS)
    embeddings = None
    if vectors is not None:  # examples have no embedding
        padding = (0, len(labels) - len(documents)), (0, 0)
        embeddings = PcaProjection(np.pad(vectors[documents].astype(np.float32), padding))
    data = TrainingSet(
        sample.values,
        labels,
        np.where(labels < 0, mapping[unsupervised.cluster], UNASSIGNED).astype(np.int32),
        int(max(categories.max(), mapping.max())) + 1,
        embeddings,
    )

    rows, scores = cross_validate(data, np.arange(len(labels)) < len(documents))
    calibration = replace(
        estimate_calibration(collection, 1),
        typical_log_odds=_TYPICAL_LOG_ODDS,
        support=model.calibration.support if model.calibration else None,
    )
    familiarity = _compute_document_familiarity(calibration, collection, vectors, documents[rows])
    is_correct = argmax_rows(scores) == labels[rows]
    factor, maximum = fit_temperature(scores, familiarity, is_correct)
    calibration = replace(calibration, inverse_temperature=factor, max_confidence=maximum)

    classifier = train_classifier(data, np.zeros(len(labels), bool))
    steered_model = Model(
        sample.transform,
        classifier.weights,
        classifier.bias,
        model.n_members,
        classifier.semantic,
        calibration,
    )
    steered = predict_collection(steered_model, collection, vectors=vectors)
    _apply_held_out_scores(steered, calibration, collection, vectors, documents, classifier.scores)
    return SteeredFit(
        steered_model,
        _transfer_votes(predictions, steered.pin_labels(supervision.labels)),
        np.asarray(maximum * familiarity * softmax(factor * scores).max(axis=1), np.float32),
        is_correct,
    )


def _select_documents(collection: DeduplicatedCounts, labels: Labels) -> NDArray[np.intp]:
    """Return one document per training row: the labeled rows, then a sample of the others.

    Duplicates with different labels are represented by one with their most frequent label.
    """
    rows = collection.row_indices
    labeled = np.flatnonzero((labels >= 0) & (rows >= 0))
    keys = rows[labeled].astype(np.int64) * (int(labels.max()) + 1) + labels[labeled]
    _, first_indices, votes = np.unique(keys, return_index=True, return_counts=True)
    labeled = labeled[first_indices[np.argsort(-votes, kind="stable")]]
    labeled_rows, first_indices = np.unique(rows[labeled], return_index=True)
    labeled = labeled[first_indices]
    # Rows are ordered by hash, so a prefix is a random sample. Small categories stay whole.
    is_small = rank_within_class(labels[labeled]) < _MAX_LABELED_ROWS // MAX_CATEGORIES
    labeled = labeled[is_small | (np.arange(len(labeled)) < _MAX_LABELED_ROWS)]
    distinct_rows, documents = np.unique(rows, return_index=True)
    unlabeled = documents[(distinct_rows >= 0) & ~np.isin(distinct_rows, labeled_rows)]
    return np.concatenate([labeled, unlabeled[:_MAX_UNLABELED_ROWS]])


def _number_discovered(
    model: Model,
    counts: csr_array,
    unsupervised: Predictions,
    labels: Labels,
    categories: NDArray[np.integer],
    n_clusters: ClusterCount,
) -> Labels:
    """Return the new number of each cluster of `model`, or -1. The last item is for label -1."""
    clusters, runner_ups = unsupervised.cluster, unsupervised.runner_up
    if isinstance(n_clusters, str | tuple):
        sample = as_counts(counts[:: 1 + len(labels) // _MAX_GROUPING_ROWS])
        scores = compute_scores(model, transform_counts(model.transform, sample))
        groups = np.append(group_clusters(scores, clusters, labels), UNASSIGNED)
        selected = select_discovered_clusters(groups[clusters], groups[runner_ups], labels, "auto")
        discovered = np.intersect1d(np.flatnonzero(np.isin(groups, selected)), clusters[labels < 0])
        total = len(categories) + len(discovered)
        if isinstance(n_clusters, tuple) and not n_clusters[0] <= total <= n_clusters[1]:
            bound = int(np.clip(total, *n_clusters))
            return _number_discovered(model, counts, unsupervised, labels, categories, bound)
    else:
        n_discovered = max(0, n_clusters - len(categories))
        discovered = select_discovered_clusters(clusters, runner_ups, labels, n_discovered)
    unused = np.setdiff1d(np.arange(len(categories) + len(discovered)), categories)
    mapping = np.full(len(model.bias) + 1, UNASSIGNED, np.int32)
    mapping[discovered] = unused[: len(discovered)]
    return mapping


def _apply_held_out_scores(
    predictions: Predictions,
    calibration: Calibration,
    collection: DeduplicatedCounts,
    vectors: Vectors | None,
    documents: NDArray[np.intp],
    scores: Floats,
) -> None:
    """Recompute the confidence of the training `documents` and their duplicates from `scores`.

    The model has seen their counts, so its own scores would be more confident than calibrated.
    """
    training_indices = np.full(collection.counts.shape[0] + 1, -1)
    training_indices[collection.row_indices[documents]] = np.arange(len(documents))
    indices = training_indices[collection.row_indices]
    seen = np.flatnonzero((indices >= 0) & (predictions.cluster >= 0))
    familiarity = _compute_document_familiarity(calibration, collection, vectors, seen)
    probabilities = softmax(calibration.inverse_temperature * scores)
    predictions.confidence[seen] = (
        familiarity * probabilities[indices[seen], predictions.cluster[seen]]
    )


def _compute_document_familiarity(
    calibration: Calibration,
    collection: DeduplicatedCounts,
    vectors: Vectors | None,
    documents: NDArray[np.intp],
) -> Floats:
    width = collection.counts.nnz // collection.counts.shape[0]
    blocks = (documents[block] for block in iter_blocks(len(documents), width))
    parts = (
        compute_familiarity(
            calibration,
            select_document_counts(collection, block),
            collection.get_unknown_counts(block),
            None if vectors is None else vectors[block],
        )
        for block in blocks
    )
    return np.concatenate([np.empty(0, np.float32), *parts])


def _transfer_votes(unsupervised: Predictions, steered: Predictions) -> Predictions:
    """Renumber each member's votes as the steered cluster that took most of its documents."""
    votes = np.full_like(unsupervised.votes, UNASSIGNED)
    for member, member_votes in enumerate(unsupervised.votes.T):
        rows = (member_votes >= 0) & (steered.cluster >= 0)
        overlap = np.zeros((member_votes.max(initial=0) + 1, steered.cluster.max() + 1), np.int64)
        np.add.at(overlap, (member_votes[rows], steered.cluster[rows]), 1)
        votes[rows, member] = overlap.argmax(axis=1)[member_votes[rows]]
    is_unanimous = unsupervised.by_consensus & (votes == steered.cluster[:, None]).all(axis=1)
    return replace(steered, votes=votes, by_consensus=is_unanimous & ~steered.by_user)
