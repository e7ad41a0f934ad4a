"""Confidence, probabilities and secondary clusters."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.naive_bayes import MultinomialNB

from dccc_core import DCCC
from dccc_core.classification.predictions import compute_scores, predict_clusters
from dccc_core.errors import InputError
from dccc_core.features import transform_counts
from tests.core.synthetic_counts import N_TERMS, make_count_matrix

COUNTS, _ = make_count_matrix([80] * 4)
UNSEEN, TOPICS = make_count_matrix([20] * 4, seed=1)


@pytest.fixture(scope="module")
def model():
    return DCCC(4).fit(COUNTS)


def test_confidence_falls_with_each_unknown_token(model):
    repeated = UNSEEN[[0] * 6]
    predictions = model.predict_verdicts(repeated, unknown_counts=[0, 1, 3, 6, 12, 25])

    assert len(set(predictions.cluster)) == 1
    assert (np.diff(predictions.confidence) < 0).all()
    assert predictions.confidence[0] > 0.9 and predictions.confidence[-1] < 0.05


def test_unknown_tokens_lower_the_confidence_of_one_duplicate_in_a_fit():
    unknown_counts = np.zeros(COUNTS.shape[0] + 1)
    unknown_counts[-1] = 30
    rows = [*range(COUNTS.shape[0]), 0]
    confidence = DCCC(4).fit(COUNTS[rows], unknown_counts=unknown_counts).verdicts_.confidence

    assert confidence[0] > 0.9 and confidence[-1] < 0.05


def test_documents_of_other_topics_have_low_confidence_without_unknown_counts(model):
    others, topics = make_count_matrix([20] * 12, seed=2)

    assert np.median(model.predict_verdicts(UNSEEN).confidence) > 0.9
    assert model.predict_verdicts(others[topics >= 4]).confidence.max() < 0.9
    assert np.median(model.predict_verdicts(others[topics >= 4]).confidence) < 0.5


@pytest.mark.parametrize("options", [{}, {"method": "paper"}, {"classifier": MultinomialNB()}])
def test_probabilities_sum_to_one_and_agree_with_predict(options):
    model = DCCC(4, **options).fit(COUNTS)
    probabilities = model.predict_proba(UNSEEN)

    assert probabilities.shape == (80, model.n_clusters_)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities.argmax(axis=1).tolist() == model.predict(UNSEEN).tolist()
    assert model.predict_proba(csr_array((1, N_TERMS)))[0] == pytest.approx(1 / model.n_clusters_)


def test_only_a_document_about_two_topics_has_a_secondary_cluster(model):
    single = model.predict_verdicts(UNSEEN)
    joined = model.predict_verdicts(UNSEEN[:20] + UNSEEN[20:40])

    assert (single.secondary >= 0).mean() < 0.05
    pairs = [
        {first, second} for first, second in zip(joined.cluster, joined.secondary, strict=True)
    ]
    assert pairs.count({single.cluster[0], single.cluster[20]}) >= 18


def test_model_without_a_calibration_predicts_its_softmax(model):
    old_model = replace(model.model_, calibration=None)
    scores = compute_scores(old_model, transform_counts(old_model.transform, UNSEEN))
    predictions = predict_clusters(old_model, UNSEEN, unknown_counts=np.full(80, 9))

    assert predictions.confidence == pytest.approx(softmax(scores, axis=1).max(axis=1), abs=1e-5)


@pytest.mark.parametrize("unknown_counts", [[1], [-1] * 80, [np.nan] * 80])
def test_invalid_unknown_counts_are_refused(model, unknown_counts):
    with pytest.raises(InputError, match="unknown_counts must hold 80"):
        model.predict_verdicts(UNSEEN, unknown_counts=unknown_counts)
