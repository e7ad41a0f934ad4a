"""Measures the automatic topics and parents against a fit with K given, and a growing corpus.

python -m tests.benchmarks.hierarchy DIRECTORY [NAME...] [--measure levels|parents|growth]
"""

import argparse
import gzip
import json
import time
from pathlib import Path

import numpy as np

from dccc_core import DCCC
from dccc_core.clustering.warm_start import warm_start_partition
from dccc_core.collection import deduplicate_rows
from dccc_core.in_memory_fit import InMemoryStages
from dccc_core.metrics import score_all
from dccc_core.topics.identity import match_topics
from flows.experiment.corpora import count_terms, find_corpora, read_labelled
from tests.core.synthetic_counts import finish_fit

FIRST_SIZE, LAST_SIZE, GROWTH_FACTOR = 30, 5000, 1.3


def compute_mean_score(classes, labels):
    scores = score_all(classes, labels)
    return np.mean([scores[name] for name in ("bcubed_f", "nmi", "accuracy")])


def time_fit(model, counts):
    started_at = time.process_time()
    return model.fit(counts), time.process_time() - started_at


def measure_levels(counts, classes):
    """Compare both default levels with a fit at the true K. Scores are ratios to that fit's."""
    true_k = len(np.unique(classes))
    arguments, given_seconds = time_fit(DCCC(true_k, n_parents=None), counts)
    model, seconds = time_fit(DCCC(), counts)
    reference = compute_mean_score(classes, arguments.labels_)
    return {
        "K": true_k,
        "topics": model.n_clusters_,
        "parents": model.n_parents_,
        "topic score": compute_mean_score(classes, model.labels_) / reference,
        "parent score": compute_mean_score(classes, model.parent_labels_) / reference,
        "CPU time ratio": seconds / given_seconds,
    }


def measure_parents(counts, classes, parent_classes):
    """Compare the parents with a flat fit, with both numbers given."""
    n_parents = len(np.unique(parent_classes))
    model = DCCC(len(np.unique(classes)), n_parents=n_parents).fit(counts)
    flat_labels = DCCC(n_parents, n_parents=None).fit_predict(counts)
    return {
        "parents NMI": score_all(parent_classes, model.parent_labels_)["nmi"],
        "flat NMI": score_all(parent_classes, flat_labels)["nmi"],
    }


def measure_growth(counts, classes):
    """Refit after each growth step, and compare the last refit with a fresh fit."""
    last_size, size = min(LAST_SIZE, len(classes)), FIRST_SIZE
    labels, first_k, continued_shares = np.empty(0, np.int32), 0, []
    while len(labels) < last_size:
        collection = deduplicate_rows(counts[:size])
        cold_start = InMemoryStages(collection, "auto", "ensemble", 0).initialize_partition()
        previous = np.pad(labels, (0, size - len(labels)), constant_values=-1)
        start = warm_start_partition(collection, cold_start, previous, False, "ensemble", 0)
        labels = finish_fit(collection, start)[1].cluster
        k, old_k = int(labels.max()) + 1, int(previous.max()) + 1
        if old_k:
            topic_ids, _ = match_topics(list(range(old_k)), previous, labels, k, old_k)
            continued_shares.append(sum(topic_id < old_k for topic_id in topic_ids) / old_k)
        first_k, size = first_k or k, min(last_size, round(GROWTH_FACTOR * size))
    fresh_labels = finish_fit(collection, cold_start)[1].cluster
    return {
        "first K": first_k,
        "last K": k,
        "fresh K": int(fresh_labels.max()) + 1,
        "NMI": score_all(classes[:last_size], labels)["nmi"],
        "fresh NMI": score_all(classes[:last_size], fresh_labels)["nmi"],
        "ids continued": np.mean(continued_shares),
    }


def read_parent_classes(path):
    """Return the `parent_label` of each record of a gzipped JSON Lines corpus."""
    with gzip.open(path) as file:
        names = [json.loads(line)["parent_label"] for line in file]
    return np.unique(names, return_inverse=True)[1]


def format_row(name, figures):
    return f"{name}: " + ", ".join(f"{key} {value:.3g}" for key, value in figures.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--measure", choices=["levels", "parents", "growth"], default="levels")
    arguments = parser.parse_args()
    for name, path in find_corpora(arguments.directory, arguments.names).items():
        corpus = count_terms(*read_labelled(path))
        if arguments.measure == "parents":
            figures = measure_parents(corpus.counts, corpus.classes, read_parent_classes(path))
        else:
            measure = measure_growth if arguments.measure == "growth" else measure_levels
            figures = measure(corpus.counts, corpus.classes)
        print(format_row(name, figures), flush=True)


if __name__ == "__main__":
    main()
