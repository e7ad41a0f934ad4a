"""Reads stale files from their cursors, and passes the records to the resolver and the writer."""

from collections.abc import Iterator

from dccc_core.errors import InputError
from flows.ingest.file_metadata import FileMetadata
from flows.ingest.id_resolver import IdResolver
from flows.ingest.listing import ListedFile
from flows.ingest.version_writer import VersionWriter
from flows.sources.appended import find_unread_part, is_whole_file
from flows.sources.catalog import detect_columns, read_partition
from flows.sources.objects import TransientSkip
from flows.sources.records import Cursor, Document, Skip


def scan_file(
    file: ListedFile, resolver: IdResolver, writer: VersionWriter, *, mirror: bool, strict: bool
) -> bool:
    """Read `file` and update its state. Return whether a SQL cursor limited it to recent rows.

    An unreadable file raises InputError if `strict` is set, and is skipped otherwise.
    """
    state, metadata = file.state, FileMetadata.parse(file.state.cursor)
    cursor, metadata.cursor = None if file.reader_changed else metadata.cursor, None
    # A file that shares ids must claim those of its older rows again.
    partition, checkpoint = find_unread_part(file.part, None if state.shares_ids else cursor)
    if partition.start:
        resolver.resumed_ids.add(state.id)
    else:
        state.records = 0
    is_partial = needs_retry = False

    def iter_records() -> Iterator[Document | Skip]:
        nonlocal is_partial, needs_retry
        try:
            for item in read_partition(file.source, partition, None if mirror else cursor):
                if isinstance(item, Cursor):
                    metadata.cursor, is_partial = item.value, item.partial
                else:
                    state.records += 1
                    needs_retry |= isinstance(item, TransientSkip)
                    yield item
        except InputError as error:
            if strict:
                raise
            state.records += 1
            yield Skip("", str(error), unreadable=True)

    skip_count = len(resolver.skipped)
    writer.write_documents(state.id, resolver.resolve_records(file, metadata, iter_records()))
    is_intact = not any(skip.unreadable for skip in resolver.skipped[skip_count:])
    if checkpoint and is_intact and is_whole_file(checkpoint, partition) and _has_id_column(file):
        metadata.cursor = str(checkpoint)
    state.fingerprint, state.cursor = file.fingerprint, metadata.serialize()
    if needs_retry:
        state.fingerprint += ":unread"
    return is_partial


def _has_id_column(file: ListedFile) -> bool:
    """Content ids number their repeats, so a file without an id column cannot be resumed."""
    columns = detect_columns(file.source, file.part)
    return columns is not None and columns.id is not None
