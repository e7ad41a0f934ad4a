"""Retrains the classifier on edited labels, and assigns the documents that follow from it."""

from dataclasses import replace

import numpy as np

from dccc_core.classification.dtwc import train_classifier
from dccc_core.edits.corrections import learn_corrections
from dccc_core.edits.documents import Documents
from dccc_core.edits.labeling import Labeling, Mask
from dccc_core.features import MAX_SAMPLE_ROWS
from dccc_core.results import UNASSIGNED, Consensus, Labels, Method, Model, Predictions

_GROWTH_ROUNDS = 2


def grow_clusters(
    documents: Documents,
    labeling: Labeling,
    model: Model,
    method: Method,
    targets: Labels,
    min_key_by_cluster: dict[int, int],
) -> None:
    """Extend clusters that hold only examples by self-training, with documents from their key."""
    # Label -1 selects the last item.
    min_keys = np.full(labeling.n_clusters + 1, np.iinfo(np.int64).max)
    min_keys[list(min_key_by_cluster)] = list(min_key_by_cluster.values())
    for _ in range(_GROWTH_ROUNDS):
        trained = _retrain_classifier(documents, labeling, method, model)
        corrected = learn_corrections(trained, documents, targets, labeling.by_user)
        best = documents.find_best_clusters(corrected)
        _reassign_documents(documents, labeling, labeling.keys >= min_keys[best], best)


def update_model(
    documents: Documents,
    labeling: Labeling,
    model: Model,
    method: Method,
    targets: Labels,
    is_new: Mask,
) -> Model:
    """Return the model of `labeling`, and relabel the documents that new corrections reclassify.

    `targets` holds the cluster of each moved document, and -1 for the others. `is_new` marks the
    moves that `model` has not learned.
    """
    if labeling.is_restructured:
        model = _retrain_classifier(documents, labeling, method, model)
    else:
        targets = np.where(is_new, targets, UNASSIGNED).astype(np.int32)
    corrected = learn_corrections(model, documents, targets, labeling.by_user)
    if is_new.any():
        before, after = map(documents.find_best_clusters, (model, corrected))
        _reassign_documents(documents, labeling, (after != before) & (labeling.labels >= 0), after)
    return corrected


def predict_edited(documents: Documents, labeling: Labeling, model: Model) -> Predictions:
    """Return the predictions for `labeling`, with the confidence of `model`."""
    labels = np.where(labeling.undecided, UNASSIGNED, labeling.labels).astype(np.int32)
    predictions = documents.predict_clusters(model, labels)
    is_unassigned = (labels < 0) & ~labeling.undecided
    predictions.cluster[is_unassigned] = predictions.runner_up[is_unassigned] = UNASSIGNED
    predictions.secondary[is_unassigned], predictions.confidence[is_unassigned] = UNASSIGNED, 0
    by_consensus = labeling.by_consensus & (labels >= 0)
    predictions = replace(predictions, by_consensus=by_consensus, votes=labeling.votes)
    return predictions.pin_labels(np.where(labeling.by_user, labels, UNASSIGNED).astype(np.int32))


def _retrain_classifier(
    documents: Documents, labeling: Labeling, method: Method, previous: Model
) -> Model:
    """Train on users' and consensus documents, and on all of a cluster that has few of those."""
    is_labeled = (labeling.labels >= 0) & ~labeling.undecided & documents.has_terms
    is_trusted = is_labeled & (labeling.by_consensus | labeling.by_user)
    is_sparse = 2 * labeling.count_by_cluster(is_trusted) < labeling.count_by_cluster(is_labeled)
    is_trusted |= is_labeled & is_sparse[labeling.labels]
    # A large corpus is sampled, so users' documents and one of each cluster come first.
    is_required = labeling.by_user & is_labeled
    trusted = np.flatnonzero(is_trusted)
    is_required[trusted[np.unique(labeling.labels[trusted], return_index=True)[1]]] = True
    others = documents.select_distinct(~is_required)[:MAX_SAMPLE_ROWS]
    indices = np.concatenate([np.flatnonzero(is_required), others])

    labels = np.where(is_trusted, labeling.labels, UNASSIGNED).astype(np.int32)[indices]
    collection, vectors = documents.take_rows(indices)
    consensus = Consensus(labels, labels[:, None], ["edits"], 1.0, [])
    if vectors is None:
        model = train_classifier(collection, consensus, method)
    else:
        from dccc_core.semantic.classifier import train_semantic_classifier

        model = train_semantic_classifier(collection, vectors, consensus)
    return replace(model, n_members=previous.n_members)


def _reassign_documents(
    documents: Documents, labeling: Labeling, is_changed: Mask, clusters: Labels
) -> None:
    """Move the documents in `is_changed` to `clusters`, unless that would empty a cluster."""
    is_changed = is_changed & ~labeling.by_user & (clusters != labeling.labels)
    remaining = labeling.count_by_cluster(~is_changed & ~labeling.undecided & documents.has_terms)
    is_changed &= np.append(remaining, 1)[labeling.labels] > 0
    labeling.relabel(is_changed, clusters[is_changed])
