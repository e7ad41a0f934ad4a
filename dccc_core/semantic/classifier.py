"""The classifier over both views."""

from dataclasses import replace

import numpy as np

from dccc_core.classification import dtwc
from dccc_core.classification.confidence import estimate_support
from dccc_core.classification.predictions import predict_collection
from dccc_core.clustering.mixture import encode_one_hot
from dccc_core.errors import InputError
from dccc_core.linalg.threads import limit_blas_threads
from dccc_core.results import Consensus, DeduplicatedCounts, Model, Predictions, Vectors
from dccc_core.semantic.member import MultiViewSample


@limit_blas_threads()
def train_semantic_classifier(
    collection: DeduplicatedCounts, vectors: Vectors, consensus: Consensus
) -> Model:
    """Train on the consensus rows and those where any member agrees with the semantic one.

    Consensus rows alone are those that term counts get right, which would underweight embeddings.
    """
    semantic_labels = consensus.votes[:, -1]
    supported = (consensus.votes == semantic_labels[:, None]).sum(axis=1) > 1
    labels = np.where(supported, semantic_labels, consensus.labels)
    model = dtwc.train_classifier(collection, replace(consensus, labels=labels), "ensemble")
    multi_view = MultiViewSample(collection, vectors, consensus.n_clusters)
    memberships = encode_one_hot(labels[: multi_view.n_rows], consensus.n_clusters)
    sample_labels = semantic_labels[: multi_view.n_rows]
    model = multi_view.add_embedding_scores(model, memberships, sample_labels)
    assert model.calibration is not None
    support = estimate_support(multi_view.projection.vectors, sample_labels, consensus.n_clusters)
    return replace(model, calibration=replace(model.calibration, support=support))


def assign_semantic_clusters(
    collection: DeduplicatedCounts, vectors: Vectors, consensus: Consensus, model: Model
) -> Predictions:
    """Return one prediction per input row. Rows with equal counts may differ in `vectors`."""
    return predict_collection(model, collection, consensus, vectors)


def check_width(model: Model | None, vectors: Vectors | None) -> None:
    """Raise InputError unless `vectors` has the embedding width that `model` was fitted on."""
    fitted = model.semantic.weights.shape[1] if model and model.semantic else 0
    provided = 0 if vectors is None else vectors.shape[1]
    if fitted != provided:
        expected, actual = (
            f"embeddings of width {n}" if n else "no embeddings" for n in (fitted, provided)
        )
        raise InputError(
            f"The fit had {expected}, but these documents have {actual}. Pass the same kind."
        )
