"""The default method returns topics of a useful size, or fewer topics with a note."""

import json

import numpy as np
import pytest
from scipy.sparse import vstack

from dccc_core import DCCC, TextVectorizer
from dccc_core.classification.dtwc import train_classifier
from dccc_core.classification.predictions import predict_collection
from dccc_core.clustering.consensus import compute_consensus
from dccc_core.collection import deduplicate_rows
from dccc_core.metrics import compute_collapsed_share, score_all
from dccc_core.results import Partition
from flows.cli.demo_corpus import write_demo_corpus
from tests.core.synthetic_counts import make_count_matrix


@pytest.fixture(scope="module")
def docstrings(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "demo.jsonl"
    write_demo_corpus(path)
    documents = [json.loads(line) for line in path.read_text().splitlines()]
    counts = TextVectorizer().fit_transform([document["text"] for document in documents])
    return counts, [document["label"] for document in documents]


def test_real_text_topics_match_classes(docstrings):
    counts, classes = docstrings
    labels = DCCC(len(set(classes))).fit_predict(counts)
    assert score_all(classes, labels)["nmi"] > 0.6
    assert compute_collapsed_share(classes, labels, len(set(classes))) == 0
    assert (labels < 0).mean() < 0.03


@pytest.mark.parametrize("k", [30, 60])
def test_real_text_topics_do_not_collapse(docstrings, k):
    sizes = np.bincount(DCCC(k).fit_predict(docstrings[0]) + 1, minlength=k + 1)[1:]
    assert (sizes < max(2, sizes.mean() / 10)).sum() <= k / 10


@pytest.mark.parametrize("k", [12, 40, 100])
def test_excess_k_gives_no_singleton_and_reports_missing_topics(k):
    counts, _ = make_count_matrix([100] * 4, length=8, topic_fraction=0.9)
    dccc = DCCC(k).fit(counts)
    sizes = np.bincount(dccc.labels_[dccc.labels_ >= 0])
    assert len(sizes) == dccc.n_clusters_
    assert sizes.min() > 1
    reported = any(f"only {len(sizes)} of the {k}" in note for note in dccc.agreement_.notes)
    assert reported == (len(sizes) < k)


@pytest.mark.parametrize("k", [2, 8, 25])
def test_each_duplicated_text_can_be_a_topic(k):
    templates, _ = make_count_matrix([k], length=6, topic_fraction=0)
    labels = DCCC(k).fit_predict(vstack([templates] * 10))
    assert len(set(labels[labels >= 0])) == k


@pytest.mark.parametrize("seed", range(3))
def test_small_distinct_group_does_not_merge_two_even_classes(seed):
    classes, topics = make_count_matrix([300, 300], topic_fraction=0.2)
    group, _ = make_count_matrix([0, 0, 20], topic_fraction=0.95)
    labels = DCCC(2, random_state=seed).fit_predict(vstack([classes, group]))
    assert score_all(topics, labels[:600])["accuracy"] > 0.9


def test_by_consensus_is_false_in_a_disputed_topic():
    counts, _ = make_count_matrix([20] * 3)
    collection = deduplicate_rows(counts)
    reference = np.repeat(np.arange(3, dtype=np.int32), 20)
    merged = np.minimum(reference, 1)
    partitions = [
        Partition("a", merged, 3),
        Partition("b", merged, 3),
        Partition("c", reference, 3),
    ]

    consensus = compute_consensus(collection, partitions, "ensemble")
    model = train_classifier(collection, consensus, "ensemble")
    predictions = predict_collection(model, collection, consensus)

    assert consensus.n_clusters == 3
    assert predictions.by_consensus.sum() == 40
    assert predictions.by_consensus.tolist() == (np.ptp(predictions.votes, axis=1) == 0).tolist()
