"""Decides the id of every record, and which record holds an id. It writes nothing.

A run and a dry run both pass their files through one `IdResolver`, newest file first.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from flows.ingest.aliases import IdAliases
from flows.ingest.file_metadata import FileMetadata
from flows.ingest.id_collisions import get_full_id, has_content_id, has_name_collision
from flows.ingest.listing import ListedFile
from flows.ingest.namespaces import Claim, TableNamespaces, get_table_key, get_table_name
from flows.ingest.relocation import Move, list_former_paths
from flows.ingest.row_matching import NewRow, PreviousRow, has_unmatched_inner_row, match_rows
from flows.ingest.stored_documents import StoredDocuments
from flows.sources.catalog import read_partition
from flows.sources.records import Document, Skip
from storage.database import iter_batches
from storage.documents.index import FORGOTTEN, Skipped, Version, compute_short_hash, mask_location

BATCH_SIZE = 2000
SUPERSEDED_PREFIX = "the newer "
MIN_OVERLAP_SHARE = 0.2  # of a new file's rows, for it to be the next export of a stored file

# A document with its text hash, its time in seconds and the stored version that it replaces.
Resolved = tuple[Document, int, float | None, Version | None]


@dataclass
class _FileRead:
    file: ListedFile
    metadata: FileMetadata
    rows: list[str | NewRow] = field(default_factory=list)
    holder_counts: Counter[int] = field(default_factory=Counter)  # stored rows, by file id
    claim_counts: Counter[int] = field(default_factory=Counter)  # new rows, by newer file's id


class IdResolver:
    def __init__(
        self,
        stored: StoredDocuments,
        present: list[ListedFile],
        unread_ids: Collection[int] = (),
        moves: Sequence[Move] = (),
    ) -> None:
        self.claims: dict[str, Claim] = {}  # by id, for the records of this run
        self.skipped: list[Skipped] = []
        self.conflict_count = 0  # records that lost their id to another text
        self.resumed_ids: set[int] = set()  # files of which only the appended rows are read
        self.renamed_numbers: set[int] = set()  # versions that continue under another id
        self._stored, self._unread_ids, self._moves = stored, unread_ids, moves
        self._files = {file.state.id: file for file in present}
        self._has_several_sources = len({file.state.source for file in present}) > 1
        self._namespaces = TableNamespaces(stored, self._files, self.claims)
        self._aliases = IdAliases(stored)

    def resolve_records(
        self, file: ListedFile, metadata: FileMetadata, records: Iterable[Document | Skip]
    ) -> Iterator[Resolved]:
        """Yield the documents of `file` that hold their ids, and add the others to `skipped`."""
        read = _FileRead(file, metadata)
        for table_name, table in groupby(records, lambda record: get_table_name(record.location)):
            for batch in iter_batches(table, BATCH_SIZE):
                yield from self._resolve_batch(read, table_name, batch)
        if any(isinstance(row, NewRow) and not row.is_forgotten for row in read.rows):
            yield from self._resolve_new_rows(read)

    def _resolve_batch(
        self, read: _FileRead, table_name: str, records: list[Document | Skip]
    ) -> Iterator[Resolved]:
        file, stored = read.file, self._stored
        documents = [record for record in records if isinstance(record, Document)]
        if self._has_several_sources or self._moves:
            self._disambiguate_file_ids(file, documents)
        versions = stored.get_versions([record.id for record in records if record.id])
        records = self._namespaces.qualify_ids(file, read.metadata, table_name, records, versions)
        aliases: dict[str, str | None] = {}
        if self._aliases:
            unknown_ids = [document.id for document in documents if document.id not in versions]
            aliases = self._aliases.find_aliases(read.metadata, unknown_ids)
            versions |= stored.get_versions(list(filter(None, aliases.values())))
        table = get_table_key(file.state.id, table_name)
        reader_changed = file.reader_changed
        for record in records:
            if isinstance(record, Skip):
                # The reason that a file is unreadable contains its name.
                self._add_skip(file, Skip("", FORGOTTEN) if file.forgotten else record)
                continue
            if stored.is_forgotten(record.id) or aliases.get(record.id, "") is None:
                location = mask_location(record.location, record.id)
                self._add_skip(file, Skip(location, FORGOTTEN))
                read.rows.append(NewRow(record, False, is_forgotten=True))
                continue
            if self._aliases:
                self._apply_alias(file, record, aliases.get(record.id), versions)
            version = versions.get(record.id)
            if version:
                read.rows.append(record.id)
                read.holder_counts[version.file_id] += 1
            elif claim := self.claims.get(record.id):
                if claim[0] != file.state.id:
                    read.rows.append(record.id)
                    read.claim_counts[claim[0]] += 1
            elif read.claim_counts or not stored.is_empty:
                is_content_id = has_content_id(record)
                if is_content_id or reader_changed:
                    read.rows.append(NewRow(record, is_content_id))
                    continue
            if resolved := self._claim_id(file, table, record, version):
                yield resolved

    def _disambiguate_file_ids(self, file: ListedFile, documents: list[Document]) -> None:
        """Use the full path as the id if it was used before, or another file has the name."""
        candidates = [
            (document, [full_id, *list_former_paths(full_id, self._moves)])
            for document in documents
            if (full_id := get_full_id(file.part, document.id))
        ]
        versions = self._stored.get_versions(
            [key for document, full_ids in candidates for key in (document.id, *full_ids)]
        )
        for document, full_ids in candidates:
            version = versions.get(document.id)
            claim = self.claims.get(document.id) or (
                version and (version.file_id, version.text_hash)
            )
            if used_ids := [i for i in full_ids if i in versions or self._stored.is_forgotten(i)]:
                document.id = used_ids[0]
            elif claim and claim[1] != compute_short_hash(document.text):
                holder = self._files.get(claim[0])
                if holder and has_name_collision(holder.part, file.part):
                    document.id = full_ids[0]

    def _apply_alias(
        self, file: ListedFile, document: Document, alias: str | None, versions: dict[str, Version]
    ) -> None:
        """A file may hold both a row's edited text and its original; they are two documents."""
        claim = self.claims.get(alias or document.id)
        if claim is None or claim[0] != file.state.id:
            document.id = alias or document.id
        elif not alias and has_content_id(document):
            document.id += "-0"
            versions |= self._stored.get_versions([document.id])

    def _resolve_new_rows(self, read: _FileRead) -> Iterator[Resolved]:
        """Match the rows with unknown ids to the file's previous read, then claim their ids."""
        file = read.file
        if file.state.id not in self.resumed_ids:
            match_rows(
                self._list_previous_rows(read),
                read.rows,
                self._stored.load_texts,
                reader_changed=file.reader_changed,
                file_changed=file.size_changed,
            )
        self._match_newer_export(read)
        for row in read.rows:
            if isinstance(row, str) or row.is_forgotten:
                continue
            document, version = row.document, row.match.version if row.match else None
            if row.match and version is None:
                self._aliases.add_alias(read.metadata, document.id, None)
                self._add_skip(file, Skip(mask_location(document.location, document.id), FORGOTTEN))
                continue
            is_stored = version is not None and version.number >= 0
            if (
                version
                and is_stored
                and (version.id in self.claims or version.number in self.renamed_numbers)
            ):
                version = None
            if version and row.has_content_id:
                self._aliases.add_alias(read.metadata, document.id, version.id)
                document.id = version.id
            table = get_table_key(file.state.id, get_table_name(document.location))
            if resolved := self._claim_id(file, table, document, version):
                if version and version.id != document.id:
                    self.renamed_numbers.add(version.number)
                yield resolved

    def _match_newer_export(self, read: _FileRead) -> None:
        """Match rows to their edited versions in a newer file that this run has already read."""
        file_id = _find_overlapping_file(read.claim_counts, len(read.rows))
        if file_id is None or not has_unmatched_inner_row(read.rows):
            return
        newer = self._files[file_id]
        records = read_partition(newer.source, newer.part)
        documents = [r for r in records if isinstance(r, Document) and r.id in self.claims]
        # These versions are not stored yet; a negative number indexes `documents` from its end.
        rows = []
        for number, document in enumerate(documents, -len(documents)):
            _, text_hash, _, time = self.claims[document.id]
            details = text_hash, None, time, file_id, document.location
            rows.append(
                PreviousRow(document.location, Version(number, document.id, number, *details))
            )
        match_rows(
            rows,
            read.rows,
            lambda numbers: {number: documents[number].text for number in numbers},
            reader_changed=False,
            file_changed=True,
        )

    def _list_previous_rows(self, read: _FileRead) -> list[PreviousRow]:
        """Return the file's stored rows, or for a new file those of the export that it overlaps."""
        file_id: int | None = read.file.state.id
        if read.file.previous_fingerprint is None:
            file_id = _find_overlapping_file(read.holder_counts, len(read.rows))
        if file_id is None:
            return []
        versions = self._stored.list_file_versions(file_id)
        locations = self._stored.forgotten_locations.get(file_id, ())
        return [PreviousRow(version.location, version) for version in versions] + [
            PreviousRow(location, None) for location in locations if location
        ]

    def _claim_id(
        self, file: ListedFile, table: str, document: Document, version: Version | None
    ) -> Resolved | None:
        """Apply the conflict rule: the newest file holds an id, and its first record with it."""
        text_hash = compute_short_hash(document.text)
        if claim := self.claims.get(document.id):
            self._record_conflict(self._files[claim[0]], file, document, claim[1] == text_hash)
            return None
        if version and document.id not in self._stored.missing:
            is_resumed = version.file_id in self.resumed_ids
            if is_resumed or version.file_id in self._unread_ids:
                holder, is_same_text = self._files[version.file_id], version.text_hash == text_hash
                if is_resumed or holder.age > file.age:
                    self._record_conflict(holder, file, document, is_same_text)
                    return None
                superseded = Document(document.id, "", version.location)
                self._record_conflict(file, holder, superseded, is_same_text)
        time = document.time.timestamp() if document.time else None
        self.claims[document.id] = file.state.id, text_hash, table, time
        return document, text_hash, time, version

    def _record_conflict(
        self, holder: ListedFile, loser: ListedFile, document: Document, is_same_text: bool
    ) -> None:
        if holder is loser:
            text = "the same" if is_same_text else "another"
            reason = f"an earlier record in this file has its id, with {text} text"
        else:
            holder.state.shares_ids = loser.state.shares_ids = True
            if is_same_text:
                return
            reason = f"{SUPERSEDED_PREFIX}{holder.part.name} has its id, with another text"
        self.conflict_count += not is_same_text
        self._add_skip(loser, Skip(document.location, reason, document.id))

    def _add_skip(self, file: ListedFile, skip: Skip) -> None:
        if skip.id and self._stored.is_forgotten(skip.id):
            skip = Skip(mask_location(skip.location, skip.id), FORGOTTEN)
        skipped = Skipped(file.state.id, skip.location, skip.id, skip.reason, skip.unreadable)
        self.skipped.append(skipped)


def _find_overlapping_file(shared_counts: Counter[int], row_count: int) -> int | None:
    """Return the id of the file that shares the most rows, if it shares MIN_OVERLAP_SHARE."""
    ranked = shared_counts.most_common(1)
    return ranked[0][0] if ranked and ranked[0][1] >= MIN_OVERLAP_SHARE * row_count else None
