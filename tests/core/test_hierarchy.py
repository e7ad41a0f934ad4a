import numpy as np
import pytest
from scipy.sparse import vstack

from dccc_core import DCCC
from dccc_core.errors import InputError
from tests.core.synthetic_counts import is_same_partition, make_count_matrix, make_long_count_matrix
from tests.core.test_warm_start import run_refit


@pytest.mark.parametrize("n_parents", [2, "auto"])
def test_parents_are_the_families_of_nested_topics(n_parents):
    counts, topics = make_long_count_matrix(12, 12, topic_spread=0.8, family_spread=1.5)
    model = DCCC(12, n_parents=n_parents).fit(counts)
    assert is_same_partition(model.parent_labels_, topics % 2)


@pytest.mark.parametrize("n_parents", [1, 3, 6])
def test_parents_are_unions_of_unchanged_clusters(n_parents):
    counts, _ = make_count_matrix([20] * 6)
    model = DCCC(6, n_parents=n_parents).fit(counts)
    assert model.labels_.tolist() == DCCC(6, n_parents=None).fit_predict(counts).tolist()
    assert len(set(zip(model.labels_, model.parent_labels_, strict=True))) == 6
    assert set(model.parent_labels_) == set(range(n_parents))


@pytest.mark.parametrize("n_topics", [3, 12])
def test_unrelated_topics_have_a_single_level(n_topics):
    model = DCCC().fit(make_count_matrix([30] * n_topics)[0])
    assert model.n_clusters_ == n_topics
    assert model.parent_labels_.tolist() == model.labels_.tolist()


@pytest.mark.parametrize(("k_range", "expected"), [((2, 4), 4), ((3, 12), 6), ((1, 1), 1)])
def test_range_bounds_the_automatic_k(k_range, expected):
    assert DCCC(k_range).fit(make_count_matrix([30] * 6)[0]).n_clusters_ == expected


@pytest.mark.parametrize(
    "parameters", [{"n_parents": 0}, {"n_clusters": 2, "n_parents": 3}, {"n_clusters": (4, 2)}]
)
def test_invalid_counts_are_refused(parameters):
    with pytest.raises(InputError, match=list(parameters)[-1]):
        DCCC(**parameters).fit(make_count_matrix([10] * 2)[0])


def test_refit_splits_topics_that_were_too_coarse():
    old, topics = make_count_matrix([5] * 8)
    new, new_topics = make_count_matrix([5] * 8, seed=1)
    labels = run_refit(vstack([old, new]), np.minimum(topics, 6), "auto")
    assert is_same_partition(labels, [*topics, *new_topics])
