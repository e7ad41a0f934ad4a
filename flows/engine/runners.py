"""The interface of a task runner, and the runner that needs no Prefect."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, Protocol

THREAD_COUNT = max(2, min(os.process_cpu_count() or 2, 8))


class Pending[T](Protocol):
    def result(self) -> T: ...


class Runner(Protocol):
    """Executes tasks, under Prefect or on a thread pool."""

    @property
    def flow_run_id(self) -> str | None: ...

    @property
    def remote(self) -> bool:
        """Whether submitted tasks run on a cluster."""

    def call[T](self, name: str, work: Callable[..., T], /, *args: Any, **kwargs: Any) -> T: ...

    def submit[T](
        self, name: str, work: Callable[..., T], /, *args: Any, **kwargs: Any
    ) -> Pending[T]: ...

    def log(self, message: str, *, reused: bool = False) -> None: ...

    def close(self) -> None:
        """Block until no task is running."""


class DirectRunner:
    """Executes tasks on a thread pool in this process."""

    flow_run_id = None
    remote = False

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(THREAD_COUNT)

    def call[T](self, name: str, work: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        return work(*args, **kwargs)

    def submit[T](
        self, name: str, work: Callable[..., T], /, *args: Any, **kwargs: Any
    ) -> Pending[T]:
        context = copy_context()
        return self._pool.submit(lambda: context.run(work, *args, **kwargs))

    def log(self, message: str, *, reused: bool = False) -> None:
        """Do nothing: without Prefect, the lineage in the store is the only log."""

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
