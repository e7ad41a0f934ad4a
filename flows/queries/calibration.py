"""The confidence threshold at which a run's assignments reach a precision."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from dccc_core.categories.records import Steering, get_category_key
from dccc_core.categories.threshold import find_threshold
from dccc_core.edits.records import Edits
from dccc_core.errors import InputError
from dccc_core.results import Predictions
from flows.queries.topics import list_topics_by_cluster
from storage.corpus import Corpus
from storage.documents.snapshots import Labels
from storage.results.categories import list_category_clusters
from storage.results.outputs import has_output, load_output
from storage.runs import Run, get_run

Basis = Literal["cross-validation", "labels"]
Sample = tuple[NDArray[np.float32], NDArray[np.bool_]]  # confidence, and whether it is correct

# With fewer unlabeled documents than this, the sample gives the coverage.
MIN_COVERAGE_DOCUMENTS = 200


@dataclass(frozen=True)
class Threshold:
    run: int
    precision: float  # as requested
    threshold: float | None  # None if the sample shows no threshold that reaches `precision`
    coverage: float  # the share of documents without a user's decision that reach the threshold
    estimated_precision: float | None
    documents: int  # the size of the sample, none of which trained the model that scored it
    basis: Basis
    notes: list[str]


def calibrate_threshold(corpus: Corpus, run: Run, precision: float) -> Threshold:
    """Estimate from the larger sample: the reference labels, or the held-out train labels."""
    if not 0 < precision < 1:
        raise InputError(f"precision must be above 0 and below 1, such as 0.9; got {precision}.")
    predictions = load_output(corpus, run, Predictions)
    steering = load_output(corpus, run, Steering) if has_output(run, Steering) else None
    names = steering.names if steering else []
    # Edits may have renumbered or merged the categories' clusters.
    with corpus.database.read() as connection:
        fit = get_run(connection, corpus, run.fit_run_id)
    clusters = list_category_clusters(corpus, fit, names)
    name_by_cluster = {
        c: name for c, name in zip(clusters, names, strict=True) if clusters.count(c) == 1
    }
    samples: dict[Basis, Sample] = {
        "labels": _score_against_labels(
            predictions, load_output(corpus, run, Labels), name_by_cluster
        )
    }
    if steering:
        samples["cross-validation"] = steering.held_out_confidence, steering.held_out_correct
    basis = max(samples, key=lambda name: len(samples[name][0]))
    confidence, is_correct = _round_confidence(samples[basis][0]), samples[basis][1]
    if not len(confidence):
        raise InputError(
            f"Run {run.id} has no documents of a known class to measure precision on. Run with "
            "--train-label and at least two documents of a category, or with --label."
        )

    notes = []
    if basis == "cross-validation" and len(list_topics_by_cluster(corpus, run)) > len(
        set(clusters)
    ):
        notes.append(
            "Some topics are not categories. Their documents have no train labels, so the "
            "estimate misses those that are routed to a category by mistake."
        )
    if basis == "cross-validation" and has_output(run, Edits):
        notes.append("The estimate is from before the edits, which change the confidence.")
    threshold = find_threshold(confidence, is_correct, precision)
    if threshold is None:
        return Threshold(run.id, precision, None, 0.0, None, len(confidence), basis, notes)
    others = _round_confidence(predictions.confidence[~predictions.by_user])
    population = others if len(others) >= MIN_COVERAGE_DOCUMENTS else confidence
    coverage = round(float((population >= threshold).mean()), 4)
    estimate = round(float(is_correct[confidence >= threshold].mean()), 4)
    return Threshold(
        run.id, precision, threshold, coverage, estimate, len(confidence), basis, notes
    )


def _round_confidence(confidence: NDArray[np.float32]) -> NDArray[np.float64]:
    """Round as exports do, so that the threshold selects the same documents there."""
    return confidence.astype(np.float64).round(4)


def _score_against_labels(
    predictions: Predictions, labels: Labels, names: dict[int, str]
) -> Sample:
    """A category stands for the class of its name, and any other topic for its largest class."""
    rows = np.flatnonzero((labels.codes >= 0) & ~predictions.by_user)
    clusters, classes = predictions.cluster[rows], labels.codes[rows]
    if not len(rows):
        return predictions.confidence[rows], np.empty(0, bool)
    # Spellings of one name are one class.
    keys = list(map(get_category_key, labels.names))
    class_by_key = {key: code for code, key in enumerate(keys)}
    classes = np.array([class_by_key[key] for key in keys], np.int32)[classes]
    expected = np.full(len(rows), -1)
    for cluster in np.unique(clusters[clusters >= 0]).tolist():
        members = clusters == cluster
        largest = np.bincount(classes[members]).argmax()
        expected[members] = class_by_key.get(get_category_key(names.get(cluster, "")), largest)
    return predictions.confidence[rows], classes == expected
