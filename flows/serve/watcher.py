"""Detecting source files that no run has read, by polling.

The watcher lists the files as a run would, and compares them with the store's document index.
File-system events would be cheaper, but they miss network mounts, retargeted links and directories
that do not exist yet.
"""

import time
from collections.abc import Collection, Sequence
from pathlib import Path

from flows.ingest.listing import Listing, list_sources
from flows.ingest.source_selection import get_source_key
from flows.sources.catalog import is_remote
from flows.sources.records import Source
from storage.corpus import Corpus
from storage.documents.index import FileState, get_forgotten_hashes, list_file_states

# How long complete files wait for files that are still being written, to share one run.
MAX_BATCH_DELAY_SECONDS = 10

Change = tuple[str, str | None]  # a file's name and its fingerprint


class Watcher:
    def __init__(self, store_file: Path | None, settle_seconds: float) -> None:
        self._store_file, self._settle_seconds = store_file, settle_seconds
        self._pending_changes: set[Change] = set()
        self._acknowledged_changes: set[Change] = set()
        self._batch_start_time: float | None = None
        self._listing = Listing()

    def detect_changes(self, sources: Sequence[Source], corpus: Corpus | None) -> bool:
        """Return whether to trigger a run. An acknowledged change never triggers a second one."""
        file_sources = [source for source in sources if not is_remote(source)]
        source_keys = set(map(get_source_key, file_sources))
        states: list[FileState] = []
        forgotten_hashes: Collection[int] = ()
        if corpus:
            with corpus.database.read() as connection:
                all_states = list_file_states(connection, corpus)
                forgotten_hashes = get_forgotten_hashes(connection, corpus)
            states = [state for state in all_states if state.source in source_keys]
        listing = self._listing = list_sources(
            file_sources, states, self._store_file, self._settle_seconds, forgotten_hashes
        )
        self._pending_changes = {
            (entry.state.name, entry.part.fingerprint) for entry in listing.list_stale_files()
        }
        self._pending_changes |= {(state.name, "removed") for state in listing.vanished}
        self._acknowledged_changes &= self._pending_changes
        if self._pending_changes == self._acknowledged_changes:
            self._batch_start_time = None
            return False
        self._batch_start_time = self._batch_start_time or time.monotonic()
        is_writing = any(entry.part.busy for entry in listing.present)
        return not is_writing or time.monotonic() - self._batch_start_time > MAX_BATCH_DELAY_SECONDS

    def acknowledge_changes(self) -> None:
        """Record that a run was triggered for the changes of the last `detect_changes`."""
        self._acknowledged_changes, self._batch_start_time = set(self._pending_changes), None

    def can_read(self, source: Source) -> bool:
        """Return whether `source` is remote, or has a file that is not being written."""
        ready_sources = (entry.source for entry in self._listing.present if not entry.part.busy)
        return is_remote(source) or get_source_key(source) in map(get_source_key, ready_sources)
