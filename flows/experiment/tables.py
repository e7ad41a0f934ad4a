"""The paper's tables, from the scores of every corpus, method and seed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

from dccc_core.stored_names import artifact
from flows.engine.context import Ref
from flows.engine.step import step
from flows.experiment.trials import Trials

Row = dict[str, Any]  # by column: text, a number, or {"mean": ..., "deviation": ...} over seeds

MEMBERS = ("CDIM-RR", "CDIM-MDI")
COMPARED = (*MEMBERS, "HierLink", "DCCC", "Ensemble")
CONSENSUS = ("Evidence accumulation", "Iterative voting", "K-means consensus", *COMPARED[2:])
GAIN = "DCCC's gain, %"


@dataclass(frozen=True)
class Table:
    title: str
    rows: list[Row]


@artifact("findings")
@dataclass(frozen=True)
class ExperimentResults:
    tables: dict[str, Table]  # by file name; the corpora are in order of K
    scores: list[Row]


# `dccc lineage` starts from the step of this name.
@step("publish")
def build_tables(trials: list[Ref[Trials]]) -> ExperimentResults:
    return build_experiment_results(trial.load() for trial in trials)


def build_experiment_results(trials: Iterable[Trials]) -> ExperimentResults:
    ordered = sorted(trials, key=lambda trial: trial.statistics["K"])
    statistics = {trial.corpus: {"Corpus": trial.corpus, **trial.statistics} for trial in ordered}
    scores = [{"corpus": trial.corpus, **score} for trial in ordered for score in trial.scores]
    tables = {
        "table1": Table("Table 1: the corpora", list(statistics.values())),
        "table2": Table(
            "Table 2: BCubed F",
            list(map(_add_gain, _compare_methods(scores, "bcubed_f", COMPARED))),
        ),
        "table3": Table(
            "Table 3: accuracy of consensus methods",
            _compare_methods(scores, "accuracy", CONSENSUS),
        ),
        "nmi": Table("NMI of the methods in Table 2", _compare_methods(scores, "nmi", COMPARED)),
    }
    return ExperimentResults(tables, scores)


def _compare_methods(scores: list[Row], measure: str, methods: Sequence[str]) -> list[Row]:
    """Return a row per corpus, and a mean row in which each seed is averaged over the corpora."""
    by_seed: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for score in scores:
        by_seed[score["corpus"]][score["method"]].append(score[measure])
    means = {
        method: list(map(fmean, zip(*(row[method] for row in by_seed.values()), strict=True)))
        for method in methods
    }
    return [
        {"Corpus": corpus} | {method: _summarize_seeds(row[method]) for method in methods}
        for corpus, row in (*by_seed.items(), ("Mean", means))
    ]


def _summarize_seeds(values: list[float]) -> dict[str, float | None]:
    return {"mean": fmean(values), "deviation": stdev(values) if len(values) > 1 else None}


def _add_gain(row: Row) -> Row:
    members = fmean(row[member]["mean"] for member in MEMBERS)
    *paper, ensemble = row.items()
    return dict([*paper, (GAIN, 100 * (row["DCCC"]["mean"] / members - 1)), ensemble])
