import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

from dccc_core import DCCC
from dccc_core.clustering.kmeans import normalize_rows
from dccc_core.errors import InputError
from dccc_core.semantic.neighbors import build_neighbor_graph

CLASSES = np.arange(400) % 4


def make_counts(signal, classes=CLASSES, seed=0):
    """Eight words each, of which this share comes from the class's own fifty."""
    rng = np.random.default_rng(seed)
    shape = len(classes), 8
    own = classes[:, None] * 50 + rng.integers(50, size=shape)
    words = np.where(rng.random(shape) < signal, own, rng.integers(200, size=shape))
    return csr_array(np.array([np.bincount(row, minlength=200) for row in words]))


def make_embeddings(signal, classes=CLASSES, seed=0):
    return signal * np.eye(32)[classes] + np.random.default_rng(seed).normal(
        size=(len(classes), 32)
    )


def test_embeddings_find_the_classes_that_words_cannot():
    counts = make_counts(0.1)
    assert adjusted_rand_score(CLASSES, DCCC(4).fit_predict(counts)) < 0.2
    fitted = DCCC(4).fit(counts, embeddings=make_embeddings(6))
    assert adjusted_rand_score(CLASSES, fitted.labels_) > 0.95
    assert fitted.semantic_weight_ == 1
    assert fitted.agreement_.members[-1] == "semantic"


@pytest.mark.parametrize("embeddings", [make_embeddings(0), np.ones((400, 3)), np.zeros((400, 3))])
def test_uninformative_embeddings_do_not_change_topics(embeddings):
    labels = DCCC(4).fit_predict(make_counts(0.9), embeddings=embeddings)
    assert adjusted_rand_score(CLASSES, labels) > 0.95


def test_automatic_k_counts_the_topics_that_only_embeddings_show():
    fine = np.arange(400) % 8
    fitted = DCCC().fit(make_counts(0.9, fine % 2), embeddings=make_embeddings(10, fine))
    assert adjusted_rand_score(fine, fitted.labels_) > 0.95
    assert max(fitted.evidence_, key=lambda each: each["score"])["k"] == 8


@pytest.mark.parametrize(("modularity", "expected"), [(0.898, 8), (0.85, 4)])
def test_automatic_k_takes_finer_topics_that_tie_with_the_best(monkeypatch, modularity, expected):
    scores = {4: 0.9, 8: modularity, 16: 0.8}
    monkeypatch.setattr("dccc_core.semantic.blend._compute_modularities", lambda *inputs: scores)
    fitted = DCCC().fit(make_counts(0.9), embeddings=make_embeddings(10, np.arange(400) % 8))
    assert fitted.n_clusters_ == expected


def test_document_without_terms_is_assigned_by_embedding():
    counts, embeddings = make_counts(0.9).toarray(), make_embeddings(6)
    counts[:5], embeddings[4] = 0, 0
    fitted = DCCC(4).fit(counts, embeddings=embeddings)
    expected = [*fitted.labels_[8:12], -1]
    assert fitted.labels_[:5].tolist() == expected
    assert fitted.predict(counts[:5], embeddings=embeddings[:5]).tolist() == expected


def test_new_documents_are_predicted_from_both_views():
    fitted = DCCC(4).fit(make_counts(0.1), embeddings=make_embeddings(6))
    placed = fitted.predict(make_counts(0.1, seed=1), embeddings=make_embeddings(6, seed=1))
    assert (placed == fitted.labels_).mean() > 0.9


def test_rows_outside_sample_are_assigned(monkeypatch):
    monkeypatch.setattr("dccc_core.clustering.initialization._MAX_INITIALIZATION_ROWS", 200)
    labels = DCCC(4).fit_predict(make_counts(0.1), embeddings=make_embeddings(8))
    assert adjusted_rand_score(CLASSES, labels) > 0.9


def test_partition_is_independent_of_document_order():
    counts, embeddings = make_counts(0.4)[np.arange(400) % 300], make_embeddings(2)
    order = np.random.default_rng(0).permutation(400)
    shuffled = DCCC(4).fit_predict(counts[order], embeddings=embeddings[order])
    assert np.array_equal(shuffled, DCCC(4).fit_predict(counts, embeddings=embeddings)[order])


def test_the_graph_links_each_point_to_its_nearest():
    points = normalize_rows(make_embeddings(1).astype(np.float32))
    nearest = NearestNeighbors(n_neighbors=15).fit(points).kneighbors_graph()
    assert np.array_equal(
        build_neighbor_graph(points, 4).toarray() > 0, (nearest + nearest.T).toarray() > 0
    )


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(1, 12), st.integers(1, 12), st.integers(1, 4), st.integers(0, 99))
def test_small_corpus_gets_k_topics_or_a_note(n_rows, k, width, seed):
    k = min(k, n_rows)
    embeddings = np.random.default_rng(seed).integers(-1, 2, (n_rows, width))
    fitted = DCCC(k).fit(make_counts(0.5, CLASSES[:n_rows], seed), embeddings=embeddings)
    assert set(fitted.labels_) == set(range(fitted.n_clusters_))
    assert fitted.n_clusters_ == k or f"of the {k} requested" in fitted.agreement_.notes[-1]
    assert np.isfinite(fitted.verdicts_.confidence).all()


@pytest.mark.parametrize(
    ("embeddings", "method", "message"),
    [
        (np.ones((399, 3)), "ensemble", "there are 400 documents"),
        (np.ones(400), "ensemble", "one row per document"),
        (np.full((400, 3), np.nan), "ensemble", "not finite"),
        (np.full((400, 3), "a"), "ensemble", "not finite numbers"),
        (np.ones((400, 3)), "paper", "words alone"),
    ],
)
def test_invalid_embeddings_are_rejected(embeddings, method, message):
    with pytest.raises(InputError, match=message):
        DCCC(4, method=method).fit(make_counts(0.9), embeddings=embeddings)


def test_predict_needs_embeddings_like_those_of_the_fit():
    counts, embeddings = make_counts(0.9), make_embeddings(6)
    fitted = DCCC(4).fit(counts, embeddings=embeddings)
    with pytest.raises(InputError, match="width 32, but these documents have no embeddings"):
        fitted.predict(counts)
    with pytest.raises(InputError, match="have embeddings of width 5"):
        fitted.predict(counts, embeddings=embeddings[:, :5])
    with pytest.raises(InputError, match="The fit had no embeddings"):
        DCCC(4).fit(counts).predict(counts, embeddings=embeddings)


def test_k_range_bounds_finer_topics():
    fine = np.arange(400) % 8
    fitted = DCCC((2, 5)).fit(make_counts(0.9, fine % 2), embeddings=make_embeddings(10, fine))
    assert 2 <= fitted.n_clusters_ <= 5


def test_distant_embedding_lowers_confidence_and_needs_a_known_term():
    counts, embeddings = make_counts(0.9).toarray(), make_embeddings(8)
    fitted = DCCC(4).fit(counts, embeddings=embeddings)
    distant = np.tile(np.eye(32)[20], (2, 1))
    near = fitted.predict_verdicts(counts[:1], embeddings=embeddings[:1])
    far = fitted.predict_verdicts([counts[0], 0 * counts[0]], embeddings=distant)
    assert far.confidence[0] < 0.1 * near.confidence[0]
    assert far.cluster.tolist() == [near.cluster[0], -1]


@pytest.mark.parametrize("n_clusters", [4, "auto"])
def test_languages_are_kept_out_of_the_clusters(n_clusters):
    languages = np.arange(400) // 200
    counts = make_counts(1, languages)
    embeddings = make_embeddings(8) + 20 * np.eye(32)[10 + languages]
    fitted = DCCC(n_clusters).fit(counts, embeddings=embeddings, languages=languages)
    assert adjusted_rand_score(CLASSES, fitted.labels_) > 0.95
    assert (fitted.predict(counts, embeddings=embeddings) == fitted.labels_).mean() > 0.95
    with pytest.raises(InputError, match="languages needs embeddings"):
        DCCC(4).fit(counts, languages=languages)
