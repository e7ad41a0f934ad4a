"""The experiment as a Prefect flow."""

import base64
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from flows.orchestration.flow_decorator import flow
from flows.orchestration.redaction import should_send_content
from flows.orchestration.runner import PrefectRunner
from flows.orchestration.ui_artifacts import KEY_PREFIX, format_heading, rename_flow_run
from flows.prefect_defaults import prefect
from storage.artifacts import blobs
from storage.corpus import DEFAULT_CORPUS, open_corpus


@flow("run-experiment")
def run_experiment(
    folder: Path,
    seeds: Annotated[int, Field(ge=1, le=1000)] = 10,
    output: Path | None = None,
    store: str | None = None,
    corpus: str = DEFAULT_CORPUS,
) -> dict[str, Any]:
    """Make the paper's tables and figure from a directory of labelled corpora.

    Args:
        folder: The directory with one labelled file per corpus. Absolute in a deployment.
        seeds: The number of seeds per method.
        output: The directory for the tables and the figure. If empty, they are artifacts only.
        store: The store's path, or its URL without a password. DCCC_STORE if empty.
        corpus: The name in the store under which the run is recorded.
    """
    # Lazy imports: every served run imports this module, and most do not need SciPy.
    from flows.experiment.rendering import FIGURE_TITLE, render_figure, render_markdown
    from flows.experiment.run import Experiment, execute_experiment
    from flows.experiment.tables import ExperimentResults

    result = execute_experiment(Experiment(folder, seeds, output, store, corpus), PrefectRunner())
    with open_corpus(store, corpus) as opened:
        results = blobs.load_artifact(opened, result["findings"], ExperimentResults)
    rename_flow_run(f"{corpus}, run {result['run']}: experiment")
    if not should_send_content():  # the tables name the corpus files
        return result
    description = f"{format_heading(corpus)}{result['run']}, seeds: {seeds}"
    for name, table in results.tables.items():
        prefect.artifacts.create_markdown_artifact(
            render_markdown(table), KEY_PREFIX + name, description
        )
    image = f"data:image/png;base64,{base64.b64encode(render_figure(results)).decode()}"
    prefect.artifacts.create_image_artifact(
        image, f"{KEY_PREFIX}figure4", f"{FIGURE_TITLE}. {description}"
    )
    return result
