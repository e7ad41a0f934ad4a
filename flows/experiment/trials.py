"""Runs the compared methods on one labelled corpus, once per seed."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dccc_core.clustering import baselines
from dccc_core.clustering.outliers import remove_outliers
from dccc_core.collection import deduplicate_rows
from dccc_core.errors import InputError
from dccc_core.in_memory_fit import fit_in_memory
from dccc_core.metrics import bcubed, score_all
from dccc_core.results import UNASSIGNED, DeduplicatedCounts, Labels, Method, Partition
from dccc_core.stored_names import artifact
from flows.engine.context import Ref
from flows.engine.step import step
from flows.experiment.corpora import LabelledCounts, add_error_context

# The paper's consensus compares every pair of clusters, and its baselines every pair of overlaps.
MAX_CLASSES = 200


@artifact("trials")
@dataclass(frozen=True)
class Trials:
    corpus: str
    statistics: dict[str, Any] = field(metadata={"stored_as": "facts"})  # its row of Table 1
    scores: list[dict[str, Any]]  # one entry per method and seed


@step("{method}-{tag}", version=2)
def run_trials(
    tag: str, name: str, corpus: Ref[LabelledCounts], method: Method, seeds: int
) -> Trials:
    labelled = corpus.load()
    with add_error_context(f"The corpus {name}"):
        return Trials(name, _compute_statistics(labelled), _score_methods(labelled, method, seeds))


def _score_methods(labelled: LabelledCounts, method: Method, seeds: int) -> list[dict[str, Any]]:
    if labelled.n_classes > MAX_CLASSES:
        raise InputError(
            f"It has {labelled.n_classes:,} classes, and the limit is {MAX_CLASSES}. "
            "Check that its labels are classes, not ids."
        )
    counts = remove_outliers(deduplicate_rows(labelled.counts), method)
    return [
        {"method": column, "seed": seed, "clusters": len(np.unique(labels[labels >= 0]))}
        | score_all(labelled.classes, labels)
        for seed in range(seeds)
        for column, labels in _run_methods(counts, labelled.n_classes, method, seed).items()
    ]


def _run_methods(
    counts: DeduplicatedCounts, k: int, method: Method, seed: int
) -> dict[str, Labels]:
    """Return each compared method's label per document. Of the classes, only `k` is used."""
    fit = fit_in_memory(counts, k, method, seed)
    labels, partitions = fit.predictions.cluster, fit.partitions
    if method == "ensemble":
        return {"Ensemble": labels}
    others = _run_baselines(partitions, k, seed)
    # Index -1, of a document without terms, selects the appended UNASSIGNED.
    expanded = {
        name: np.append(rows, UNASSIGNED)[counts.row_indices] for name, rows in others.items()
    }
    return expanded | {"DCCC": labels}


def _run_baselines(partitions: list[Partition], k: int, seed: int) -> dict[str, Labels]:
    return {partition.name.upper(): partition.labels for partition in partitions} | {
        "HierLink": baselines.run_hierlink(partitions, k),
        "Evidence accumulation": baselines.run_evidence_accumulation(partitions, k),
        "Iterative voting": baselines.run_iterative_voting(partitions, k, seed),
        "K-means consensus": baselines.run_kmeans_consensus(partitions, k, seed),
    }


def _compute_statistics(labelled: LabelledCounts) -> dict[str, Any]:
    documents, terms = labelled.counts.shape
    return {
        "Documents": documents,
        "Terms": terms,
        "K": labelled.n_classes,
        "Records left out": labelled.skipped_count,
        "F of one cluster": bcubed(labelled.classes, np.zeros(documents))[2],
    }
