import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.multiclass import OutputCodeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import estimator_checks_generator

import dccc_core
from dccc_core import CDIM, DCCC, DTWC, TextVectorizer
from tests.core.synthetic_counts import is_same_partition, make_count_matrix, run_fit
from tests.synthetic_documents import make_documents

CLUSTERERS = [CDIM(2), DCCC(2), DCCC(2, method="paper")]
# These use negative values, so the next tests check their contracts on counts.
NEGATIVE_CHECKS = "check_clustering", "check_decision_proba_consistency"
CHECKS = [
    pytest.param(estimator, check, id=f"{estimator}-{check.func.__name__}")
    for template in [*CLUSTERERS, DTWC()]
    for estimator, check in estimator_checks_generator(template)
    if check.func.__name__ not in NEGATIVE_CHECKS
]


@pytest.mark.parametrize(("estimator", "check"), CHECKS)
def test_estimator_passes_scikit_learn_checks(estimator, check, monkeypatch):
    # check_array_api_input skips without this variable.
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_dtwc_probabilities_follow_its_decision_function(n_classes):
    counts, topics = make_count_matrix([30] * n_classes, length=6, topic_fraction=0.3)
    dtwc = DTWC().fit(counts[::2], topics[::2] + 10)
    decision, probabilities = dtwc.decision_function(counts), dtwc.predict_proba(counts)

    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert dtwc.classes_[probabilities.argmax(axis=1)].tolist() == dtwc.predict(counts).tolist()
    log_odds = np.log(probabilities[:, 1] / probabilities[:, 0])
    expected = decision if n_classes == 2 else decision[:, 1] - decision[:, 0]
    assert log_odds == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("readonly", [False, True])
@pytest.mark.parametrize("template", CLUSTERERS, ids=repr)
def test_clusterer_meets_check_clustering_contract_on_counts(template, readonly):
    counts, topics = make_count_matrix([17, 17, 16], length=200, topic_fraction=0.9)
    X = counts.toarray()
    noisy = np.vstack([X, np.random.default_rng(7).poisson(0.4, (5, X.shape[1]))])
    X.flags.writeable = noisy.flags.writeable = not readonly
    clusterer = clone(template).set_params(n_clusters=3)

    labels = clusterer.fit(X.tolist()).labels_
    assert labels.shape == (50,)
    assert labels.dtype in (np.int32, np.int64)
    assert adjusted_rand_score(topics, labels) > 0.4
    np.testing.assert_array_equal(clusterer.fit_predict(X), labels, strict=True)

    distinct_labels = np.unique(clusterer.fit_predict(noisy)).tolist()
    assert distinct_labels == list(range(len(distinct_labels)))
    assert len(distinct_labels) <= 3


def test_fit_runs_without_writable_cache_directory(tmp_path):
    # A regular file in place of a directory blocks writes for root too, unlike permission bits.
    package = tmp_path / "dccc_core"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(dccc_core.__file__).parent, package, ignore=ignore)
    for initializer in list(package.rglob("__init__.py")):
        initializer.with_name("__pycache__").touch()
    (tmp_path / "home").touch()
    script = """
import numpy as np
from dccc_core.collection import deduplicate_rows
from dccc_core.in_memory_fit import fit_in_memory
from dccc_core.linalg import kernels
result = fit_in_memory(deduplicate_rows(np.eye(2)), 2, "paper", 0)
print(sorted(result.predictions.cluster.tolist()), kernels.hash_rows.stats.cache_path)
"""
    environment = {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(tmp_path)}
    command = [sys.executable, "-c", script]
    output = subprocess.check_output(command, env=environment, cwd=tmp_path, text=True)
    assert output.strip() == "[0, 1] None"


def test_cloned_pipeline_fits_and_predicts_texts():
    documents = make_documents()
    pipeline = clone(make_pipeline(TextVectorizer(), DCCC()))
    labels = pipeline.fit_predict([document["text"] for document in documents])
    assert is_same_partition(labels, [document["label"] for document in documents])
    assert pipeline.predict(["the courier lost my parcel", "zebra"]).tolist() == [labels[0], -1]


@pytest.mark.parametrize("method", ["ensemble", "paper"])
def test_estimator_matches_fit_in_memory(method):
    counts, _ = make_count_matrix([40] * 3, topic_fraction=0.2)
    labels = DCCC(3, method=method).fit_predict(counts)
    assert labels.tolist() == run_fit(counts, 3, method)[2].cluster.tolist()


@pytest.mark.parametrize("k", [2, 4])
@pytest.mark.parametrize(
    "classifier",
    [
        LogisticRegression(),
        LinearSVC(random_state=0),
        GaussianNB(),
        OutputCodeClassifier(LinearSVC(), code_size=4, random_state=0),
    ],
    ids=["probabilities", "margins", "dense only", "labels only"],
)
def test_custom_classifier_assigns_disputed_documents(classifier, k):
    counts, _ = make_count_matrix([160 // k] * k, length=10, topic_fraction=0.2)
    dccc = DCCC(k, method="paper", classifier=classifier).fit(counts)
    disputed = ~dccc.verdicts_.by_consensus
    assert disputed.any()
    assert type(dccc.model_) is type(classifier)
    expected = dccc.model_.predict(counts.toarray())
    assert dccc.labels_[disputed].tolist() == expected[disputed].tolist()
    assert dccc.predict(counts).tolist() == expected.tolist()


def test_custom_classifier_supports_one_cluster():
    counts, _ = make_count_matrix([10])
    assert not DCCC(1, classifier=LogisticRegression()).fit(counts).predict(counts).any()


def test_each_weighting_is_a_member():
    counts, topics = make_count_matrix([40] * 3)
    dccc = DCCC(3, weightings=["rr", "dr", "dc"]).fit(counts)
    assert dccc.agreement_.members == ["cdim-rr", "cdim-dr", "cdim-dc", "mixture"]
    assert dccc.verdicts_.votes.shape == (120, 4)
    assert is_same_partition(dccc.labels_, topics)


def test_fit_does_not_modify_input():
    counts, _ = make_count_matrix([20, 20])
    before = counts.toarray()
    DCCC().fit(counts)
    assert np.array_equal(counts.toarray(), before)
