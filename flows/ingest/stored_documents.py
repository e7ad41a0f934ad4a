"""Read-only access to the documents that a corpus held before the current run."""

from collections.abc import Collection

import numpy as np

from flows.ingest.file_metadata import FileMetadata
from storage.artifacts.blobs import load_artifact
from storage.corpus import Corpus
from storage.documents.index import (
    FileState,
    Skipped,
    Version,
    compute_short_hash,
    get_forgotten_hashes,
    get_latest_versions,
    get_missing_documents,
    list_file_documents,
    list_skips,
)
from storage.documents.matching import list_file_versions
from storage.documents.snapshots import Shard, Snapshot


def is_forgotten_skip(skip: Skipped) -> bool:
    """Compare only the prefix of the stored reason, as its wording differs between releases."""
    return skip.reason.startswith("it was erased by ")


class StoredDocuments:
    """`corpus` is None in a dry run of a corpus that does not exist yet."""

    def __init__(self, corpus: Corpus | None, snapshot: Snapshot, states: list[FileState]) -> None:
        self._corpus, self._snapshot = corpus, snapshot
        self.is_empty = snapshot.next_number == 0
        self.metadata = {state.id: FileMetadata.parse(state.cursor) for state in states}
        self.forgotten_hashes: set[int] = set()
        self.missing: dict[str, tuple[int, int]] = {}  # version number and file id, by id
        self.skips: list[Skipped] = []
        if corpus:
            with corpus.database.read() as connection:
                self.forgotten_hashes = get_forgotten_hashes(connection, corpus)
                self.missing = get_missing_documents(connection, corpus)
                self.skips = list_skips(connection, corpus)
        self.forgotten_locations: dict[int, set[str]] = {}  # by file id
        for skip in self.skips:
            if is_forgotten_skip(skip):
                self.forgotten_locations.setdefault(skip.file_id, set()).add(skip.location)

    def is_forgotten(self, document_id: str) -> bool:
        hashes = self.forgotten_hashes
        return bool(hashes) and compute_short_hash(document_id) in hashes

    def get_versions(self, ids: Collection[str]) -> dict[str, Version]:
        if self._corpus is None or self.is_empty or not ids:
            return {}
        with self._corpus.database.read() as connection:
            return get_latest_versions(connection, self._corpus, ids)

    def list_file_versions(self, file_id: int) -> list[Version]:
        if self._corpus is None:
            return []
        with self._corpus.database.read() as connection:
            return list_file_versions(connection, self._corpus, file_id)

    def list_ids(self) -> list[str]:
        if self._corpus is None:
            return []
        with self._corpus.database.read() as connection:
            return [row[0] for row in list_file_documents(connection, self._corpus, self.metadata)]

    def load_texts(self, numbers: Collection[int]) -> dict[int, str]:
        """Return the texts of the current versions `numbers`, loading each shard at most once."""
        texts: dict[int, str] = {}
        if self._corpus is None or not numbers:
            return texts
        snapshot = self._snapshot
        is_requested = np.isin(snapshot.numbers, list(numbers))
        for shard, span in snapshot.iter_spans():
            if (mask := is_requested[span]).any():
                shard_texts = load_artifact(self._corpus, shard.digest, Shard).texts
                rows = snapshot.rows[span][mask].tolist()
                for number, row in zip(snapshot.numbers[span][mask].tolist(), rows, strict=True):
                    texts[number] = shard_texts[row]
        return texts
