"""Computes the next snapshot, the index changes and the counts from a listing of the sources."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from dccc_core.stored_names import artifact
from flows.engine.context import get_run_context
from flows.ingest.id_resolver import IdResolver
from flows.ingest.labels import update_labels
from flows.ingest.listing import Listing
from flows.ingest.missing_documents import check_mirror, find_absent_versions
from flows.ingest.relocation import Move
from flows.ingest.scan import scan_file
from flows.ingest.shards import append_shards, compact_shards, remove_versions
from flows.ingest.skip_report import build_warnings, list_new_skips
from flows.ingest.source_selection import get_source_key
from flows.ingest.stored_documents import StoredDocuments
from flows.ingest.version_writer import VersionWriter
from flows.sources.records import Source
from storage.documents.index import Changes, FileState, Skipped
from storage.documents.snapshots import Labels, Snapshot, create_empty_numbers


@artifact("intake")
@dataclass(frozen=True)
class IngestDelta:
    changes: Changes
    counts: dict[str, int]
    notes: list[str]
    # Sentences about sources of which a large share was skipped.
    warnings: list[str] = field(default_factory=list)
    # The first records that this run newly skipped, with the keys "file", "location" and "reason".
    skips: list[dict[str, str]] = field(default_factory=list)


def ingest_sources(
    previous: Snapshot,
    labels: Labels,
    listing: Listing,
    states: list[FileState],
    sources: list[Source],
    strict_keys: set[str],
    mirror: bool,
    moves: Sequence[Move] = (),
) -> tuple[Snapshot, Labels, IngestDelta]:
    """Read the stale files. An unreadable source in `strict_keys` raises InputError."""
    corpus = get_run_context().corpus
    stale_files = listing.list_stale_files()
    stale_ids = {file.state.id for file in stale_files}
    unread = {f.state.id: f.state for f in listing.present if f.state.id not in stale_ids}
    unshared_states = [state for state in unread.values() if not state.shares_ids]
    stored = StoredDocuments(corpus, previous, states)
    resolver = IdResolver(stored, listing.present, unread, moves)
    writer = VersionWriter(previous.next_number, stored.missing)
    partial_ids = set()  # SQL results of which only recent rows were read
    for file in stale_files:
        is_strict = file.state.source in strict_keys
        if scan_file(file, resolver, writer, mirror=mirror, strict=is_strict):
            partial_ids.add(file.state.id)
    writer.flush()

    outdated_ids = (stale_ids - resolver.resumed_ids).union(state.id for state in listing.vanished)
    skips = [skip for skip in stored.skips if skip.file_id not in outdated_ids] + resolver.skipped
    with corpus.database.read() as transaction:
        complete_ids = list(outdated_ids - partial_ids)
        absent = find_absent_versions(transaction, corpus, stored, resolver, complete_ids)
        if mirror:
            source_keys = set(map(get_source_key, sources))
            check_mirror(transaction, corpus, absent, listing, states, skips, source_keys)

    newly_missing = absent.keys() - {number for number, _ in stored.missing.values()}
    changes = Changes(
        added=writer.added,
        amended=writer.amended,
        retired=np.array(writer.retired_numbers + (sorted(absent) if mirror else []), np.int64),
        missing=np.array([] if mirror else sorted(newly_missing), np.int64),
        files=[file.state for file in stale_files]
        + [state for state in unshared_states if state.shares_ids]
        + [replace(state, fingerprint=None, records=0) for state in listing.vanished],
        reread=sorted(outdated_ids),
        skipped=_list_unreached_skips(stored.skips, resolver, partial_ids) + resolver.skipped,
        changed_attributes=np.array(writer.changed_attribute_numbers, np.int64),
    )
    snapshot = previous
    if changes.added or len(changes.retired):
        first_numbers = np.concatenate(
            [create_empty_numbers(), *(batch.first_version_numbers for batch in changes.added)]
        )
        remaining = compact_shards(remove_versions(previous, changes.retired))
        snapshot = append_shards(remaining, writer.shards.finish_shards(), first_numbers)
    if snapshot is not previous or changes.amended:
        labels = update_labels(labels, previous, snapshot, changes)
    counts = _count_documents(writer, listing, len(stale_files), skips, len(absent), mirror)
    notes = _build_notes(counts, listing, resolver.conflict_count)
    if changed_count := len(changes.changed_attributes):
        notes.append(f"Documents whose time or metadata changed: {changed_count:,}.")
    delta = IngestDelta(
        changes,
        counts,
        notes,
        build_warnings(listing.present, skips, {file.state.source for file in stale_files}),
        list_new_skips(listing.present, stored.skips, resolver.skipped),
    )
    return snapshot, labels, delta


def _list_unreached_skips(
    previous_skips: list[Skipped], resolver: IdResolver, partial_ids: set[int]
) -> list[Skipped]:
    """Return the earlier skips of rows that a read from a SQL cursor did not reach."""
    repeated = {skip.document_id or skip.location for skip in resolver.skipped}
    return [
        skip
        for skip in previous_skips
        if skip.file_id in partial_ids
        and skip.document_id not in resolver.claims
        and (skip.document_id or skip.location) not in repeated
    ]


def _count_documents(
    writer: VersionWriter,
    listing: Listing,
    parsed_count: int,
    skips: list[Skipped],
    absent_count: int,
    mirror: bool,
) -> dict[str, int]:
    """Return the run's counts. An unchanged file contributes those of its last read."""
    record_counts = {file.state.id: file.state.records for file in listing.present}
    read_count = sum(record_counts.values())
    skip_count = sum(skip.file_id in record_counts for skip in skips)
    return {
        "read": read_count,
        "new": writer.counts["new"],
        "changed": writer.counts["changed"],
        "unchanged": read_count - writer.counts.total() - skip_count,
        "skipped": skip_count,
        "removed": absent_count if mirror else 0,
        "missing": 0 if mirror else absent_count,
        "files_parsed": parsed_count,
        "files_waiting": sum(file.part.busy for file in listing.present),
    }


def _build_notes(counts: dict[str, int], listing: Listing, conflict_count: int) -> list[str]:
    notes = [f"{error} Its documents are kept." for error in listing.missing.values()]
    if conflict_count:
        notes.append(
            f"Records that share an id with another text: {conflict_count:,}. "
            "`dccc skipped` lists them."
        )
    if counts["missing"]:
        notes.append(
            f"Documents that are no longer in their source: {counts['missing']:,}. "
            "They are kept; `dccc run --mirror` removes them."
        )
    if counts["files_waiting"]:
        notes.append(f"Files still being written, left for later: {counts['files_waiting']:,}.")
    return notes
