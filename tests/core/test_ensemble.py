"""The default method on synthetic corpora with known topics, including edge cases."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import vstack
from threadpoolctl import threadpool_info

from dccc_core import DCCC, TextVectorizer, bcubed, features
from dccc_core.clustering import initialization, spectral
from dccc_core.clustering.mixture import (
    compute_leave_one_out_scores,
    encode_one_hot,
    estimate_mixture,
)
from dccc_core.errors import InputError
from dccc_core.linalg.matrices import as_counts
from tests.core.synthetic_counts import (
    N_TERMS,
    is_same_partition,
    make_count_matrix,
    make_long_count_matrix,
)
from tests.synthetic_documents import make_documents

METHODS = ["ensemble", "paper"]


def test_large_topic_is_not_split():
    counts, topics = make_count_matrix([400, 60, 25, 15])
    assert bcubed(topics, DCCC(4).fit_predict(counts))[2] > 0.98


def test_weak_topics_of_long_documents_are_not_merged():
    counts, topics = make_long_count_matrix(3, 40, topic_spread=0.35)
    assert is_same_partition(topics, DCCC(3).fit_predict(counts))


def test_automatic_k_exceeds_coarsest_split_of_long_documents():
    counts, topics = make_long_count_matrix(8, 15, topic_spread=1.2, family_spread=1.5)
    assert is_same_partition(topics, DCCC().fit_predict(counts))


@pytest.mark.parametrize("sizes", [[30, 30], [8] * 3, [120, 40, 20], [30] * 7, [40] * 12])
def test_automatic_k_equals_topic_count(sizes):
    counts, topics = make_count_matrix(sizes)
    dccc = DCCC().fit(counts)
    assert is_same_partition(dccc.labels_, topics)
    assert len(dccc.evidence_) > 2
    assert max(dccc.evidence_, key=lambda each: each["score"])["k"] == len(sizes)


def test_automatic_k_matches_same_explicit_k():
    counts, _ = make_count_matrix([50] * 4, topic_fraction=0.2)
    chosen = DCCC().fit(counts)
    assert DCCC(chosen.n_clusters_).fit_predict(counts).tolist() == chosen.labels_.tolist()


@pytest.mark.parametrize("method", METHODS)
def test_row_order_does_not_change_the_partition(method):
    counts, _ = make_count_matrix([50] * 4, topic_fraction=0.15)
    order = np.random.default_rng(0).permutation(200)
    dccc = DCCC(method=method)
    assert dccc.fit_predict(counts[order]).tolist() == dccc.fit_predict(counts)[order].tolist()


def test_thread_count_and_hash_seed_do_not_change_the_partition():
    script = (
        "import os, sys; os.process_cpu_count = lambda: int(os.environ['OPENBLAS_NUM_THREADS'])\n"
        "from tests.core.synthetic_counts import run_fit, make_count_matrix\n"
        "result = run_fit(make_count_matrix([150] * 10, topic_fraction=0.15)[0], 12)[2]\n"
        "print(result.cluster.tolist(), result.confidence.tolist())\n"
        "assert 'sklearn' not in sys.modules"
    )
    printed = {
        subprocess.check_output(
            [sys.executable, "-c", script],
            cwd=Path(__file__).parents[2],
            env=os.environ | {"OPENBLAS_NUM_THREADS": number, "PYTHONHASHSEED": number},
        )
        for number in ("1", "4")
    }
    assert len(printed) == 1


def test_fit_restores_blas_thread_count():
    before = threadpool_info()
    DCCC(2).fit(make_count_matrix([10, 10])[0])
    assert threadpool_info() == before


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 14), st.integers(1, 9), st.data())
def test_small_corpus_gets_k_topics_or_a_note(seed, n_rows, n_terms, data):
    rows = np.random.default_rng(seed).poisson(0.6, (n_rows, n_terms))
    rows[0, 0] += 1
    filled = rows.any(axis=1)
    k = data.draw(st.integers(1, len(np.unique(rows[filled], axis=0))) | st.just("auto"))
    with np.errstate(all="raise", under="ignore"):
        dccc = DCCC(k).fit(rows)
    assert k in ("auto", dccc.n_clusters_) or f"of the {k} requested" in dccc.agreement_.notes[-1]
    assert set(dccc.labels_[filled]) == set(range(dccc.n_clusters_))
    assert (dccc.labels_[~filled] == -1).all()
    assert ((dccc.verdicts_.confidence >= 0) & (dccc.verdicts_.confidence <= 1)).all()


@pytest.mark.parametrize(
    ("rows", "settings", "cause"),
    [
        ([[1, 2]] * 5 + [[2, 1]], {"n_clusters": 3}, "distinct documents .* only 2"),
        ([[0, 0]] * 3, {}, "None of the 3 documents has a usable term"),
        ([[1, 2]], {"n_clusters": 0}, "positive integer"),
        ([[1, 2]], {"n_clusters": 2.5}, "positive integer"),
        ([[1, 2]], {"method": "best"}, "must be one of ensemble, paper"),
        ([[1, 2]], {"weightings": ["tfidf"]}, "must be one of rr, mdi, dr, dc"),
        ([[1, 2]], {"weightings": []}, "at least one"),
        ([[1, 2]], {"weightings": "rr"}, "must be a list"),
        ([[1, 2]], {"random_state": -1}, "seed must be a non-negative integer; got -1"),
    ],
)
def test_invalid_fit_error_names_cause(rows, settings, cause):
    with pytest.raises(InputError, match=cause):
        DCCC(**settings).fit(np.array(rows))


def test_duplicates_do_not_displace_topics():
    tickets, topics = make_count_matrix([200, 150, 150])
    reply, _ = make_count_matrix([0] * 5 + [1])
    labels = DCCC().fit_predict(vstack([tickets] + [reply] * 1000))
    assert is_same_partition(labels[:500], topics)
    assert len(set(labels[500:])) == 1
    assert len(labels) == 1500


def test_one_huge_document_does_not_decide_the_topics():
    tickets, topics = make_count_matrix([30] * 3, length=10, topic_fraction=0.9)
    huge = np.random.default_rng(0).poisson(2000, (1, N_TERMS))
    assert is_same_partition(DCCC(3).fit_predict(vstack([tickets, as_counts(huge)]))[:-1], topics)


def test_texts_without_a_usable_word_are_unassigned():
    documents = make_documents()
    texts = [each["text"] for each in documents] + ["the and of", "12345", "🙂"]
    labels = DCCC().fit_predict(TextVectorizer().fit_transform(texts))
    assert is_same_partition(labels[:-3], [each["label"] for each in documents])
    assert labels[-3:].tolist() == [-1] * 3


def test_rows_and_terms_outside_sample_are_assigned(monkeypatch):
    monkeypatch.setattr(initialization, "_MAX_INITIALIZATION_ROWS", 100)
    monkeypatch.setattr(features.take_sample, "__defaults__", (200, 150))
    counts, topics = make_count_matrix([200] * 4)
    dccc = DCCC(4).fit(counts)
    assert dccc.model_.weights.shape == (150, 4)
    assert is_same_partition(dccc.labels_, topics)
    assert dccc.agreement_.rate > 0.95


@pytest.mark.parametrize("cluster_size", [20, 400], ids=["few documents", "few terms"])
def test_spectral_embedding_matches_exact_svd(cluster_size):
    values = make_count_matrix([cluster_size] * 3, topic_fraction=0.9)[0]
    left, strengths, _ = np.linalg.svd(spectral._build_normalized_graph(values).toarray(), False)
    exact = left[:, :3] * strengths[:3]

    points = spectral.compute_spectral_embedding(values, 3, np.random.default_rng(0))

    assert_allclose(points @ points.T, exact @ exact.T, atol=0.01 / cluster_size)


def test_leave_one_out_score_matches_refit_without_document():
    counts, topics = make_count_matrix([5, 5])
    memberships = encode_one_hot(topics, 2)
    mixture = estimate_mixture(counts, memberships)
    row = counts[[0]].toarray()[0]
    whole, rest = mixture.counts[:, 0], mixture.counts[:, 0] - row
    change = np.log(rest / (rest @ mixture.term_weights)) - np.log(
        whole / (whole @ mixture.term_weights)
    )
    expected = row @ mixture.weights + mixture.bias + [row @ (mixture.term_weights * change), 0]
    assert_allclose(compute_leave_one_out_scores(counts, memberships)[0], expected, rtol=0.02)
