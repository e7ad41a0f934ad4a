"""Saves and loads content-addressed artifacts: a JSON manifest and arrays in chunks."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sqlalchemy import (
    ColumnElement,
    Connection,
    Text,
    bindparam,
    delete,
    insert,
    select,
    type_coerce,
    update,
)

from storage.artifacts.chunks import count_chunks, decode_chunk, encode_chunks, get_chunk_planes
from storage.artifacts.codec import Encoded, decode_artifact
from storage.corpus import Corpus
from storage.database import build_upsert, iter_batches
from storage.errors import ArtifactDeletedError as ArtifactDeletedError
from storage.errors import CorruptArtifactError as CorruptArtifactError
from storage.schema import artifacts, chunks

# Built once, because a search opens hundreds of artifacts.
_SELECT_MANIFEST = select(
    artifacts.c.id, artifacts.c.kind, type_coerce(artifacts.c.manifest, Text)
).where(artifacts.c.corpus_id == bindparam("corpus_id"), artifacts.c.digest == bindparam("digest"))


def save_artifact(corpus: Corpus, run_id: int, encoded: Encoded) -> str:
    """Store the artifact unless the corpus already has it, and return its digest."""
    digest = encoded.digest()
    with corpus.database.read() as connection:
        if has_payloads(connection, corpus, [digest]):
            return digest
    # Compress outside the transaction, so that other writers wait only for the insert.
    chunk_rows: list[dict[str, Any]] = [
        {"buffer": index, "position": position, "data": data}
        for index, buffer in enumerate(encoded.buffers)
        for position, data in enumerate(encode_chunks(buffer))
    ]
    byte_count = sum(len(row["data"]) for row in chunk_rows)
    with corpus.database.write() as connection:
        artifact_id = _upsert_artifact(
            connection, corpus, run_id, digest, encoded.manifest, byte_count
        )
        if artifact_id is not None and chunk_rows:
            connection.execute(insert(chunks).values(artifact_id=artifact_id), chunk_rows)
    return digest


def load_artifact[T](corpus: Corpus, digest: str, cls: type[T]) -> T:
    """Load the artifact `digest` as an instance of `cls`."""
    return decode_artifact(read_encoded(corpus, digest), cls)


def read_encoded(corpus: Corpus, digest: str) -> Encoded:
    """Read the artifact's payload, and verify it against `digest`."""
    with open_payload(corpus, digest) as (connection, artifact_id, manifest):
        buffers = [np.empty(length, dtype) for dtype, length in manifest["buffers"]]
        query = select(chunks).where(chunks.c.artifact_id == artifact_id)
        chunk_count = 0
        with connection.execute(query.execution_options(yield_per=8)) as rows:
            for row in rows:
                buffer = buffers[row.buffer]
                planes = decode_chunk(row.data, row.position, buffer.itemsize, len(buffer))
                # One plane at a time is faster than a transposed copy of all.
                targets = get_chunk_planes(buffer, row.position)
                for target, plane in zip(targets, planes, strict=True):
                    target[:] = plane
                chunk_count += 1
        if chunk_count != sum(map(count_chunks, buffers)):
            raise ValueError("A chunk is missing.")
        encoded = Encoded(manifest, buffers)
        if encoded.digest() != digest:
            raise ValueError("The payload does not match its digest.")
    return encoded


@contextmanager
def open_payload(corpus: Corpus, digest: str) -> Iterator[tuple[Connection, int, dict[str, Any]]]:
    """Yield a read transaction, and the artifact's row id and manifest.

    Raise ArtifactDeletedError if it has no payload. A decoding error in the block is re-raised as
    CorruptArtifactError.
    """
    with corpus.database.read() as connection:
        row = connection.execute(
            _SELECT_MANIFEST, {"corpus_id": corpus.id, "digest": digest}
        ).first()
        description = f"{row.kind if row else 'artifact'} {digest[:12]}"
        if row is None or row.manifest is None:
            raise ArtifactDeletedError(f"The {description} is no longer in the store.")
        try:
            yield connection, row.id, json.loads(row.manifest)
        except (OSError, LookupError, TypeError, ValueError) as error:
            raise CorruptArtifactError(f"The stored {description} is damaged.") from error


def has_payloads(connection: Connection, corpus: Corpus, digests: Collection[str]) -> bool:
    """Return whether every artifact in `digests` still has its payload."""
    query = select(artifacts.c.digest).where(artifacts.c.manifest.is_not(None))
    return all(
        set(connection.scalars(query.where(_filter_digests(corpus, batch)))) == set(batch)
        for batch in iter_batches(digests)
    )


def get_artifact_ids(
    connection: Connection, corpus: Corpus, digests: Collection[str]
) -> dict[str, int]:
    """Return the row id of each artifact in `digests` that the corpus has."""
    query = select(artifacts.c.digest, artifacts.c.id)
    return {
        row.digest: row.id
        for batch in iter_batches(set(digests))
        for row in connection.execute(query.where(_filter_digests(corpus, batch)))
    }


def remove_payloads(connection: Connection, artifact_ids: Collection[int]) -> None:
    """Delete the manifests and chunks, and retain the rows that the lineage refers to."""
    clear_manifests = update(artifacts).values(manifest=None, bytes=0)
    for batch in iter_batches(artifact_ids):
        connection.execute(delete(chunks).where(chunks.c.artifact_id.in_(batch)))
        connection.execute(clear_manifests.where(artifacts.c.id.in_(batch)))


def _filter_digests(corpus: Corpus, digests: list[str]) -> ColumnElement[bool]:
    return (artifacts.c.corpus_id == corpus.id) & artifacts.c.digest.in_(digests)


def _upsert_artifact(
    connection: Connection,
    corpus: Corpus,
    run_id: int,
    digest: str,
    manifest: dict[str, Any],
    byte_count: int,
) -> int | None:
    """Insert the row or restore its manifest. Return None if a concurrent task stored it first."""
    payload = {"manifest": manifest, "bytes": byte_count}
    statement = build_upsert(connection, artifacts).values(
        corpus_id=corpus.id, digest=digest, kind=manifest["kind"], run_id=run_id, **payload
    )
    artifact_id: int | None = connection.scalar(
        statement.on_conflict_do_update(
            index_elements=["corpus_id", "digest"],
            set_=payload,
            where=artifacts.c.manifest.is_(None),
        ).returning(artifacts.c.id)
    )
    return artifact_id
