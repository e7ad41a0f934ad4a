"""Garbage collection as a Prefect flow."""

from dataclasses import asdict
from typing import Annotated, Any

from pydantic import Field

from flows.orchestration.flow_decorator import flow
from flows.orchestration.ui_artifacts import rename_flow_run
from flows.prefect_defaults import prefect
from flows.upkeep import HISTORY, KEEP
from flows.upkeep.gc import run_gc
from storage.corpus import DEFAULT_CORPUS


@flow("collect-garbage")
def collect_garbage(
    store: str | None = None,
    corpus: str = DEFAULT_CORPUS,
    keep: Annotated[int, Field(ge=1)] = KEEP,
    history: Annotated[int, Field(ge=0)] = HISTORY,
) -> dict[str, Any]:
    """Delete the results of old and crashed runs, and vacuum the store.

    Args:
        store: The store's path, or its URL without a password. DCCC_STORE if empty.
        corpus: The corpus's name in the store.
        keep: The number of recent published runs to keep in full. A rollback needs 2.
        history: The number of recent published runs whose lineage is kept.
    """
    report = run_gc(store, corpus, keep, history, dry_run=False)
    for line in report.format_summary():
        prefect.get_run_logger().info(line)
    rename_flow_run(f"{corpus}, artifacts freed: {report.artifacts:,}")
    return asdict(report)
