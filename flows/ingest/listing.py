"""Lists the files of the sources and compares them with the file index, without reading them."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from flows.engine.code_fingerprint import compute_code_fingerprint
from flows.ingest.id_collisions import escape_path
from flows.ingest.source_selection import get_source_key
from flows.sources.catalog import list_partitions
from flows.sources.records import Source, SourceNotFoundError, SourcePartition
from storage.documents.index import FileState, compute_short_hash, mask_file_name
from storage.lineage.executions import compute_digest


@dataclass(frozen=True)
class ListedFile:
    source: Source
    part: SourcePartition
    state: FileState
    reader: str  # a digest of the options and the code that read it
    forgotten: bool  # its name is the id of an erased document
    previous_fingerprint: str | None = None  # from the last read; None for a new file

    @property
    def reader_changed(self) -> bool:
        """Whether the file was last read with other code or options."""
        return not (self.previous_fingerprint or self.reader).startswith(self.reader)

    @property
    def size_changed(self) -> bool:
        """Whether the size differs from the last read's. Unlike the times, it survives a copy."""
        size = (self.part.fingerprint or "").partition(":")[0]
        return not size or (self.previous_fingerprint or "").split(":")[1:2] != [size]

    @property
    def fingerprint(self) -> str:
        return f"{self.reader}:{self.part.fingerprint}"

    @property
    def is_stale(self) -> bool:
        return self.part.fingerprint is None or self.state.fingerprint != self.fingerprint

    @property
    def age(self) -> tuple[float, str]:
        """Of two files with the same id, the one that sorts last has the current version."""
        return self.part.modified, self.part.name


@dataclass
class Listing:
    present: list[ListedFile] = field(default_factory=list)
    vanished: list[FileState] = field(default_factory=list)  # since the last run
    missing: dict[str, SourceNotFoundError] = field(default_factory=dict)  # by source

    def list_stale_files(self) -> list[ListedFile]:
        """Return the files to read, newest first."""
        ready = [file for file in self.present if not file.part.busy]
        changed_states = [file.state for file in ready if file.is_stale] + self.vanished
        # An id that leaves one file may remain in another, which must then be reread.
        has_shared_ids = any(state.shares_ids for state in changed_states)
        stale_files = [
            file for file in ready if file.is_stale or (has_shared_ids and file.state.shares_ids)
        ]
        return sorted(stale_files, key=lambda file: file.age, reverse=True)


def list_sources(
    sources: list[Source],
    states: list[FileState],
    store: Path | None,
    settle_seconds: float,
    forgotten: Collection[int] = (),
) -> Listing:
    states_by_name = {(state.source, state.name): state for state in states}
    free_ids = count(max((state.id for state in states), default=0) + 1)
    code = compute_code_fingerprint("flows.sources.catalog").digest
    listing = Listing()
    for source in sources:
        key, reader = get_source_key(source), compute_digest([source.model_dump(), code])[:12]
        try:
            partitions = list_partitions(
                source, ignore=[store] if store else [], settle_seconds=settle_seconds
            )
        except SourceNotFoundError as error:
            listing.missing[key] = error
            continue
        for part in partitions:
            name = escape_path(part.path or part.name)
            # An indexed file with an unmasked name only shares that name with the erased one.
            is_forgotten = bool(forgotten) and (key, name) not in states_by_name
            is_forgotten = is_forgotten and any(
                compute_short_hash(id) in forgotten for id in (part.name, name)
            )
            name = mask_file_name(name) if is_forgotten else name
            state = states_by_name.pop((key, name), None) or FileState(next(free_ids), name, key)
            listing.present.append(
                ListedFile(source, part, state, reader, is_forgotten, state.fingerprint)
            )
    vanished = [
        state
        for state in states_by_name.values()
        if state.fingerprint and state.source not in listing.missing
    ]
    listing.vanished = _follow_moved_files(listing.present, vanished)
    return listing


def _follow_moved_files(present: list[ListedFile], vanished: list[FileState]) -> list[FileState]:
    """Give a new file the state of a vanished one with its name and size. Return the others."""
    states_by_key: dict[tuple[str, str], list[FileState]] = defaultdict(list)
    for state in vanished:
        size = (state.fingerprint or "").partition(":")[2].partition(":")[0]
        states_by_key[Path(state.name).name, size].append(state)
    for index, file in enumerate(present if vanished else ()):
        if file.previous_fingerprint or not file.part.fingerprint:
            continue
        key = Path(file.state.name).name, file.part.fingerprint.partition(":")[0]
        if len(states_by_key[key]) == 1:
            previous = states_by_key[key].pop()
            # Without a fingerprint the file is stale, so that its new name is saved.
            state = replace(
                previous, name=file.state.name, source=file.state.source, fingerprint=None
            )
            present[index] = replace(file, state=state, previous_fingerprint=previous.fingerprint)
    return [state for states in states_by_key.values() for state in states]
