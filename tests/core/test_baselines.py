from functools import partial
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist

from dccc_core.clustering.baselines import (
    run_evidence_accumulation,
    run_hierlink,
    run_iterative_voting,
    run_kmeans_consensus,
)
from dccc_core.errors import InputError
from dccc_core.results import Partition

METHODS = [
    run_hierlink,
    run_evidence_accumulation,
    partial(run_iterative_voting, seed=0),
    partial(run_kmeans_consensus, seed=0),
]


def make_partitions(votes):
    return [Partition("member", np.int32(labels), max(labels) + 1) for labels in np.array(votes).T]


def list_groups(labels):
    return {frozenset(np.flatnonzero(labels == label)) for label in set(labels)}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("method", "link"), [(run_hierlink, "ward"), (run_evidence_accumulation, "average")]
)
def test_weighted_linkage_matches_scipy(method, link, seed):
    random = np.random.default_rng(seed)
    # Very many partitions, so that no two costs tie and the hierarchy is unique.
    odds = random.dirichlet(np.ones(3), size=12)
    points = np.array([random.choice(3, 4_000, p=each) for each in odds])
    votes = np.repeat(points, random.integers(1, 7, len(points)), axis=0)
    distances = pdist(votes, "hamming")
    tree = linkage(np.sqrt(distances) if link == "ward" else distances, link)
    for k in (2, 5):
        assert list_groups(method(make_partitions(votes), k)) == list_groups(
            fcluster(tree, k, "maxclust")
        )


@pytest.mark.parametrize("method", METHODS)
def test_relabeled_identical_partitions_are_reproduced(method):
    labels = np.array([0, 0, 1, 2, 2, 2, 1])
    assert list_groups(method(make_partitions(np.c_[labels, (labels + 1) % 3]), 3)) == list_groups(
        labels
    )


@pytest.mark.parametrize("method", METHODS)
def test_row_joins_majority_cluster(method):
    votes = [[0] * 5] * 100_000 + [[1] * 5] * 100_000 + [[0, 0, 0, 0, 1], [0, 1, 1, 1, 1]]
    labels = method(make_partitions(votes), 2)
    assert labels[0] == labels[-2] != labels[-1] == labels[100_000]


@pytest.mark.parametrize("method", METHODS)
@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1), st.integers(1, 4))
def test_rows_with_the_same_votes_stay_together_in_at_most_k_clusters(method, votes, k):
    labels = method(make_partitions(votes), k)
    assert len(labels) == len(votes)
    assert set(labels) <= set(range(k))
    for first, second in combinations(range(len(votes)), 2):
        assert votes[first] != votes[second] or labels[first] == labels[second]


def test_hierarchy_rejects_too_many_points():
    with pytest.raises(InputError, match="overlap in 6,400 ways"):
        run_hierlink(make_partitions([divmod(row, 80) for row in range(6400)]), 80)
