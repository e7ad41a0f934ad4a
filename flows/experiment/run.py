"""Executes an experiment, for both the Prefect flow and `dccc experiment --direct`."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, get_args

from dccc_core.errors import InputError
from dccc_core.results import Method
from flows.engine.context import Ref
from flows.engine.runners import Runner
from flows.engine.step import to_outputs, wait_for_results
from flows.experiment.corpora import compute_fingerprint, find_corpora, list_ignored_files
from flows.experiment.reading import read_corpus
from flows.experiment.rendering import render_files
from flows.experiment.tables import ExperimentResults, build_tables
from flows.experiment.trials import run_trials
from flows.rendering.atomic_file import write_atomically
from flows.runs.lifecycle import lock_corpus, start_run
from storage.corpus import Corpus
from storage.lineage.executions import summarize_steps
from storage.runs import finish_run


@dataclass(frozen=True)
class Experiment:
    directory: Path
    seeds: int
    output: Path | None
    store: str | None
    corpus: str

    def find_corpora(self) -> dict[str, Path]:
        """Validate the directories and find the corpora, before a store or server is created."""
        if self.output and self.output.resolve() == self.directory.resolve():
            raise InputError(
                f"Tables written to {self.output} would be taken for corpora next time. "
                "Name another directory with -o."
            )
        return find_corpora(self.directory)


def execute_experiment(experiment: Experiment, runner: Runner) -> dict[str, Any]:
    """Run the experiment, write its files, and return what `dccc experiment --json` prints."""
    corpora = experiment.find_corpora()
    with lock_corpus(experiment.store, experiment.corpus, create=True) as corpus:
        with start_run(corpus, runner) as context:
            results_ref = _compare_methods(corpora, experiment.seeds)
            results = results_ref.load()
            reason = (
                f"corpora: {len(corpora)}, seeds: {experiment.seeds}, in {experiment.directory}"
            )
            with corpus.database.write() as connection:
                # It saves no sources or settings and does not move the head.
                outputs = to_outputs(results_ref)
                finish_run(connection, context.run_id, "experiment", reason=reason, outputs=outputs)
                steps = summarize_steps(connection, context.run_id)
        files = _write_files(results, experiment.output, corpus) if experiment.output else []
    return {
        "run": context.run_id,
        "corpus": corpus.name,
        "mode": "experiment",
        "seeds": experiment.seeds,
        "findings": results_ref.digest,
        "tables": asdict(results)["tables"],
        "files": files,
        "passed_over": list_ignored_files(experiment.directory),
        "steps": list(map(asdict, steps)),
    }


def _compare_methods(corpora: dict[str, Path], seeds: int) -> Ref[ExperimentResults]:
    # Every corpus is read first, so that a bad file fails before the trials start.
    counts = {
        name: read_corpus(_make_tag(name), str(path), compute_fingerprint(path))
        for name, path in corpora.items()
    }
    trials = wait_for_results(
        run_trials.submit(_make_tag(name), name, corpus, method, seeds)
        for name, corpus in counts.items()
        for method in get_args(Method)
    )
    return build_tables(trials)


def _make_tag(name: str) -> str:
    """Reduce a corpus name to characters that Prefect and Mermaid accept in a step name."""
    return re.sub(r"\W+", "-", name)[:40]


def _write_files(results: ExperimentResults, output_directory: Path, corpus: Corpus) -> list[str]:
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{output_directory} cannot be created: {error.strerror}. "
            "The results are cached in the store, so rerunning with another -o is fast."
        ) from None
    files = render_files(results)
    for name, content in files.items():
        with write_atomically(output_directory / name, corpus) as file:
            file.write(content)
    return [str(output_directory / name) for name in files]
