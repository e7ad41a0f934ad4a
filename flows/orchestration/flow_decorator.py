"""The `flow` decorator: server selection, redaction, run names and final states."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast, override

from dccc_core.errors import InputError
from flows.destinations.records import LoadError
from flows.engine.runners import THREAD_COUNT
from flows.orchestration.connection import ensure_server
from flows.orchestration.flow_runs import merge_overdue_runs
from flows.orchestration.local_parameters import read_local_parameters
from flows.orchestration.ownership import OWNER_LABEL, compute_owner_key
from flows.orchestration.redaction import (
    WITHHELD,
    WITHHELD_HINT,
    build_failed_state,
    check_content_setting,
    format_error,
    redact_parameters,
    remove_passwords,
    should_send_content,
)
from flows.orchestration.ui_artifacts import list_warnings, prepend_log_lines, rename_flow_run
from flows.prefect_defaults import prefect
from storage.corpus import DEFAULT_CORPUS
from storage.location import STORE_VARIABLE, get_public_name, resolve_store_url


class _Flow[**P, T](prefect.Flow[P, T]):
    @override
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        check_content_setting()
        if not hasattr(prefect.Flow, "serialize_parameters"):
            raise _build_redaction_error()
        with ensure_server():
            return super().__call__(*args, **kwargs)

    @override
    def with_options(self, **options: Any) -> Any:
        """Return a copy of this class; Prefect's would be a plain Flow, without redaction."""
        copied_flow = super().with_options(**options)
        copied_flow.__class__ = type(self)
        return copied_flow

    @override
    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Redact `parameters`, which the server stores in plain text."""
        return redact_parameters(super().serialize_parameters(parameters))

    @override
    def validate_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        try:
            return super().validate_parameters(parameters)
        except prefect.exceptions.ParameterTypeError:
            if should_send_content():
                raise
        # Pydantic's message quotes the values, and would become the state's message.
        raise prefect.exceptions.ParameterTypeError(
            f"A parameter is invalid {WITHHELD}. {WITHHELD_HINT}"
        )


def flow[**P, T](name: str) -> Callable[[Callable[P, T]], prefect.Flow[P, T]]:
    """Declare a Prefect flow. Its function has the parameters `store` and `corpus`."""

    def declare_flow(function: Callable[P, T]) -> prefect.Flow[P, T]:
        @functools.wraps(function)
        def run_function(*args: P.args, **kwargs: P.kwargs) -> T:
            context = prefect.context.FlowRunContext.get()
            if context is None or context.flow is None or context.flow.fn is not run_function:
                return function(*args, **kwargs)  # called as `flow.fn`
            parameters = prefect.utilities.callables.get_call_parameters(function, args, kwargs)
            return cast(T, _execute_flow_run(context, function, parameters))

        task_runner: Any = prefect.task_runners.ThreadPoolTaskRunner(max_workers=THREAD_COUNT)
        return _Flow(run_function, name=name, task_runner=task_runner, persist_result=False)

    return declare_flow


def _execute_flow_run(context: Any, function: Callable[..., Any], parameters: Any) -> Any:
    """Call `function`, and return its result or a final state with a message for the UI."""
    flow_run = context.flow_run
    run_name = f"{parameters.get('corpus', DEFAULT_CORPUS)}, {context.flow.name}"
    try:
        rename_flow_run(run_name)
        _redact_run_parameters(context.client, flow_run)
        _label_owner(context.client, flow_run, parameters)
        if flow_run.deployment_id:
            check_content_setting()
            _check_worker_store(flow_run)
            merge_overdue_runs(flow_run)
            if local_parameters := read_local_parameters(flow_run.labels):
                parameters = context.flow.validate_parameters(parameters | local_parameters)
        result = function(**parameters)
    except Exception as error:
        state = build_failed_state(error)
        prefect.get_run_logger().error(
            "%s", format_error(error), exc_info=not isinstance(error, InputError | LoadError)
        )
        if not should_send_content():
            prepend_log_lines([state.message])
            _log_locally(flow_run, [format_error(error)])
        rename_flow_run(f"{run_name}: failed")
        return state
    if isinstance(result, dict) and result.get("warnings"):
        if not should_send_content():
            _log_locally(flow_run, result["warnings"])
        return prefect.states.Completed(message=" ".join(list_warnings(result)), data=result)
    return result


def _log_locally(flow_run: Any, messages: list[str]) -> None:
    """Show withheld `messages` in the output of `dccc serve` or the worker, which has no caller."""
    if flow_run.deployment_id:
        for message in messages:
            prefect.get_run_logger().critical("%r", message)


def _redact_run_parameters(client: Any, flow_run: Any) -> None:
    """Overwrite stored parameters that were not redacted before they reached the server."""
    # A deployment's parameters come from a form or the API, before any code of dccc runs.
    redact = remove_passwords if flow_run.deployment_id else redact_parameters
    if (public_parameters := redact(flow_run.parameters)) != flow_run.parameters:
        flow_run.parameters = public_parameters  # Prefect sends this object to Dask workers
        client.update_flow_run(flow_run.id, parameters=public_parameters)
        if not flow_run.deployment_id:
            raise _build_redaction_error()


def _build_redaction_error() -> RuntimeError:
    return RuntimeError(
        f"Prefect {prefect.__version__} does not call Flow.serialize_parameters, so its server "
        "receives passwords and paths in flow parameters. Install the Prefect version in "
        "requirements.txt, or use --direct"
    )


def _label_owner(client: Any, flow_run: Any, parameters: dict[str, Any]) -> None:
    store_name = get_public_name(resolve_store_url(parameters.get("store")))
    owner_key = compute_owner_key(store_name, parameters.get("corpus", DEFAULT_CORPUS))
    client.update_flow_run_labels(flow_run.id, {OWNER_LABEL: owner_key})


def _check_worker_store(flow_run: Any) -> None:
    """Reject a relative store path: a worker deletes its run's working directory afterwards."""
    store = flow_run.parameters.get("store") or os.environ.get(STORE_VARIABLE, "")
    is_absolute = "://" in store or Path(store).expanduser().is_absolute()
    if flow_run.work_pool_name and not is_absolute:
        raise InputError(
            f"A worker needs the store's absolute path or its URL; got {store!r}. "
            f"Set {STORE_VARIABLE} in the worker's environment."
        )
