import json
from dataclasses import asdict

import numpy as np
import pytest
from scipy.sparse import vstack

from dccc_core.classification.drift import compute_drift_baseline, measure_drift
from dccc_core.classification.predictions import predict_clusters
from tests.core.synthetic_counts import make_count_matrix, run_fit


@pytest.fixture(scope="module")
def create_drift_detector():
    collection, model, predictions = run_fit(make_count_matrix([100] * 4, topic_fraction=0.8)[0], 4)
    expected = compute_drift_baseline(collection, predictions)

    def measure(counts, unknown=0):
        unknown = np.full(counts.shape[0], unknown)
        return measure_drift(expected, counts, unknown, predict_clusters(model, counts))

    return measure


def make_new_counts(sizes):
    return make_count_matrix(sizes, topic_fraction=0.8, seed=1)[0]


@pytest.mark.parametrize("sizes", [[0], [3] * 4, [25] * 4, [300] * 4, [100], [0] * 4 + [5]])
def test_same_distribution_burst_or_small_batch_is_not_drift(create_drift_detector, sizes):
    drift = create_drift_detector(make_new_counts(sizes))
    assert (drift.drifted, drift.reason, drift.n_documents) == (False, "", sum(sizes))
    json.dumps(asdict(drift), allow_nan=False)


@pytest.mark.parametrize("sizes", [[0] * 4 + [40], [15] * 4 + [40]])
def test_new_topic_in_known_terms_is_drift(create_drift_detector, sizes):
    drift = create_drift_detector(make_new_counts(sizes))
    assert drift.drifted
    assert "rare until now" in drift.reason


def test_unknown_words_are_drift(create_drift_detector):
    drift = create_drift_detector(make_new_counts([10] * 4), unknown=25)
    assert drift.drifted
    assert "50% of their words are unknown" in drift.reason


def test_documents_of_unknown_words_alone_are_drift(create_drift_detector):
    assert create_drift_detector(make_new_counts([20]) * 0, unknown=8).drifted


def test_documents_between_the_topics_are_drift(create_drift_detector):
    drift = create_drift_detector(make_count_matrix([60], topic_fraction=0, length=1, seed=1)[0])
    assert drift.drifted
    assert "confidence" in drift.reason


def test_duplicates_count_once(create_drift_detector):
    drift = create_drift_detector(vstack([make_new_counts([0] * 4 + [1])] * 500), unknown=30)
    assert (drift.drifted, drift.n_documents) == (False, 1)
