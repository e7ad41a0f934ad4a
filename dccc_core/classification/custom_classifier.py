"""Adapts any scikit-learn classifier to replace DTWC in a fit."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.utils import get_tags

from dccc_core.clustering.mixture import encode_one_hot
from dccc_core.results import Consensus, Floats


def fit_custom_classifier(
    classifier: BaseEstimator, counts: csr_array, consensus: Consensus
) -> Any:
    """Fit a clone of `classifier` on the rows of `counts` that have a consensus label."""
    labeled = consensus.labels >= 0
    # Most classifiers reject a single class.
    model = clone(classifier) if consensus.n_clusters > 1 else DummyClassifier()
    model.fit(_convert_input(model, counts[labeled]), consensus.labels[labeled])
    return model


def compute_custom_scores(model: BaseEstimator, counts: csr_array, n_clusters: int) -> Floats:
    """Return log-odds, or the closest available scores, of shape (n_rows, n_clusters)."""
    X = _convert_input(model, counts)
    if hasattr(model, "predict_proba"):
        scores = np.log(np.maximum(model.predict_proba(X), 1e-30))
    elif hasattr(model, "decision_function"):
        scores = model.decision_function(X)
        if scores.ndim == 1:
            scores = np.column_stack([np.zeros(len(scores)), scores])
    else:
        scores = encode_one_hot(model.predict(X), n_clusters)
    return np.asarray(scores, np.float32)


def _convert_input(model: BaseEstimator, counts: csr_array) -> Any:
    return counts if get_tags(model).input_tags.sparse else counts.toarray()
