"""Running steps as the tasks of a Prefect flow run."""

import functools
import os
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, cast

from flows.engine.runners import Pending
from flows.orchestration.dask_cluster import DASK_VARIABLE, Cluster
from flows.orchestration.redaction import build_failed_state, should_send_content
from flows.prefect_defaults import prefect
from storage.database import is_transient

RETRY_DELAYS_SECONDS = [1.0, 5.0, 20.0]

_is_cached: ContextVar[bool] = ContextVar("is_cached")


class PrefectRunner:
    """The runner of a flow run. Submitted tasks go to the Dask scheduler in DCCC_DASK, if set."""

    def __init__(self) -> None:
        self.flow_run_id: str | None = prefect.runtime.flow_run.id
        self._scheduler_address = os.environ.get(DASK_VARIABLE, "")
        self.remote = bool(self._scheduler_address)
        self._cluster: Cluster | None = None
        self._futures: list[prefect.futures.PrefectFuture[Any]] = []

    def call[T](self, name: str, work: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        return cast(T, self._get_task(name, work)(*args, **kwargs, return_state=True).result())

    def submit[T](
        self, name: str, work: Callable[..., T], /, *args: Any, **kwargs: Any
    ) -> Pending[T]:
        task = self._get_task(name, work)
        if self.remote:
            # Connect lazily, so that a no-op update needs no cluster.
            self._cluster = self._cluster or Cluster(self._scheduler_address, PrefectRunner)
            self._futures.append(self._cluster.submit(task, *args, **kwargs))
        else:
            self._futures.append(task.submit(*args, **kwargs))
        return self._futures[-1]

    def log(self, message: str, *, reused: bool = False) -> None:
        _is_cached.set(reused)
        prefect.get_run_logger().info(message)

    def close(self) -> None:
        for future in self._futures:
            future.wait()
        if self._cluster:
            self._cluster.close()

    def _get_task(self, name: str, function: Callable[..., Any]) -> Any:
        # The step names of an experiment contain the names of its files.
        if not should_send_content() and prefect.runtime.flow_run.flow_name == "run-experiment":
            name = function.__name__
        return _build_task(name, function)


@functools.cache
def _build_task(name: str, function: Callable[..., Any]) -> Any:
    @functools.wraps(function)
    def run_task(*args: Any, **kwargs: Any) -> Any:
        return _run_to_final_state(function, *args, **kwargs)

    # The store is the cache. Prefect's cache would hash the inputs and copy the results.
    return prefect.Task(
        run_task,
        name=name,
        task_run_name=name,
        cache_policy=prefect.cache_policies.NO_CACHE,
        persist_result=False,
        retries=len(RETRY_DELAYS_SECONDS),
        retry_delay_seconds=RETRY_DELAYS_SECONDS,
        retry_condition_fn=_should_retry,
    )


def _run_to_final_state(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    _is_cached.set(False)
    try:
        result = function(*args, **kwargs)
    except Exception as error:
        if should_send_content():
            raise
        # Prefect would copy the message of a raised exception into the task's state.
        return build_failed_state(error)
    return prefect.states.Completed(name="Cached" if _is_cached.get() else "Completed", data=result)


def _should_retry(task: Any, task_run: Any, state: Any) -> bool:
    # Prefect wraps a returned Failed state in a second one.
    error = state.data.data if isinstance(state.data, prefect.State) else state.data
    return isinstance(error, BaseException) and is_transient(error)
