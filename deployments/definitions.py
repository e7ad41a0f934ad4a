"""Specifications of a corpus's deployments. A test checks that prefect.yaml agrees with them."""

import glob
from dataclasses import dataclass, field
from typing import Any

ARRIVAL_EVENT = "dccc.documents.arrived"
CONCURRENCY_LIMIT = 1
# A trigger fires on the first event of its window and drops the others. The run is therefore
# scheduled for the end of the window, when the documents of all those events are readable.
DEBOUNCE_SECONDS = 3


@dataclass(frozen=True)
class DeploymentSpec:
    flow_function: str
    description: str
    parameters: dict[str, Any] = field(default_factory=dict)
    reads_sources: bool = False
    has_trigger: bool = False


DEPLOYMENT_SPECS = {
    "update": DeploymentSpec(
        "cluster_documents",
        "Reads new documents and updates the topics incrementally.",
        reads_sources=True,
        has_trigger=True,
    ),
    "refit": DeploymentSpec(
        "cluster_documents", "Refits the topics.", {"refit": True}, reads_sources=True
    ),
    "experiment": DeploymentSpec("run_experiment", "Computes the paper's tables and figure."),
    "gc": DeploymentSpec("collect_garbage", "Frees the space that old runs use."),
}


def build_arrival_resource(corpus_name: str) -> dict[str, str]:
    """Return the resource of the event that announces new documents for `corpus_name`."""
    return {"prefect.resource.id": f"dccc.corpus.{corpus_name}"}


def build_arrival_trigger(corpus_name: str) -> dict[str, Any]:
    """Return the fields of the Prefect event trigger that starts an update of `corpus_name`."""
    return {
        "expect": [ARRIVAL_EVENT],
        # Prefect matches resources with fnmatch, so `[`, `?` and `*` need escaping.
        "match": build_arrival_resource(glob.escape(corpus_name)),
        "within": DEBOUNCE_SECONDS,
        "schedule_after": DEBOUNCE_SECONDS,
    }
