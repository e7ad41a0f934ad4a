import numpy as np
import pytest
from scipy.sparse import csr_array, vstack

from dccc_core.collection import deduplicate_rows
from dccc_core.emerging.detection import find_emerging_topics
from dccc_core.emerging.recent import select_window
from dccc_core.emerging.reference import ReferenceSample, draw_reference_sample
from dccc_core.results import Predictions

N_TOPICS, TOPIC_WIDTH, N_TERMS = 10, 20, 600


def make_counts(topics, rng):
    """Return rows of five words of their topic, and four that all topics share."""
    own = np.asarray(topics)[:, None] * TOPIC_WIDTH + rng.integers(
        TOPIC_WIDTH, size=(len(topics), 5)
    )
    columns = np.hstack([own, rng.integers(300, N_TERMS, size=(len(topics), 4))])
    rows = np.repeat(np.arange(len(topics)), columns.shape[1])
    return csr_array((np.ones(rows.size), (rows, columns.ravel())), shape=(len(topics), N_TERMS))


def detect_topics(extra_topics, seed, n_copies=1):
    rng = np.random.default_rng(seed)
    clusters = rng.integers(N_TOPICS, size=2000).astype(np.int32)
    reference = ReferenceSample(make_counts(clusters, rng), clusters, len(clusters))
    extra = [make_counts(np.array(extra_topics, int), rng)] * n_copies
    recent = vstack([*extra, make_counts(rng.integers(N_TOPICS, size=300), rng)], format="csr")
    return find_emerging_topics(recent, reference)


@pytest.mark.parametrize("seed", range(3))
def test_two_new_topics_are_found_separately(seed):
    larger, smaller = detect_topics([10] * 40 + [11] * 20, seed)

    for topic, expected_rows in (larger, set(range(40))), (smaller, set(range(40, 60))):
        assert set(topic.rows) >= expected_rows and len(topic.rows) <= 1.1 * len(expected_rows)
    assert set(larger.terms // TOPIC_WIDTH) == {10}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("burst_size", [0, 60, 1000])
def test_ordinary_arrival_or_burst_of_known_topic_is_no_new_topic(seed, burst_size):
    assert detect_topics([3] * burst_size, seed) == []


def test_copies_of_one_document_are_no_topic():
    assert detect_topics([10], 0, n_copies=100) == []


def test_reference_sample_includes_small_clusters(monkeypatch):
    monkeypatch.setattr("dccc_core.emerging.reference._MAX_ROWS", 50)
    clusters = np.array([0] * 2000 + [1] * 25 + [2] * 25, np.int32)
    collection = deduplicate_rows(make_counts(clusters, np.random.default_rng(0)))
    predictions = Predictions(clusters, clusters, clusters * 0.0, clusters < 0, clusters[:, None])

    sample = draw_reference_sample(collection, predictions, 2025)

    assert sample.n_uniform == 50
    assert np.bincount(sample.clusters)[1:].tolist() == [20]


def test_window_is_the_newest_documents_or_spans_a_large_arrival():
    assert select_window(5, 2).tolist() == [0, 1, 2, 3, 4]
    assert select_window(10_000, 10).tolist() == list(range(7000, 10_000))
    assert select_window(10_000, 6000).tolist() == list(range(4000, 10_000, 2))
