"""Multithreading whose results do not depend on the thread count."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from threadpoolctl import threadpool_limits

# Each thread allocates its own arrays, so this bounds peak memory.
_MAX_THREADS = 5
_lock = threading.Lock()
_blas_limit = ExitStack()
_reference_count = 0


def map_in_parallel[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    """Apply `function` to `items` on a thread pool and return the results in order."""
    items = list(items)
    n_threads = min(len(items), os.process_cpu_count() or 1, _MAX_THREADS)
    if n_threads < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(function, items))


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread, because its rounding depends on the thread count.

    The limit is process-wide, so it is reference-counted.
    """
    global _reference_count
    with _lock:
        if not _reference_count:
            _blas_limit.enter_context(threadpool_limits(1, "blas"))
        _reference_count += 1
    try:
        yield
    finally:
        with _lock:
            _reference_count -= 1
            if not _reference_count:
                _blas_limit.close()
