"""dccc experiment"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from flows.cli.options import add_store_options, direct_option, json_option
from flows.cli.output import print_json, print_stderr, print_stdout, print_table, show_progress

if TYPE_CHECKING:
    from flows.experiment.run import Experiment


@click.command(short_help="Reproduce the paper's tables and figure from labelled corpora.")
@click.argument("directory", type=click.Path(path_type=Path))
@click.option(
    "--seeds", type=click.IntRange(1, 1000), default=10, show_default=True, help="Runs per method."
)
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="experiment",
    show_default=True,
    help="The output directory for the tables and the figure.",
)
@direct_option
@add_store_options
@json_option
def command(
    directory: Path,
    seeds: int,
    output: Path,
    direct: bool,
    store: str | None,
    name: str,
    as_json: bool,
) -> None:
    """Compare the paper's methods and the ensemble on every corpus in DIRECTORY.

    A corpus is one table with text and label columns, or one matrix with a .rclass file beside
    it. The store keeps the results, so a second run computes only what has changed.
    """
    from flows.engine.runners import DirectRunner
    from flows.experiment.run import Experiment, execute_experiment

    experiment = Experiment(directory.absolute(), seeds, output.absolute(), store, name)
    with show_progress():
        result = (
            execute_experiment(experiment, DirectRunner()) if direct else _run_as_flow(experiment)
        )
    if as_json:
        print_json(result)
    else:
        _print_tables(result)
        print_stdout(f"Run {result['run']} wrote these tables and Figure 4 to {output}.")
    if result["passed_over"]:
        print_stderr(f"Ignored files that are not corpora: {', '.join(result['passed_over'])}")


def _run_as_flow(experiment: Experiment) -> dict[str, Any]:
    from flows.cli.prefect_session import open_prefect_session

    experiment.find_corpora()
    with open_prefect_session(experiment.store) as store:
        from flows.experiment.flow import run_experiment

        return run_experiment(
            experiment.directory, experiment.seeds, experiment.output, store, experiment.corpus
        )


def _print_tables(result: dict[str, Any]) -> None:
    from flows.experiment.rendering import format_table
    from flows.experiment.tables import Table

    for table in result["tables"].values():
        header, rows = format_table(Table(**table))
        print_stdout(table["title"])
        print_table(header, rows, right=header[1:])
        print_stdout()
