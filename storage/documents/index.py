"""The document index: which files were read, their documents, and the skipped records.

An ingest only computes its `Changes`. The publishing transaction applies them, so a failed or
killed run leaves the index unchanged.
"""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, insert, select, update

from storage.corpus import Corpus
from storage.database import build_upsert, iter_batches, load_rows
from storage.documents.attributes import archive_attributes
from storage.documents.snapshots import Numbers, create_empty_numbers
from storage.schema import documents, files, forgotten, skips

# The skip reason of a record whose id was erased.
FORGOTTEN = "it was erased by a request to forget it"


class Version(NamedTuple):
    """A row of `documents`. `origin` is the number of the document's first version."""

    number: int
    id: str
    origin: int
    text_hash: int
    label: str | None
    time: float | None
    file_id: int
    location: str
    metadata: str | None = None  # from `encode_metadata`
    train_label: str | None = None


@dataclass(frozen=True)
class Versions:
    """Versions in columnar form, which takes a fraction of the memory of tuples."""

    texts: NDArray[np.uint8]  # UTF-8 ids, labels and locations, separated by NUL
    integers: NDArray[np.int64]  # number, origin, text hash and file id
    times: NDArray[np.float64]
    # UTF-8 JSON objects, separated by NUL. Empty if no version has metadata.
    metadata: NDArray[np.uint8] = field(default_factory=lambda: np.empty(0, np.uint8))
    # Likewise, UTF-8 category names.
    train_labels: NDArray[np.uint8] = field(default_factory=lambda: np.empty(0, np.uint8))

    @classmethod
    def from_versions(cls, versions: Sequence[Version]) -> Versions:
        columns = zip(*versions, strict=True)
        number, ids, origin, text_hash, label, time, file_id, location, *optional = columns
        integers = np.array([number, origin, text_hash, file_id], np.int64)
        texts = "\0".join([*ids, *(name or "" for name in label), *location]).encode()
        return cls(
            np.frombuffer(texts, np.uint8),
            integers,
            np.array(time, np.float64),
            *map(_join_optional, optional),
        )

    @property
    def labels(self) -> list[str]:
        return self._split_texts()[1]

    def list_train_labels(self) -> list[str | None]:
        return _split_optional(self.train_labels, len(self.times))

    @property
    def numbers(self) -> Numbers:
        return np.asarray(self.integers[0])

    @property
    def first_version_numbers(self) -> Numbers:
        return np.asarray(self.integers[1])

    def iter_rows(self) -> Iterator[tuple[Any, ...]]:
        number, origin, text_hash, file_id = self.integers.tolist()
        ids, labels, locations = self._split_texts()
        label = [name or None for name in labels]
        time = np.where(np.isnan(self.times), None, self.times).tolist()  # type: ignore[call-overload]
        optional = _split_optional(self.metadata, len(ids)), self.list_train_labels()
        columns = number, ids, origin, text_hash, label, time, file_id, locations, *optional
        return zip(*columns, strict=True)

    def _split_texts(self) -> list[list[str]]:
        return list(iter_batches(self.texts.tobytes().decode().split("\0"), len(self.times)))


def _join_optional(values: Sequence[str | None]) -> NDArray[np.uint8]:
    joined = "\0".join(value or "" for value in values) if any(values) else ""
    return np.frombuffer(joined.encode(), np.uint8)


def _split_optional(joined: NDArray[np.uint8], count: int) -> list[str | None]:
    values = joined.tobytes().decode().split("\0")
    return [value or None for value in values] if any(values) else [None] * count


@dataclass
class FileState:
    id: int
    name: str
    source: str
    fingerprint: str | None = None
    cursor: str | None = None
    records: int = 0  # the number of documents and skipped records
    shares_ids: bool = False  # some of its ids are attributed to another file


@dataclass(frozen=True)
class Skipped:
    file_id: int
    location: str = field(metadata={"stored_as": "place"})
    document_id: str | None
    reason: str
    unreadable: bool = False


@dataclass(frozen=True)
class Changes:
    added: list[Versions] = field(default_factory=list)
    amended: list[Versions] = field(default_factory=list)  # same text, other fields changed
    retired: Numbers = field(default_factory=create_empty_numbers)
    missing: Numbers = field(default_factory=create_empty_numbers)
    files: list[FileState] = field(default_factory=list)
    reread: list[int] = field(default_factory=list)  # ids of files whose skips are replaced
    skipped: list[Skipped] = field(default_factory=list)
    # The amended versions whose time or metadata changed.
    changed_attributes: Numbers = field(default_factory=create_empty_numbers)


def compute_short_hash(text: str) -> int:
    """Return the first 8 bytes of the SHA-256 of `text` as a signed integer."""
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], signed=True)


def mask_file_name(name: str) -> str:
    """Return the placeholder for a file name that contains a forgotten document's id."""
    return f"a forgotten file ({compute_short_hash(name) % 2**64:016x})"


def mask_location(location: str, document_id: str) -> str:
    """Return "" if `location` reveals `document_id`, as it does for an archive member."""
    return "" if document_id.endswith(location.rpartition(", ")[2]) else location


def _filter_live_versions(corpus: Corpus) -> ColumnElement[bool]:
    return (documents.c.corpus_id == corpus.id) & documents.c.retired_run_id.is_(None)


def list_file_states(connection: Connection, corpus: Corpus) -> list[FileState]:
    query = select(*(files.c[name] for name in FileState.__annotations__))
    return [
        FileState(*row) for row in connection.execute(query.where(files.c.corpus_id == corpus.id))
    ]


def list_skips(connection: Connection, corpus: Corpus) -> list[Skipped]:
    query = select(*(skips.c[name] for name in Skipped.__annotations__))
    query = query.where(skips.c.corpus_id == corpus.id).order_by(skips.c.file_id, skips.c.id)
    return [Skipped(*row) for row in connection.execute(query)]


def get_forgotten_hashes(connection: Connection, corpus: Corpus) -> set[int]:
    query = select(forgotten.c.id_hash).where(forgotten.c.corpus_id == corpus.id)
    return set(connection.scalars(query))


def get_latest_versions(
    connection: Connection, corpus: Corpus, ids: Collection[str]
) -> dict[str, Version]:
    """Return the live version of each document in `ids` that the corpus has."""
    query = select(*(documents.c[name] for name in Version._fields))
    rows = connection.execute(query.where(_filter_live_versions(corpus), documents.c.id.in_(ids)))
    return {row[1]: Version(*row) for row in rows}


def list_file_documents(
    connection: Connection, corpus: Corpus, file_ids: Collection[int]
) -> Iterator[tuple[str, int, int]]:
    """Yield (id, version number, file id) for each live document of the files `file_ids`."""
    query = select(documents.c.id, documents.c.number, documents.c.file_id).where(
        _filter_live_versions(corpus)
    )
    for batch in iter_batches(file_ids):
        selection = query.where(documents.c.file_id.in_(batch)).execution_options(yield_per=10_000)
        yield from ((row[0], row[1], row[2]) for row in connection.execute(selection))


def get_missing_documents(connection: Connection, corpus: Corpus) -> dict[str, tuple[int, int]]:
    """Return (version number, file id) by id for live documents absent from their source."""
    query = select(documents.c.id, documents.c.number, documents.c.file_id)
    rows = connection.execute(
        query.where(_filter_live_versions(corpus), documents.c.missing.is_not(None))
    )
    return {row.id: (row.number, row.file_id) for row in rows}


def count_source_documents(connection: Connection, corpus: Corpus, source: str) -> int:
    source_file_ids = select(files.c.id).where(
        files.c.corpus_id == corpus.id, files.c.source == source
    )
    query = select(func.count()).where(
        _filter_live_versions(corpus), documents.c.file_id.in_(source_file_ids)
    )
    return connection.execute(query).scalar_one()


def apply_changes(connection: Connection, corpus: Corpus, run_id: int, changes: Changes) -> None:
    """Write `changes` to the index as the work of run `run_id`."""
    columns = ("corpus_id", "added_run_id", *Version._fields)
    added = (
        (corpus.id, run_id, *row) for versions in changes.added for row in versions.iter_rows()
    )
    load_rows(connection, documents, columns, added)
    archive_attributes(connection, corpus, run_id, changes.changed_attributes)
    for versions in changes.amended:
        _amend_versions(connection, corpus, versions)
    _update_versions(connection, corpus, changes.missing, missing=True)
    _update_versions(connection, corpus, changes.retired, missing=None, retired_run_id=run_id)

    statement = build_upsert(connection, files).values(corpus_id=corpus.id)
    new_values = {name: statement.excluded[name] for name in FileState.__annotations__}
    statement = statement.on_conflict_do_update(index_elements=["corpus_id", "id"], set_=new_values)
    for states in iter_batches(changes.files):
        connection.execute(statement, [vars(state) for state in states])
    for file_ids in iter_batches(changes.reread):
        delete_skips = delete(skips).where(
            skips.c.corpus_id == corpus.id, skips.c.file_id.in_(file_ids)
        )
        connection.execute(delete_skips)
    for skipped in iter_batches(changes.skipped):
        connection.execute(insert(skips).values(corpus_id=corpus.id), list(map(asdict, skipped)))


def _amend_versions(connection: Connection, corpus: Corpus, versions: Versions) -> None:
    statement = update(documents).where(
        documents.c.corpus_id == corpus.id, documents.c.number == bindparam("version_number")
    )
    connection.execute(
        statement.values(missing=None),
        [
            {
                "version_number": version.number,
                "label": version.label,
                "time": version.time,
                "file_id": version.file_id,
                "location": version.location,
                "metadata": version.metadata,
                "train_label": version.train_label,
            }
            for version in map(Version._make, versions.iter_rows())
        ],
    )


def _update_versions(
    connection: Connection, corpus: Corpus, numbers: Numbers, **values: Any
) -> None:
    for batch in iter_batches(numbers.tolist()):
        selection = (documents.c.corpus_id == corpus.id) & documents.c.number.in_(batch)
        connection.execute(update(documents).where(selection).values(values))
