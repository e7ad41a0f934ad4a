import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from dccc_core.topics.layout import compute_topic_layout


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.integers(1, 10**6), min_size=1, max_size=25), st.integers(0, 3))
def test_regions_never_overlap_and_hold_their_documents(sizes, most):
    clusters = np.repeat(np.arange(len(sizes)), np.minimum(sizes, 6))
    counts = np.random.default_rng(0).integers(0, most + 1, (len(clusters), 8))
    layout = compute_topic_layout(csr_array(counts.astype(np.float32)), clusters, np.array(sizes))
    gaps = cdist(layout.centres, layout.centres) - layout.radii - layout.radii[:, None]
    assert (gaps[~np.eye(len(sizes), dtype=bool)] > 0).all()
    inside = cdist(layout.points, layout.centres) < layout.radii
    assert np.array_equal(inside, clusters[:, None] == np.arange(len(sizes)))
    assert layout.points.min() >= 0 and layout.points.max() <= 1


def test_alike_documents_lie_together_within_a_region():
    kind = np.arange(200) % 2
    counts = np.random.default_rng(0).poisson(np.repeat(np.eye(2), 10, axis=1)[kind] + 0.1)
    points = compute_topic_layout(
        csr_array(np.float32(counts)), np.zeros(200, int), np.array([200])
    ).points
    nearest = cdist(points, points).argsort()[:, 1]
    assert (kind[nearest] == kind).mean() > 0.85


def test_a_small_topic_lies_beside_the_large_one_that_shares_its_words():
    clusters = np.repeat(np.arange(8), 5)
    counts = csr_array(np.float32(np.hstack([np.eye(8)[clusters], np.eye(4)[clusters % 4]])))
    layout = compute_topic_layout(counts, clusters, np.array([400, 390, 380, 370, 50, 50, 50, 50]))
    gaps = cdist(layout.centres[4:], layout.centres[:4]) - layout.radii[4:, None] - layout.radii[:4]
    assert (gaps.diagonal() < 0.05).all()
