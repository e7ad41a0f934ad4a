"""An in-memory cache for a process that answers many queries."""

import threading
from collections.abc import Callable, Hashable
from typing import Any

from cachetools import LRUCache

# The word counts of a million documents of 100 words take about 350 MB.
MAX_BYTES = 512 * 2**20


class QueryCache:
    """Holds immutable values that have `nbytes`. It is thread-safe, and serves one store."""

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        # The constant bounds the number of empty values.
        self._values: LRUCache[Hashable, Any] = LRUCache(max_bytes, lambda v: v.nbytes + 1000)
        self._lock = threading.Lock()

    def get_or_load[T](self, key: Hashable, load: Callable[[], T]) -> T:
        with self._lock:
            value: T | None = self._values.get(key)
        if value is None:
            value = load()
            with self._lock:
                if self._values.getsizeof(value) <= self._values.maxsize:
                    self._values[key] = value
        return value


NO_CACHE = QueryCache(0)
