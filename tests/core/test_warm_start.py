import numpy as np
import pytest
from scipy.sparse import vstack

from dccc_core.clustering.initialization import initialize_partition
from dccc_core.clustering.warm_start import warm_start_partition
from dccc_core.collection import deduplicate_rows
from tests.core.synthetic_counts import finish_fit, is_same_partition, make_count_matrix, run_fit


def run_refit(counts, published, k, method="ensemble"):
    """`published` has the clusters of the leading rows; the rest have arrived since."""
    previous = np.full(counts.shape[0], -1, np.int32)
    previous[: len(published)] = published
    collection = deduplicate_rows(counts)
    cold_start = initialize_partition(collection, k, method, 0)
    initial_partition = warm_start_partition(
        collection, cold_start, previous, k != "auto", method, 0
    )
    return finish_fit(collection, initial_partition, method)[1].cluster


@pytest.mark.parametrize("method", ["ensemble", "paper"])
@pytest.mark.parametrize("k", [4, "auto"])
def test_same_distribution_preserves_cluster_labels(k, method):
    old, topics = make_count_matrix([40] * 4)
    new, new_themes = make_count_matrix([15] * 4, seed=1)
    labels = run_refit(vstack([old, new]), 3 - topics, k, method)
    assert labels.tolist() == [*(3 - topics), *(3 - new_themes)]


def test_arbitrary_topic_split_survives_refit():
    old, _ = make_count_matrix([100] * 3, length=40, seed=2)
    published = run_fit(old, 4)[2].cluster
    assert np.bincount(published, minlength=4).min() > 10
    labels = run_refit(
        vstack([old, make_count_matrix([10] * 3, length=40, seed=1)[0]]), published, 4
    )
    assert (labels[:300] == published).mean() > 0.9


@pytest.mark.parametrize("new_sizes", [[0, 0, 0, 200], [5, 5, 5, 15], [0, 0, 0, 40, 40]])
def test_new_topic_gets_new_cluster(new_sizes):
    old, topics = make_count_matrix([30] * 3)
    new, new_themes = make_count_matrix(new_sizes, seed=1)
    labels = run_refit(vstack([old, new]), topics, "auto")
    assert labels[:90].tolist() == topics.tolist()
    assert is_same_partition(labels, [*topics, *new_themes])


def test_burst_in_existing_topic_adds_no_cluster():
    old, topics = make_count_matrix([30] * 3)
    labels = run_refit(vstack([old, make_count_matrix([300], seed=1)[0]]), topics, "auto")
    assert labels.tolist() == [*topics, *[0] * 300]


def test_cluster_without_documents_is_dropped():
    counts, topics = make_count_matrix([30, 0, 30, 30])
    assert is_same_partition(run_refit(counts, topics, "auto"), topics)


@pytest.mark.parametrize("k", [4, "auto"])
def test_warm_start_falls_back_when_separation_is_low(k):
    counts, topics = make_count_matrix([40] * 4)
    poor = np.where(topics < 3, 0, 1 + np.arange(160) % 3)
    assert is_same_partition(run_refit(counts, poor, k), topics)


@pytest.mark.parametrize("published", [[], [0] * 60 + [1] * 30])
def test_changed_k_or_no_previous_labels_uses_cold_start(published):
    counts, topics = make_count_matrix([30] * 3)
    assert is_same_partition(run_refit(counts, published, 3), topics)
