"""Documents that belong to no topic are unassigned, and do not change the topics."""

import numpy as np
import pytest

from dccc_core import DCCC, TextVectorizer
from dccc_core.clustering.outliers import find_outliers
from dccc_core.linalg.matrices import as_counts
from tests.core.synthetic_counts import is_same_partition, make_count_matrix
from tests.synthetic_documents import make_documents

AUTO_REPLY = "I am out of the office and will reply when I return."


def make_gibberish(n_documents, vocabulary_size, length):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("bcdfghjkqvwxz"), 7)) for _ in range(vocabulary_size)]
    return [" ".join(rng.choice(words, length)) for _ in range(n_documents)]


def fit_with_extra_texts(extra_texts, **parameters):
    documents = make_documents()
    classes = [document["label"] for document in documents]
    counts = TextVectorizer().fit_transform([row["text"] for row in documents] + extra_texts)
    return DCCC(len(set(classes)), **parameters).fit(counts), counts, classes


@pytest.mark.parametrize("vocabulary_size", [200, 600])
def test_gibberish_is_unassigned(vocabulary_size):
    gibberish = make_gibberish(len(make_documents()) // 9, vocabulary_size, 10)
    dccc, counts, classes = fit_with_extra_texts(gibberish)
    assert counts[len(classes) :].nnz > 0
    assert is_same_partition(dccc.labels_[: len(classes)], classes)
    assert set(dccc.labels_[len(classes) :]) == {-1}


def test_unrelated_duplicates_are_unassigned_in_fit_and_predict():
    dccc, counts, classes = fit_with_extra_texts([AUTO_REPLY] * 200)
    assert is_same_partition(dccc.labels_[: len(classes)], classes)
    assert set(dccc.labels_[len(classes) :]) == {-1}
    assert dccc.predict(counts[-1:]).tolist() == [-1]


def test_rare_terms_in_a_corpus_of_very_short_rows_are_not_outliers():
    counts = np.eye(61)[1:]
    counts[:50, 0] = 1
    assert not find_outliers(as_counts(counts)).any()


def test_paper_method_keeps_outliers():
    dccc, _, _ = fit_with_extra_texts([AUTO_REPLY] * 200, method="paper")
    assert dccc.labels_.min() == 0


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("sizes", [[500, 8], [300, 300, 12, 12, 12], [400] + [10] * 8])
def test_small_topics_with_private_terms_are_not_outliers(sizes, seed):
    counts, _ = make_count_matrix(sizes, seed=seed, topic_fraction=1)
    assert not find_outliers(counts).any()


def test_corpus_of_unrelated_rows_has_no_outliers():
    assert DCCC(30).fit_predict(np.eye(30)).min() == 0
