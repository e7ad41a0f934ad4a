"""Reads selected rows of a large artifact, decoding only the chunks that hold them."""

from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sqlalchemy import Connection, select

from storage.artifacts.blobs import open_payload
from storage.artifacts.chunks import decode_chunk, get_byte_planes, get_chunk_length
from storage.artifacts.codec import Buffer, Encoded, decode_artifact, map_stored_names
from storage.corpus import Corpus
from storage.schema import chunks


def load_artifact_rows[T](
    corpus: Corpus, digest: str, cls: type[T], fields: Collection[str], rows: ArrayLike
) -> T:
    """Load the artifact with only `rows` of the array attributes named in `fields`.

    The digest covers the whole payload, so it is not verified.
    """
    row_indices = np.asarray(rows, np.int64)
    stored_names = {name: stored for stored, name in map_stored_names(cls).items()}
    stored_fields = [stored_names[name] for name in fields]
    with open_payload(corpus, digest) as (connection, artifact_id, manifest):
        indices_by_buffer = {}
        # An artifact of an earlier format may lack a field that has a default.
        for name in manifest["value"]["fields"].keys() & stored_fields:
            array = manifest["value"]["fields"][name]
            width = int(np.prod(array["shape"][1:]))
            indices = row_indices[:, None] * width + np.arange(width)
            indices_by_buffer[array["array"]] = indices.ravel()
            array["shape"][0] = len(row_indices)
        buffers = [
            _read_items(connection, artifact_id, index, dtype, length, indices_by_buffer.get(index))
            for index, (dtype, length) in enumerate(manifest["buffers"])
        ]
    return decode_artifact(Encoded(manifest, buffers), cls)


def _read_items(
    connection: Connection,
    artifact_id: int,
    buffer_index: int,
    dtype: str,
    length: int,
    indices: NDArray[np.int64] | None,
) -> Buffer:
    """Read the items of one buffer at `indices`, or all its items if that is None."""
    indices = np.arange(length) if indices is None else indices
    items = np.empty(len(indices), dtype)
    positions, offsets = np.divmod(indices, get_chunk_length(items.itemsize))
    unread_positions = set(np.unique(positions).tolist())
    query = select(chunks.c.position, chunks.c.data).where(
        chunks.c.artifact_id == artifact_id,
        chunks.c.buffer == buffer_index,
        chunks.c.position.in_(sorted(unread_positions)),
    )
    with connection.execute(query.execution_options(yield_per=8)) as chunk_rows:
        for position, data in chunk_rows:
            planes = decode_chunk(data, position, items.itemsize, length)
            in_chunk = positions == position
            get_byte_planes(items)[:, in_chunk] = planes[:, offsets[in_chunk]]
            unread_positions.remove(position)
    if unread_positions:
        raise ValueError(f"Chunk {min(unread_positions)} is missing.")
    return items
