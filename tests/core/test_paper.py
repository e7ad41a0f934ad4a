"""The paper's method, checked against precomputed values."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import entropy
from sklearn.linear_model import LogisticRegression

from dccc_core import CDIM, DCCC, DTWC
from dccc_core.clustering.consensus import compute_consensus, match_clusters
from dccc_core.collection import deduplicate_rows
from dccc_core.linalg.matrices import as_counts, multiply_sparse_dense
from dccc_core.results import Partition
from dccc_core.weightings import compute_term_weights
from tests.core.synthetic_counts import is_same_partition, make_count_matrix

ROWS = np.array([[3, 1, 0, 0], [2, 0, 1, 0], [0, 2, 1, 1], [0, 0, 2, 3], [1, 0, 0, 2]])
LABELS = np.array([0, 0, 1, 1, 1], np.int32)


def compute_first_cluster_weights(weighting):
    return compute_term_weights(as_counts(ROWS), LABELS, 2, weighting)[:, 0]


def build_consensus(method, *votes, k):
    partitions = [Partition(f"m{n}", np.array(each, np.int32), k) for n, each in enumerate(votes)]
    return compute_consensus(deduplicate_rows(np.eye(len(votes[0]))), partitions, method)


@pytest.mark.parametrize(
    ("weighting", "weights", "scores"),
    [
        (
            "rr",
            [4.363636, -1.03125, -1.375, -4.8125],
            [3.014915, 2.450758, -2.0625, -3.4375, -1.753788],
        ),
        (
            "mdi",
            [0.071517, -0.000021, -0.002568, -0.056759],
            [0.053633, 0.046822, -0.014842, -0.035082, -0.014],
        ),
    ],
)
def test_worked_example(weighting, weights, scores):
    actual = compute_first_cluster_weights(weighting)
    assert_allclose(actual, weights, atol=2e-6)
    assert_allclose(
        multiply_sparse_dense(as_counts(ROWS), actual[:, None])[:, 0] / ROWS.sum(1),
        scores,
        atol=2e-6,
    )


def test_domain_relevance_is_relative_to_the_likeliest_cluster():
    # Each of three clusters has ten words, so p is (count + 1) / 12 and q (rest + 1) / 22.
    counts = as_counts(np.array([[8, 2], [6, 4], [1, 9]]))
    weights = compute_term_weights(counts, np.arange(3, dtype=np.int32), 3, "dr")
    assert_allclose(weights[0], [1, 7 / 9, -1], rtol=1e-6)


def test_domain_consensus_is_the_entropy_of_a_terms_spread():
    expected = [entropy([3, 2]), -entropy([2]), -entropy([1, 2]), -entropy([1, 3, 2])]
    assert_allclose(compute_first_cluster_weights("dc"), expected, atol=1e-6)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 9), st.integers(1, 40))
def test_sparse_dense_product_matches_numpy(seed, n_rows, width):
    rng = np.random.default_rng(seed)
    rows, dense = rng.poisson(0.7, (n_rows, 13)), rng.random((13, width), np.float32)
    assert_allclose(multiply_sparse_dense(as_counts(rows), dense), rows @ dense, rtol=1e-5)


def test_clusters_are_paired_by_jaccard_index_not_by_overlap():
    reference = np.array([0] * 10 + [1] * 2, np.int32)
    labels = np.array([1] * 7 + [0] * 5, np.int32)
    assert match_clusters(reference, labels, 2).tolist() == [0] * 7 + [1] * 5
    # Cluster 0 shares 3 rows with the first and 2 with the second, but 3/13 is less than 2/5.
    reference = np.array([0] * 11 + [1] * 2 + [2] * 7, np.int32)
    labels = np.array([0] * 3 + [1] * 2 + [2] * 6 + [0] * 2 + [2] * 7, np.int32)
    assert match_clusters(reference, labels, 3)[0] == 1


def test_only_agreed_documents_are_the_training_set():
    consensus = build_consensus("paper", [0, 0, 0, 1, 1, 1], [1, 1, 0, 0, 0, 0], k=2)
    assert consensus.labels.tolist() == [0, 0, -1, 1, 1, 1]
    assert consensus.rate == pytest.approx(5 / 6)
    assert consensus.notes == []


def test_agreeing_on_one_cluster_only_leaves_one_topic_and_a_note():
    consensus = build_consensus("paper", [0, 0, 0, 1], [0, 0, 0, 0], k=2)
    assert consensus.labels.tolist() == [0, 0, 0, -1]
    assert "only 1 of the 2" in consensus.notes[0]


def test_the_ensemble_keeps_a_cluster_that_one_member_emptied():
    consensus = build_consensus("ensemble", [0, 0, 0, 1, 1], [0] * 5, [0, 0, 0, 1, 1], k=2)
    assert consensus.labels.tolist() == [0, 0, 0, 1, 1]
    assert "1 of the 2" in consensus.notes[0]


@pytest.mark.parametrize("method", ["paper", "ensemble"])
def test_empty_consensus_falls_back_to_reference_with_note(method):
    lead = [0, 0, 0, 1, 1, 1]
    others = [[0, 0, 1, 0, 1, 1], [0, 1, 0, 1, 0, 1], [1, 0, 0, 1, 1, 0]]
    consensus = build_consensus(method, lead, *others, lead, k=2)
    assert (consensus.labels.tolist(), consensus.rate) == (lead, 0)
    assert "agree on no document" in consensus.notes[0]


@pytest.mark.parametrize("weighting", ["rr", "mdi", "dr", "dc"])
def test_cdim_converges_to_fixed_point(weighting):
    counts, _ = make_count_matrix([40, 40], topic_fraction=0.9)
    cdim = CDIM(2, weighting=weighting).fit(counts)
    assert cdim.predict(counts).tolist() == cdim.labels_.tolist()


def test_paper_method_finds_two_separated_topics():
    counts, topics = make_count_matrix([60, 60], topic_fraction=0.95)
    assert is_same_partition(DCCC(2, method="paper").fit_predict(counts), topics)


def test_dtwc_is_logistic_regression_on_the_two_pooled_scores():
    counts, topics = make_count_matrix([40, 30, 20], topic_fraction=0.15)
    unseen, _ = make_count_matrix([40, 30, 20], topic_fraction=0.15, seed=1)
    weights = compute_term_weights(counts, topics.astype(np.int32), 3, "rr")

    def compute_pooled_scores(rows, topic):
        sides = np.maximum(np.outer(weights[:, topic], [1, -1]), 0)
        return rows @ sides / rows.sum(axis=1)[:, None]

    values = [
        LogisticRegression(tol=1e-8)
        .fit(compute_pooled_scores(counts, topic), topics == topic)
        .decision_function(compute_pooled_scores(unseen, topic))
        for topic in range(3)
    ]
    assert DTWC().fit(counts, topics).predict(unseen).tolist() == np.argmax(values, 0).tolist()
