"""`DCCC.fit` with train labels."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dccc_core import DCCC
from dccc_core.categories.threshold import find_threshold
from dccc_core.errors import InputError
from tests.core.synthetic_counts import is_same_partition, make_count_matrix

COUNTS, TOPICS = make_count_matrix([60] * 4)


def hide_labels(classes, per_class, visible=None):
    labels = np.full(len(classes), -1)
    for label in np.unique(classes) if visible is None else visible:
        labels[np.flatnonzero(classes == label)[:per_class]] = label
    return labels


@pytest.mark.parametrize("n_clusters", [4, "auto"])
def test_class_c_becomes_cluster_c(n_clusters):
    classes = np.array([2, 0, 3, 1])[TOPICS]
    labels = hide_labels(classes, 3)
    model = DCCC(n_clusters).fit(COUNTS, train_labels=labels)
    unseen, topics = make_count_matrix([10] * 4, seed=1)

    assert model.labels_.tolist() == classes.tolist()
    assert model.predict(unseen).tolist() == np.array([2, 0, 3, 1])[topics].tolist()
    assert model.verdicts_.by_user.tolist() == (labels >= 0).tolist()
    assert not (model.verdicts_.by_user & model.verdicts_.by_consensus).any()


@pytest.mark.parametrize("n_clusters", [4, "auto"])
@pytest.mark.parametrize("visible", [[0], [1, 3]])
def test_documents_outside_the_categories_form_their_own_clusters(n_clusters, visible):
    model = DCCC(n_clusters).fit(COUNTS, train_labels=hide_labels(TOPICS, 3, visible))

    assert is_same_partition(model.labels_, TOPICS)
    assert all((model.labels_[label == TOPICS] == label).all() for label in visible)


def test_category_may_span_clusters():
    classes = np.array([0, 1, 1, 0])[TOPICS]
    labels = np.where(hide_labels(TOPICS, 3) >= 0, classes, -1)

    assert DCCC(2).fit(COUNTS, train_labels=labels).labels_.tolist() == classes.tolist()


def test_categories_take_their_unlabeled_clusters_with_an_automatic_k():
    counts, topics = make_count_matrix([40] * 12)
    classes = topics // 6
    family_counts, _ = make_count_matrix([0] * 12 + [240, 240], length=12, topic_fraction=1)
    labels = np.where(hide_labels(topics, 1, [0, 1, 2, 3, 6, 7, 8, 9]) >= 0, classes, -1)
    model = DCCC().fit(counts + family_counts, train_labels=labels)

    assert model.labels_.tolist() == classes.tolist()


def test_train_labels_calibrate_confidence():
    options = {"length": 6, "topic_fraction": 0.3}
    counts, topics = make_count_matrix([250] * 4, **options)
    unseen, unseen_topics = make_count_matrix([500] * 4, seed=1, **options)
    model = DCCC(4).fit(counts, train_labels=hide_labels(topics, 100))
    predictions = model.predict_verdicts(unseen)
    is_correct = predictions.cluster == unseen_topics

    assert 0.7 < is_correct.mean() < 0.95
    bins = np.minimum(10 * predictions.confidence, 9).astype(int)
    assert np.abs(np.bincount(bins, predictions.confidence - is_correct)).sum() / 2000 < 0.05


def test_embeddings_classify_what_the_words_cannot():
    rng = np.random.default_rng(0)
    counts, _ = make_count_matrix([200], topic_fraction=0, length=5)
    classes = np.arange(200) % 2
    vectors = np.eye(8)[classes] + rng.normal(0, 0.1, (200, 8))
    model = DCCC(2).fit(counts, embeddings=vectors, train_labels=hide_labels(classes, 5))

    assert (model.labels_ == classes).mean() > 0.95
    assert (model.predict(counts[::-1], embeddings=vectors) == classes).mean() > 0.95


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([4, 6, "auto"]), st.sampled_from([0.05, 0.5, 1]))
def test_labeled_documents_keep_any_labels(seed, n_clusters, labeled_share):
    rng = np.random.default_rng(seed)
    # Includes duplicates with conflicting labels, and a document without a term.
    counts = COUNTS[rng.integers(0, 240, 30)].toarray()[rng.integers(0, 30, 40)]
    counts[0] = 0
    labels = np.where(rng.random(40) < labeled_share, rng.integers(0, 4, 40), -1)
    labels[1] = rng.integers(4)
    model = DCCC(n_clusters).fit(counts, train_labels=labels)

    assert model.labels_[labels >= 0].tolist() == labels[labels >= 0].tolist()
    assert model.labels_.max() < model.n_clusters_ == model.predict_proba(counts).shape[1]
    assert ((model.verdicts_.confidence >= 0) & (model.verdicts_.confidence <= 1)).all()


def test_unknown_labels_alone_change_nothing():
    steered = DCCC(4).fit(COUNTS, train_labels=np.full(240, -1))

    assert steered.labels_.tolist() == DCCC(4).fit(COUNTS).labels_.tolist()


@pytest.mark.parametrize(
    ("model", "labels", "message"),
    [
        (DCCC(4), [0, 1], "must have shape"),
        (DCCC(4), ["billing"] * 240, "must hold integers"),
        (DCCC(4), [np.nan] * 240, "must hold integers"),
        (DCCC(4), [-2] * 240, "must hold integers"),
        (DCCC(3), TOPICS, "must be below 3"),
        (DCCC(4, method="paper"), TOPICS, "train_labels is set"),
    ],
)
def test_invalid_train_labels_are_refused(model, labels, message):
    with pytest.raises(InputError, match=message):
        model.fit(COUNTS, train_labels=labels)


@pytest.mark.parametrize("sample_size", [500, 5000])
def test_threshold_keeps_its_precision_on_the_population(sample_size):
    # Confidence is uniform and calibrated, so the precision at threshold t is (1 + t) / 2.
    rng = np.random.default_rng(0)
    samples = rng.random((100, sample_size))
    thresholds = [find_threshold(row, rng.random(sample_size) < row, 0.9) for row in samples]
    precisions = np.array([(1 + value) / 2 for value in thresholds if value is not None])

    assert len(precisions) >= 50
    assert (precisions >= 0.87).mean() >= 0.9
    assert precisions.mean() < 0.94


def test_too_small_a_sample_gives_no_threshold():
    assert find_threshold(np.linspace(0.5, 1, 10), np.ones(10, bool), 0.9) is None
