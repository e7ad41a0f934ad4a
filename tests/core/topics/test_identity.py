from dataclasses import astuple

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from dccc_core.topics.identity import match_topics

OLD = [1, 2, 5]
few_examples = settings(derandomize=True, deadline=None, max_examples=60)


def run_refit(moves, old=OLD, next_id=8):
    """`moves` gives the number of documents for each (old topic id, new cluster)."""
    old_ids, clusters = np.repeat(list(moves), list(moves.values()), axis=0).T
    topics, events = match_topics(old, old_ids, clusters, clusters.max() + 1, next_id)
    return topics, [astuple(event) for event in events]


def test_first_ids_count_up_by_decreasing_size():
    topics, events = run_refit(
        {(-1, 0): 3, (-1, 1): 9, (-1, 2): 5, (-1, -1): 20}, old=[], next_id=1
    )
    assert topics == [3, 1, 2]
    assert events == [("new", 1, None, 9), ("new", 2, None, 5), ("new", 3, None, 3)]


def test_larger_new_topic_gets_new_id():
    topics, events = run_refit({(1, 0): 40, (1, 3): 10, (2, 1): 50, (5, 2): 50, (-1, 3): 500})
    assert topics == [*OLD, 8]
    assert events[0] == ("continued", 1, None, 40)
    assert events[-1] == ("new", 8, None, 510)


def test_outliers_do_not_pass_merged_id_to_new_topic():
    topics, events = run_refit({(1, 0): 60, (2, 0): 47, (2, 1): 3, (5, 2): 50, (-1, 1): 500})
    assert topics == [1, 8, 5]
    assert ("merged", 2, 1, 47) in events


def test_the_largest_part_of_a_split_topic_keeps_its_id():
    moves = {(1, part): 10 for part in range(8)} | {(1, 4): 11}
    topics, events = run_refit(moves, old=OLD[:1])
    assert topics[4] == OLD[0]
    assert events[1:] == [("split", topic, 1, 10) for topic in range(8, 15)]


def test_vanished_and_scattered_topics_are_retired():
    _, events = run_refit({(1, 0): 50, (2, 0): 4, (2, 1): 4, (2, -1): 2, (-1, 1): 9, (1, 1): 30})
    assert events[1:3] == [("retired", 2, None, 10), ("retired", 5, None, 0)]


@st.composite
def draw_clusters(draw, n_documents=24):
    labels = draw(st.lists(st.integers(0, 5), min_size=n_documents, max_size=n_documents))
    return np.unique(labels, return_inverse=True)[1]


@few_examples
@given(st.lists(draw_clusters(), min_size=1, max_size=5))
def test_over_any_history_ids_are_never_reused(history):
    topics, old_ids, used = [], np.full(24, -1), {0}
    for clusters in history:
        before = set(topics)
        topics, events = match_topics(topics, old_ids, clusters, clusters.max() + 1, max(used) + 1)
        after = set(topics)

        assert len(after) == clusters.max() + 1
        assert not (after - before) & used
        assert [event.topic for event in events] == sorted(before | after)
        assert {event.topic for event in events if event.kind == "continued"} == before & after
        assert {e.topic for e in events if e.kind in ("merged", "retired")} == before - after
        used |= after
        old_ids = np.array(topics)[clusters]


@few_examples
@given(draw_clusters(), st.randoms(use_true_random=False))
def test_renumbered_clusters_keep_their_ids(clusters, random):
    n_clusters = int(clusters.max()) + 1
    first, _ = match_topics([], np.full(24, -1), clusters, clusters.max() + 1, 1)
    old_ids = np.array(first)[clusters]
    renumbered = np.array(random.sample(range(n_clusters), n_clusters))[clusters]
    second, _ = match_topics(first, old_ids, renumbered, n_clusters, 99)
    assert [second[cluster] for cluster in renumbered] == old_ids.tolist()
