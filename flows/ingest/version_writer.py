"""Turns resolved documents into new versions, amendments and shards."""

from collections import Counter
from collections.abc import Collection, Iterable

from flows.engine import progress
from flows.ingest.id_resolver import BATCH_SIZE, Resolved
from flows.ingest.shards import ShardWriter
from storage.documents.attributes import encode_metadata
from storage.documents.index import Version, Versions


class VersionWriter:
    def __init__(self, next_number: int, missing_ids: Collection[str]) -> None:
        self.shards = ShardWriter()
        self.counts: Counter[str] = Counter()
        self.added: list[Versions] = []
        self.amended: list[Versions] = []
        self.retired_numbers: list[int] = []
        self.changed_attribute_numbers: list[int] = []
        self._next_number, self._missing_ids = next_number, missing_ids
        self._new_versions: list[Version] = []
        self._amendments: list[Version] = []

    def write_documents(self, file_id: int, documents: Iterable[Resolved]) -> None:
        for document, text_hash, time, previous in documents:
            metadata = encode_metadata(document.metadata)
            label, train_label = document.label or None, document.train_label
            details = text_hash, label, time, file_id, document.location, metadata, train_label
            if previous and previous.text_hash == text_hash and previous.id == document.id:
                if previous[3:] == details and document.id not in self._missing_ids:
                    continue
                if (previous.time, previous.metadata) != (time, metadata):
                    self.changed_attribute_numbers.append(previous.number)
                amendment = Version(previous.number, document.id, previous.origin, *details)
                self._amendments.append(amendment)
            else:
                number = self._next_number
                self._next_number += 1
                self.counts["changed" if previous else "new"] += 1
                if previous:
                    self.retired_numbers.append(previous.number)
                first_number = previous.origin if previous else number
                self._new_versions.append(Version(number, document.id, first_number, *details))
                self.shards.add_text(document.text, document.is_count_matrix)
            if len(self._new_versions) + len(self._amendments) >= BATCH_SIZE:
                self.flush()
                progress.report_progress(f"ingest: {self.counts.total():,} documents")

    def flush(self) -> None:
        for versions, columns in (self._new_versions, self.added), (self._amendments, self.amended):
            if versions:
                columns.append(Versions.from_versions(versions))
                versions.clear()
