from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from dccc_core.errors import InputError
from dccc_core.metrics import bcubed, find_correct_assignments, score_all

labelled_documents = st.lists(st.tuples(st.integers(0, 4), st.integers(-1, 3)), min_size=1)
few_examples = settings(derandomize=True, deadline=None, max_examples=60)


def test_bcubed_matches_the_worked_example():
    scores = bcubed([0, 0, 0, 1, 1, 2], [0, 0, 1, 1, 1, 1])
    assert scores == pytest.approx((0.583333, 0.777778, 0.666667), abs=1e-6)


@few_examples
@given(labelled_documents)
def test_bcubed_is_the_mean_over_documents(documents):
    classes, clusters = zip(*documents, strict=True)
    precision = np.mean([documents.count(pair) / clusters.count(pair[1]) for pair in documents])
    recall = np.mean([documents.count(pair) / classes.count(pair[0]) for pair in documents])
    expected = (precision, recall, 2 / (1 / precision + 1 / recall))
    assert bcubed(classes, clusters) == pytest.approx(expected)


@few_examples
@given(labelled_documents)
def test_nmi_and_ari_agree_with_scikit_learn(documents):
    classes, clusters = np.array(documents).T
    scores = score_all(classes, clusters)
    assert scores["nmi"] == pytest.approx(normalized_mutual_info_score(classes, clusters), abs=1e-9)
    assert scores["ari"] == pytest.approx(adjusted_rand_score(classes, clusters), abs=1e-9)


@few_examples
@given(labelled_documents)
def test_accuracy_is_that_of_the_best_one_to_one_matching(documents):
    classes, clusters = zip(*documents, strict=True)
    best = max(
        sum(cluster_of[label] == cluster for label, cluster in documents)
        for cluster_of in permutations(range(-1, 4))
    )
    assert score_all(classes, clusters)["accuracy"] == pytest.approx(best / len(documents))
    assert find_correct_assignments(classes, clusters).sum() == best


def test_only_misclustered_document_is_incorrect():
    placed = find_correct_assignments(["a", "a", "a", "b", "b"], [7, 7, 3, 3, 3])
    assert placed.tolist() == [True, True, False, True, True]


def test_labels_may_be_of_mixed_types():
    scores = score_all(["1", 1, None, ("a", 2), "1"], np.array(["w", "x", "y", "z", "w"]))
    assert scores == pytest.approx(dict.fromkeys(scores, 1.0))


def test_ari_does_not_overflow_on_a_large_corpus():
    classes = np.arange(400_000) % 2
    clusters = np.where(np.arange(400_000) < 300_000, classes, 0)
    expected = adjusted_rand_score(classes, clusters)
    assert score_all(classes, clusters)["ari"] == pytest.approx(expected)


@pytest.mark.parametrize(("classes", "clusters"), [([], []), ([1, 2], [1])])
def test_missing_labels_are_rejected(classes, clusters):
    with pytest.raises(InputError, match="one of each per document"):
        bcubed(classes, clusters)
