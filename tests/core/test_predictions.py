import numpy as np
import pytest
from scipy.sparse import vstack
from scipy.special import softmax

from dccc_core.classification.confidence import compute_familiarity
from dccc_core.classification.predictions import compute_contributions, predict_clusters
from dccc_core.linalg.matrices import as_counts
from dccc_core.metrics import find_correct_assignments
from dccc_core.results import Predictions
from tests.core.synthetic_counts import N_TERMS, make_count_matrix, run_fit

COUNTS, THEMES = make_count_matrix([120] * 4, length=12, topic_fraction=0.3)
UNSEEN, _ = make_count_matrix([10] * 4, length=12, topic_fraction=0.3, seed=1)


@pytest.fixture(scope="module", params=["ensemble", "paper"])
def fitted(request):
    return run_fit(COUNTS, 4, request.param)[1:]


def test_prediction_is_independent_of_batch(fitted):
    model, _ = fitted
    batch = predict_clusters(model, UNSEEN)
    for row in range(UNSEEN.shape[0]):
        alone = predict_clusters(model, UNSEEN[[row]])
        assert (alone.cluster[0], alone.runner_up[0], alone.confidence[0]) == (
            batch.cluster[row],
            batch.runner_up[row],
            batch.confidence[row],
        )


def test_contributions_sum_to_scores(fitted):
    model, _ = fitted
    predictions = predict_clusters(model, UNSEEN)
    for row in range(UNSEEN.shape[0]):
        parts = [
            compute_contributions(model, UNSEEN[[row]], each) for each in range(len(model.bias))
        ]
        scores = np.array([values.sum() + bias for _, values, bias in parts])
        assert set(parts[0][0]) <= set(UNSEEN[[row]].indices)
        assert np.argsort(-scores)[:2].tolist() == [
            predictions.cluster[row],
            predictions.runner_up[row],
        ]
        familiarity = compute_familiarity(model.calibration, UNSEEN[[row]], None, None)[0]
        expected = familiarity * softmax(model.inverse_temperature * scores).max()
        assert predictions.confidence[row] == pytest.approx(expected, rel=1e-4)


def test_unanimous_documents_keep_the_members_topic(fitted):
    _, predictions = fitted
    unanimous = (predictions.votes == predictions.votes[:, :1]).all(axis=1)
    assert 0 < unanimous.sum() < len(unanimous)
    assert predictions.by_consensus[unanimous].all()
    assert (predictions.cluster[unanimous] == predictions.votes[unanimous, 0]).all()
    assert (predictions.runner_up != predictions.cluster).all()


def test_a_document_without_a_known_word_is_unassigned(fitted):
    model, _ = fitted
    predictions = predict_clusters(model, vstack([UNSEEN[[0]], as_counts(np.zeros((1, N_TERMS)))]))
    assert predictions.cluster[0] >= 0
    assert (predictions.cluster[1], predictions.runner_up[1], predictions.confidence[1]) == (
        -1,
        -1,
        0,
    )


def test_empty_input_gives_empty_predictions(fitted):
    assert len(predict_clusters(fitted[0], UNSEEN[:0]).cluster) == 0


def test_accuracy_increases_with_confidence():
    _, _, predictions = run_fit(COUNTS, 4)
    right = find_correct_assignments(THEMES, predictions.cluster)[
        np.argsort(predictions.confidence)
    ]
    assert right[240:].mean() > right[:240].mean() + 0.05


def test_concatenate_restores_selected_rows():
    predictions = run_fit(make_count_matrix([10, 10])[0], 2)[2]
    parts = [predictions.select_rows(slice(5)), predictions.select_rows(np.arange(5, 20))]
    assert parts[1].cluster.tolist() == predictions.cluster[5:].tolist()
    np.testing.assert_equal(vars(Predictions.concatenate(parts)), vars(predictions))
