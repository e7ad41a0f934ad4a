"""An in-memory cache of decoded artifacts, shared by the steps of one run."""

import threading
from collections.abc import Callable
from operator import itemgetter

from cachetools import LRUCache

MAX_BYTES = 128 * 2**20

SizedValue = tuple[int, object]  # the size in bytes, and the artifact


class ArtifactCache:
    """Holds the largest artifact, which most steps read, and `MAX_BYTES` of recent ones."""

    def __init__(self) -> None:
        self._recent: LRUCache[str, SizedValue] = LRUCache(MAX_BYTES, itemgetter(0))
        self._largest: tuple[str, SizedValue] = "", (0, None)
        self._lock = threading.RLock()

    def get_or_load(self, digest: str, load: Callable[[], SizedValue]) -> object:
        # The lock covers `load`, so that concurrent steps share one copy of a large matrix.
        with self._lock:
            if digest == self._largest[0]:
                return self._largest[1][1]
            entry = self._recent.get(digest) or load()
            self.add_artifact(digest, entry)
            return entry[1]

    def add_artifact(self, digest: str, entry: SizedValue) -> None:
        with self._lock:
            if entry[0] > self._largest[1][0]:
                (digest, entry), self._largest = self._largest, (digest, entry)
            if digest and entry[0] <= MAX_BYTES:
                self._recent[digest] = entry
