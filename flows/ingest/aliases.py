"""Remembers which stored document a changed id belongs to, so each row is matched only once."""

from functools import cached_property

from flows.ingest.file_metadata import FileMetadata
from flows.ingest.stored_documents import StoredDocuments
from storage.documents.index import compute_short_hash


class IdAliases:
    def __init__(self, stored: StoredDocuments) -> None:
        self._stored = stored
        self._new_ids: dict[int, str] = {}  # the targets added by this run, by hash
        self._targets = {
            key: target
            for metadata in stored.metadata.values()
            for key, target in metadata.aliases.items()
        }

    def __bool__(self) -> bool:
        return bool(self._targets)

    def add_alias(self, metadata: FileMetadata, reader_id: str, document_id: str | None) -> None:
        """Map `reader_id` to `document_id`, or mark it as forgotten if that is None."""
        key, target = str(compute_short_hash(reader_id)), None
        if document_id is not None:
            target = compute_short_hash(document_id)
            self._new_ids[target] = document_id
        self._targets[key] = metadata.aliases[key] = target

    def find_aliases(self, metadata: FileMetadata, reader_ids: list[str]) -> dict[str, str | None]:
        """Return the document id of each aliased reader id, or None if it was forgotten."""
        aliases: dict[str, str | None] = {}
        for reader_id in reader_ids:
            if (key := str(compute_short_hash(reader_id))) not in self._targets:
                continue
            # Each file stores the aliases that it uses, as `gc` deletes a vanished file's metadata.
            target = metadata.aliases[key] = self._targets[key]
            if target is None or target in self._stored.forgotten_hashes:
                aliases[reader_id] = None
            elif document_id := self._new_ids.get(target) or self._stored_ids.get(target):
                aliases[reader_id] = document_id
        return aliases

    @cached_property
    def _stored_ids(self) -> dict[int, str]:
        return {compute_short_hash(value): value for value in self._stored.list_ids()}
