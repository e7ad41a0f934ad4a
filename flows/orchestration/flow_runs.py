"""Querying and maintaining Prefect flow runs: merging, crash marking and retention."""

from collections.abc import Callable, Collection
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any
from uuid import UUID

from flows.orchestration.local_parameters import PARAMETERS_LABEL
from flows.orchestration.ui_artifacts import TOPICS_KEY
from flows.prefect_defaults import prefect

if TYPE_CHECKING:
    from prefect.client.orchestration import SyncPrefectClient
    from prefect.client.schemas.objects import FlowRun

PAGE_SIZE = 200
MERGED_STATE_NAME = "Merged"
ACTIVE_STATES = ("PENDING", "RUNNING", "CANCELLING")
FINAL_STATES = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")


def read_all_pages(read_page: Callable[..., list[Any]], **arguments: Any) -> list[Any]:
    """Call the client method `read_page` with increasing offsets, and join its results."""
    items: list[Any] = []
    while True:
        page = read_page(**arguments, limit=PAGE_SIZE, offset=len(items))
        items += page
        if len(page) < PAGE_SIZE:
            return items


def find_flow_runs(client: SyncPrefectClient, states: Collection[str], **fields: Any) -> list[Any]:
    """Return the flow runs in `states` that match `fields` of Prefect's FlowRunFilter."""
    return read_all_pages(client.read_flow_runs, flow_run_filter=_build_filter(states, **fields))


def merge_overdue_runs(run: FlowRun) -> None:
    """Cancel overdue scheduled runs that have the same deployment and parameters as `run`."""
    state: Any = prefect.states.Cancelled(
        name=MERGED_STATE_NAME, message=f"Merged into flow run {run.id}."
    )
    with prefect.get_client(sync_client=True) as client:
        for other in find_flow_runs(
            client,
            ["SCHEDULED"],
            deployment_id={"any_": [run.deployment_id]},
            expected_start_time={"before_": datetime.now(UTC)},
        ):
            same_key = other.labels.get(PARAMETERS_LABEL) == run.labels.get(PARAMETERS_LABEL)
            if same_key and other.parameters == run.parameters:
                client.set_flow_run_state(other.id, state.fresh_copy())


def mark_crashed(client: SyncPrefectClient, **fields: Collection[UUID | str]) -> None:
    """Mark the matching active runs as Crashed, which frees their concurrency slots."""
    filters = {field: {"any_": list(values)} for field, values in fields.items()}
    for run in find_flow_runs(client, ACTIVE_STATES, **filters):
        state: Any = prefect.states.Crashed(
            message="The flow run's process exited without reporting a final state."
        )
        client.set_flow_run_state(run.id, state, force=True)


def delete_expired_runs(
    client: SyncPrefectClient, deployment_id: UUID, cutoff: datetime, limit: int
) -> int:
    """Delete up to `limit` finished runs from before `cutoff`, with their logs and artifacts.

    The run with the deployment's latest topics table stays. Prefect's own retention setting is not
    used: it would also delete the runs of the user's other flows. Returns the number deleted.
    """
    from prefect.client.schemas.filters import ArtifactFilter, FlowRunFilter
    from prefect.client.schemas.sorting import ArtifactSort

    in_deployment = {"deployment_id": {"any_": [deployment_id]}}
    latest_topics = client.read_artifacts(
        artifact_filter=ArtifactFilter.model_validate({"key": {"any_": [TOPICS_KEY]}}),
        flow_run_filter=FlowRunFilter.model_validate(in_deployment),
        sort=ArtifactSort.CREATED_DESC,
        limit=1,
    )
    expired = _build_filter(
        FINAL_STATES,
        expected_start_time={"before_": cutoff},
        id={"not_any_": [artifact.flow_run_id for artifact in latest_topics] or None},
        **in_deployment,
    )
    runs = client.read_flow_runs(flow_run_filter=expired, limit=limit)
    for run in runs:
        in_run = ArtifactFilter.model_validate({"flow_run_id": {"any_": [run.id]}})
        for artifact in client.read_artifacts(artifact_filter=in_run):
            client.delete_artifact(artifact.id)
        client.delete_flow_run(run.id)
    return len(runs)


def _build_filter(states: Collection[str], **fields: Any) -> Any:
    from prefect.client.schemas.filters import FlowRunFilter

    return FlowRunFilter.model_validate({"state": {"type": {"any_": list(states)}}, **fields})
