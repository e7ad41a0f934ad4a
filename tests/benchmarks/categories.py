"""Accuracy and calibration with train labels, and confidence on off-topic texts.

python -m tests.benchmarks.categories CORPUS.jsonl.gz...

The first four fifths of each corpus are fitted with K given, and the last fifth is unseen.
"""

import argparse
import gzip
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.sparse import vstack
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from dccc_core import TextVectorizer
from dccc_core.categories.steering import Supervision, steer_fit
from dccc_core.categories.threshold import find_threshold
from dccc_core.classification.predictions import predict_clusters
from dccc_core.clustering.outliers import remove_outliers
from dccc_core.collection import deduplicate_rows
from dccc_core.in_memory_fit import fit_in_memory
from dccc_core.text.merge import project_counts
from dccc_core.text.preprocess import count_words

PRECISION = 0.9
OFF_TOPIC_TEXTS = 300  # from each other corpus
# Labels per class, and the number of random draws. None labels every fitted document.
LABEL_BUDGETS = (5, 2), (50, 1), (None, 1)


class Corpus:
    def __init__(self, path):
        with gzip.open(path, "rt") as lines:
            documents = [json.loads(line) for line in lines]
        self.name, self.n_fitted = path.name.partition(".")[0], len(documents) * 4 // 5
        self.texts = [document["text"] for document in documents]
        self.classes = np.unique([str(d["label"]) for d in documents], return_inverse=True)[1]


class Fit:
    """An unsupervised fit that counts unknown tokens, as a run does."""

    def __init__(self, texts, n_clusters):
        self.vectorizer, self.n_clusters = TextVectorizer().fit(texts), n_clusters
        self.counts, unknown = self.count_terms(texts)
        self.collection = remove_outliers(deduplicate_rows(self.counts, unknown), "ensemble")
        self.result = fit_in_memory(self.collection, n_clusters, "ensemble", 0)

    def count_terms(self, texts):
        words = count_words(texts, self.vectorizer.settings_)
        return project_counts(words, self.vectorizer.vocabulary_)

    def compute_confidence(self, texts, use_unknown=True):
        counts, unknown = self.count_terms(texts)
        unknown = unknown if use_unknown else None
        return predict_clusters(self.result.model, counts, None, unknown).confidence


def compute_calibration_error(confidence, is_correct):
    bins = np.minimum(10 * confidence, 9).astype(int)
    return np.abs(np.bincount(bins, confidence - is_correct)).sum() / len(confidence)


def compute_auroc(own, other):
    return roc_auc_score(np.arange(len(own) + len(other)) < len(own), np.append(own, other))


def draw_labels(classes, per_class, seed):
    """Label `per_class` documents of each class, but at most four fifths of it."""
    if per_class is None:
        return classes.astype(np.int32)
    rng, labels = np.random.default_rng(seed), np.full(len(classes), -1, np.int32)
    for label in np.unique(classes):
        members = rng.permutation(np.flatnonzero(classes == label))
        labels[members[: min(per_class, len(members) * 4 // 5)]] = label
    return labels


def measure_train_labels(corpus, fit, per_class, seed):
    labels = draw_labels(corpus.classes[: corpus.n_fitted], per_class, seed)
    unsupervised = fit.collection, fit.result.model, fit.result.predictions
    steered = steer_fit(*unsupervised, Supervision(labels), fit.n_clusters)
    counts, unknown = fit.count_terms(corpus.texts[corpus.n_fitted :])
    unseen = predict_clusters(steered.model, counts, None, unknown)
    is_correct = unseen.cluster == corpus.classes[corpus.n_fitted :]

    # Accuracy covers every document without a train label, fitted or unseen.
    is_other = np.append(labels < 0, np.ones(len(is_correct), bool))
    clusters = np.append(steered.predictions.cluster, unseen.cluster)
    features = TfidfTransformer(sublinear_tf=True).fit_transform(vstack([fit.counts, counts]))
    regression = LogisticRegression(alpha=0.1, max_iter=200)
    regression.fit(features[~is_other], corpus.classes[~is_other])
    threshold = find_threshold(steered.held_out_confidence, steered.held_out_correct, PRECISION)
    is_routed = unseen.confidence >= (threshold or np.inf)
    return {
        "accuracy": (clusters == corpus.classes)[is_other].mean(),
        "regression": regression.score(features[is_other], corpus.classes[is_other]),
        "ECE": compute_calibration_error(unseen.confidence, is_correct),
        "precision": is_correct[is_routed].mean() if is_routed.any() else np.nan,
        "coverage": is_routed.mean(),
    }


def measure_confidence(corpus, fit, other_corpora):
    unseen, classes = corpus.texts[corpus.n_fitted :], corpus.classes
    off_topic = [text for other in other_corpora for text in other.texts[:OFF_TOPIC_TEXTS]]
    scores = {"unassigned": (fit.result.predictions.cluster < 0).mean()}
    for suffix, use_unknown in ("", True), (", known terms only", False):
        if off_topic:
            own, other = (fit.compute_confidence(t, use_unknown) for t in (unseen, off_topic))
            scores[f"AUROC{suffix}"] = compute_auroc(own, other)
            scores[f"at 0.9{suffix}"] = (other >= 0.9).mean()

    is_withheld = classes % 4 == 0
    rows = np.flatnonzero(~is_withheld[: corpus.n_fitted])
    partial_fit = Fit([corpus.texts[row] for row in rows], len(np.unique(classes[rows])))
    confidence, is_withheld = partial_fit.compute_confidence(unseen), is_withheld[corpus.n_fitted :]
    scores["AUROC, withheld"] = compute_auroc(confidence[~is_withheld], confidence[is_withheld])
    return scores


def print_table(title, rows):
    columns = list(next(iter(rows.values()))[0])
    print(f"\n{title}\n\n| corpus | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    means = {
        name: np.ma.masked_invalid([list(draw.values()) for draw in draws]).mean(axis=0)
        for name, draws in rows.items()
    }
    for name, values in (means | {"mean": np.ma.array(list(means.values())).mean(axis=0)}).items():
        cells = ("" if value is np.ma.masked else f"{value:.3f}" for value in values)
        print(f"| {name} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, nargs="+")
    corpora = [Corpus(path) for path in parser.parse_args().corpora]
    tables = defaultdict(dict)
    for corpus in corpora:
        fit = Fit(corpus.texts[: corpus.n_fitted], int(corpus.classes.max()) + 1)
        for per_class, n_draws in LABEL_BUDGETS:
            tables[f"Labels per class: {per_class or 'all'}"][corpus.name] = [
                measure_train_labels(corpus, fit, per_class, seed) for seed in range(n_draws)
            ]
        others = [other for other in corpora if other is not corpus]
        tables["Confidence without labels"][corpus.name] = [measure_confidence(corpus, fit, others)]
    for title, rows in tables.items():
        print_table(title, rows)


if __name__ == "__main__":
    main()
