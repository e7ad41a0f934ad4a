"""Predicts each document's cluster, runner-up, confidence and secondary cluster."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dccc_core.classification.confidence import compute_embedding_familiarity, compute_familiarity
from dccc_core.classification.secondary import find_secondary_clusters
from dccc_core.collection import select_document_counts
from dccc_core.features import transform_counts
from dccc_core.linalg.matrices import (
    argmax_rows,
    as_counts,
    iter_blocks,
    iter_row_blocks,
    multiply_sparse_dense,
    softmax,
)
from dccc_core.linalg.threads import map_in_parallel
from dccc_core.results import (
    UNASSIGNED,
    Consensus,
    DeduplicatedCounts,
    Floats,
    Labels,
    Model,
    Predictions,
    Vectors,
)

_MIN_TERMLESS_FAMILIARITY = 0.2


def predict_collection(
    model: Model,
    collection: DeduplicatedCounts,
    consensus: Consensus | None = None,
    vectors: Vectors | None = None,
) -> Predictions:
    """Return one prediction per input row. Duplicates may differ in unknown tokens and vectors."""
    labels, votes = create_empty_votes(len(collection.row_indices), model.n_members)
    if consensus:
        labels, votes = expand_consensus(consensus, collection)

    def predict_documents(documents: slice) -> Predictions:
        return _predict_block(
            model,
            select_document_counts(collection, documents),
            labels[documents],
            votes[documents],
            None if vectors is None else vectors[documents],
            collection.get_unknown_counts(documents),
        )

    width = max(len(model.bias), collection.counts.nnz // collection.counts.shape[0])
    blocks = iter_blocks(len(labels), width)
    return Predictions.concatenate(map_in_parallel(predict_documents, blocks))


def predict_clusters(
    model: Model,
    counts: csr_array,
    vectors: Vectors | None = None,
    unknown_counts: NDArray[np.floating] | None = None,
) -> Predictions:
    """Predict the clusters of new documents, from `counts` of shape (n_documents, n_terms).

    `vectors` has shape (n_documents, n_dimensions). `unknown_counts` holds each document's
    out-of-vocabulary tokens, which lower its confidence. A document with neither a known term nor
    an embedding is unassigned.
    """
    counts = as_counts(counts)
    labels, votes = create_empty_votes(counts.shape[0], model.n_members)
    return predict_rows(model, counts, labels, votes, vectors, unknown_counts)


def compute_scores(model: Model, values: csr_array, vectors: Vectors | None = None) -> Floats:
    """Return the scores of the transformed counts `values`, of shape (n_rows, n_clusters)."""
    scores = multiply_sparse_dense(values, model.weights) + model.bias
    if model.semantic and vectors is not None:
        scores += model.semantic.compute_scores(vectors)
    return scores


def find_scorable_rows(
    model: Model, values: csr_array, vectors: Vectors | None
) -> NDArray[np.bool_]:
    """Return a mask of the rows that have a term of `model`, or an embedding near its clusters."""
    is_scorable = np.diff(values.indptr) > 0
    if vectors is not None:
        termless = vectors[~is_scorable]
        familiarity = compute_embedding_familiarity(model.calibration, termless)
        is_scorable[~is_scorable] = termless.any(axis=1) & (
            familiarity >= _MIN_TERMLESS_FAMILIARITY
        )
    return np.asarray(is_scorable, bool)


def create_empty_votes(n_rows: int, n_members: int) -> tuple[Labels, Labels]:
    """Return consensus labels of shape (n_rows,) and votes (n_rows, n_members), all -1."""
    return np.full(n_rows, UNASSIGNED, np.int32), np.full((n_rows, n_members), UNASSIGNED, np.int32)


def compute_contributions(
    model: Model, row: csr_array, cluster: int
) -> tuple[NDArray[np.int32], Floats, float]:
    """Return the term indices of `row`, their contributions to its score, and the bias."""
    values = transform_counts(model.transform, as_counts(row.reshape(1, -1)))
    contributions = values.data * model.weights[values.indices, cluster]
    return model.transform.terms[values.indices], contributions, float(model.bias[cluster])


def expand_consensus(consensus: Consensus, collection: DeduplicatedCounts) -> tuple[Labels, Labels]:
    """Return the consensus labels and the votes of the input rows."""
    # Index -1 selects the appended row, for documents without a term and for outliers.
    labels = np.pad(consensus.labels, (0, 1), constant_values=UNASSIGNED)
    votes = np.pad(consensus.votes, ((0, 1), (0, 0)), constant_values=UNASSIGNED)
    return labels[collection.row_indices], votes[collection.row_indices]


def build_predictions(
    scores: Floats, has_features: NDArray[np.bool_], consensus_labels: Labels, votes: Labels
) -> Predictions:
    """Build predictions from log-odds `scores` of shape (n_rows, n_clusters).

    A row with neither features nor a consensus label is unassigned.
    """
    labels = np.where(consensus_labels >= 0, consensus_labels, argmax_rows(scores))
    label_indices = np.arange(len(labels)), labels
    confidence = has_features * softmax(scores)[label_indices]
    other_scores = scores.copy()
    other_scores[label_indices] = -np.inf
    runner_up = np.where(
        has_features & (scores.shape[1] > 1), argmax_rows(other_scores), UNASSIGNED
    )
    cluster = np.where(has_features | (consensus_labels >= 0), labels, UNASSIGNED)
    # The training set of a disputed cluster includes rows on which the members disagree.
    unanimous = (consensus_labels >= 0) & (votes == consensus_labels[:, None]).all(axis=1)
    return Predictions(cluster, runner_up, confidence, unanimous, votes)


def predict_rows(
    model: Model,
    counts: csr_array,
    consensus_labels: Labels,
    votes: Labels,
    vectors: Vectors | None = None,
    unknown_counts: NDArray[np.floating] | None = None,
) -> Predictions:
    """Score `counts` in parallel blocks. A consensus label overrides the model's choice."""

    def predict_block(rows: slice) -> Predictions:
        return _predict_block(
            model,
            counts[rows],
            consensus_labels[rows],
            votes[rows],
            None if vectors is None else vectors[rows],
            None if unknown_counts is None else unknown_counts[rows],
        )

    parts = map_in_parallel(
        predict_block, list(iter_row_blocks(counts, len(model.bias))) or [slice(0, 0)]
    )
    return Predictions.concatenate(parts)


def _predict_block(
    model: Model,
    counts: csr_array,
    consensus_labels: Labels,
    votes: Labels,
    vectors: Vectors | None,
    unknown_counts: NDArray[np.floating] | None,
) -> Predictions:
    values, vectors = transform_counts(model.transform, counts), vectors if model.semantic else None
    has_features = find_scorable_rows(model, values, vectors)
    scores = model.inverse_temperature * compute_scores(model, values, vectors)
    predictions = build_predictions(scores, has_features, consensus_labels, votes)
    familiarity = compute_familiarity(model.calibration, counts, unknown_counts, vectors)
    return replace(
        predictions,
        confidence=familiarity * predictions.confidence,
        secondary=find_secondary_clusters(
            values, model.weights, model.inverse_temperature, predictions.cluster
        ),
    )
