"""Running submitted tasks on a Dask cluster. Data goes through the store, never through Dask."""

import functools
import os
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from dccc_core.errors import InputError
from flows.engine import progress
from flows.engine.code_fingerprint import compute_code_fingerprint
from flows.engine.context import RunContext, activate_context, get_run_context
from flows.engine.runners import Runner
from flows.prefect_defaults import prefect
from storage.corpus import find_corpus
from storage.database import Database
from storage.location import STORE_VARIABLE, get_public_name, resolve_store_url
from storage.migrate import open_database

DASK_VARIABLE = "DCCC_DASK"
CONNECT_TIMEOUT_SECONDS = 10

_context_lock = threading.Lock()


@dataclass(frozen=True)
class WorkerRunConfig:
    """The values from which a worker builds the run's context. They include no password."""

    store_name: str
    corpus_name: str
    run_id: int
    create_runner: Callable[[], Runner]


class Cluster:
    def __init__(self, scheduler_address: str, create_runner: Callable[[], Runner]) -> None:
        try:
            from prefect_dask.task_runners import DaskTaskRunner
        except ImportError:
            raise InputError(
                f"{DASK_VARIABLE} is set, but prefect-dask is not installed. "
                "Install it with: pip install prefect-dask"
            ) from None
        context = get_run_context()
        self._config = WorkerRunConfig(
            context.corpus.database.name, context.corpus.name, context.run_id, create_runner
        )
        with ExitStack() as stack:
            task_runner = DaskTaskRunner(
                address=scheduler_address, client_kwargs={"timeout": CONNECT_TIMEOUT_SECONDS}
            )
            self._task_runner: Any = stack.enter_context(task_runner)
            try:
                workers = self._task_runner.client.nthreads()
            except OSError, ValueError:
                raise ConnectionError(
                    f"No Dask scheduler answers at {scheduler_address}. "
                    f"Start it, or unset {DASK_VARIABLE}."
                ) from None
            self._stack = stack.pop_all()
        if not workers:
            progress.report_wait(f"Waiting for a Dask worker to join {scheduler_address}")

    def submit(self, task: Any, /, *args: Any, **kwargs: Any) -> Any:
        function, config = task.fn, self._config
        code_digest = compute_code_fingerprint(function.__module__).digest

        @functools.wraps(function)
        def run_on_worker(*args: Any, **kwargs: Any) -> Any:
            return _call_in_run_context(config, code_digest, function, *args, **kwargs)

        remote_task = task.with_options()
        remote_task.fn = run_on_worker
        parameters = prefect.utilities.callables.get_call_parameters(function, args, kwargs)
        flow_context = prefect.context.FlowRunContext.get()
        assert flow_context is not None
        # Prefect sends this context with the task, and its parameters may contain a password.
        with flow_context.model_copy(update={"parameters": {}}):
            return self._task_runner.submit(remote_task, parameters)

    def close(self) -> None:
        self._stack.close()


def _call_in_run_context(
    config: WorkerRunConfig,
    code_digest: str,
    function: Callable[..., Any],
    /,
    *args: Any,
    **kwargs: Any,
) -> Any:
    if compute_code_fingerprint(function.__module__).digest != code_digest:
        raise RuntimeError(
            "A Dask worker has a different version of dccc, Python or a library than this run. "
            "Install the same versions everywhere, and restart the workers"
        )
    with _context_lock:
        context = _get_worker_context(config)
    with activate_context(context):
        return function(*args, **kwargs)


@functools.lru_cache(1)
def _get_worker_context(config: WorkerRunConfig) -> RunContext:
    """Return one context per run, so that a worker's tasks share one copy of the matrix."""
    corpus = find_corpus(_open_worker_database(config.store_name), config.corpus_name)
    return RunContext(corpus, config.run_id, config.create_runner())


@functools.cache
def _open_worker_database(store_name: str) -> Database:
    """Open the store, with the password in the worker's DCCC_STORE if that is the same store."""
    location = os.environ.get(STORE_VARIABLE)
    is_same_store = location and get_public_name(resolve_store_url(location)) == store_name
    return open_database(location if is_same_store else store_name)
