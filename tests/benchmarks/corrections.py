"""Compares the accuracy gained by reviewing the review list's documents with random ones.

python -m tests.benchmarks.corrections CORPUS... [--count 200]

Each corpus is fitted with its number of classes, and topics are matched one-to-one to classes. A
review moves a document to its class's topic, or confirms it there.
"""

import argparse
from pathlib import Path
from statistics import fmean

import numpy as np
from scipy.optimize import linear_sum_assignment

from dccc_core.collection import deduplicate_rows
from dccc_core.edits.documents import Documents
from dccc_core.edits.records import Edit, Edits, Group
from dccc_core.edits.replay import PublishedTopics, StartingPoint, apply_edits
from dccc_core.edits.review import choose_review_documents
from dccc_core.in_memory_fit import fit_in_memory
from flows.experiment.corpora import count_terms, read_labelled

RANDOM_DRAWS = 5


def measure_gains(path, count):
    """Return the accuracy, and by strategy the total gain and the gain on unreviewed documents."""
    labelled = count_terms(*read_labelled(path))
    classes, collection = labelled.classes, deduplicate_rows(labelled.counts)
    fit = fit_in_memory(collection, labelled.n_classes, "ensemble", 0)
    documents, clusters = Documents(collection, np.arange(len(classes))), fit.predictions.cluster
    topic_ids = list(range(len(fit.model.bias)))
    overlap = np.zeros((labelled.n_classes, len(topic_ids)))
    np.add.at(overlap, (classes[clusters >= 0], clusters[clusters >= 0]), 1)
    topic_by_class, class_by_topic = overlap.argmax(axis=1), np.full(len(topic_ids) + 1, -1)
    matched_classes, matched_topics = linear_sum_assignment(-overlap)
    topic_by_class[matched_classes], class_by_topic[matched_topics] = (
        matched_topics,
        matched_classes,
    )
    was_correct = class_by_topic[clusters] == classes

    def simulate_review(indices):
        targets = topic_by_class[classes[indices]]
        groups = [Group(topic, indices[targets == topic]) for topic in np.unique(targets).tolist()]
        predictions, _, outcome = apply_edits(
            documents,
            StartingPoint(fit.model, fit.predictions, topic_ids, 0),
            Edits([Edit("move", groups)]),
            PublishedTopics(topic_ids, clusters.astype(np.int64), {}, len(topic_ids)),
            "ensemble",
        )
        topics = np.array([*outcome.topic_ids, -1])[predictions.cluster]
        gains = 100 * ((class_by_topic[topics] == classes).astype(int) - was_correct) / len(classes)
        return gains.sum(), gains.sum() - gains[indices].sum()

    candidates, rng = documents.select_distinct(clusters >= 0), np.random.default_rng(0)
    draws = [rng.choice(candidates, count, replace=False) for _ in range(RANDOM_DRAWS)]
    by_confidence = candidates[np.argsort(fit.predictions.confidence[candidates], kind="stable")]
    return was_correct.mean(), [
        simulate_review(choose_review_documents(documents, fit.predictions, count)),
        simulate_review(by_confidence[:count]),
        tuple(np.mean(list(map(simulate_review, draws)), axis=0)),
    ]


def format_row(name, accuracy, gains):
    cells = (f"{total:+.1f} ({others:+.1f})" for total, others in gains)
    return f"| {name} | {100 * accuracy:.1f} | {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--count", type=int, default=200)
    arguments, results = parser.parse_args(), []
    print("| corpus | accuracy, % | review list | least confident | random |\n" + "|---" * 5 + "|")
    for path in arguments.corpora:
        results.append(measure_gains(path, arguments.count))
        print(format_row(path.name.partition(".")[0], *results[-1]), flush=True)
    accuracies, gains = zip(*results, strict=True)
    print(format_row("mean", fmean(accuracies), np.mean(gains, axis=0)))


if __name__ == "__main__":
    main()
