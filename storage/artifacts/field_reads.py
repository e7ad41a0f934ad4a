"""Reads single fields of an artifact. The digest covers all fields, so it is not verified."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, select

from dccc_core.stored_names import get_kind
from storage.artifacts.blobs import open_payload
from storage.artifacts.chunks import CHUNK_BYTES, decode_chunk, get_byte_planes, get_chunk_length
from storage.artifacts.codec import Buffer, Encoded, decode_artifact
from storage.artifacts.frames import FrameReader
from storage.corpus import Corpus
from storage.schema import chunks

_SELECT_CHUNK = select(chunks.c.data).where(
    *(chunks.c[name] == bindparam(name) for name in ("artifact_id", "buffer", "position"))
)


@dataclass(frozen=True)
class FieldReader:
    """Methods take a field's stored name, or the index of a buffer that `fields` refers to."""

    connection: Connection
    artifact_id: int
    fields: dict[str, Any]
    layouts: list[tuple[str, int]]  # the dtype and length of each buffer

    def read_planes(self, index: int) -> NDArray[np.uint8]:
        """Return the byte planes of a buffer, with shape (item size, item count)."""
        dtype, length = self.layouts[index]
        item_size = np.dtype(dtype).itemsize
        parts = [
            decode_chunk(self._read_chunk(index, position), position, item_size, length)
            for position in range(-(-length // get_chunk_length(item_size)))
        ]
        if len(parts) == 1:
            return parts[0]
        return np.hstack([np.empty((item_size, 0), np.uint8), *parts])

    def read_buffer(self, index: int) -> Buffer:
        dtype, length = self.layouts[index]
        buffer = np.zeros(length, dtype)
        for target, plane in zip(get_byte_planes(buffer), self.read_planes(index), strict=True):
            if plane.max(initial=0):  # the upper bytes of small integers are all zero
                target[:] = plane
        return buffer

    def read_artifact[T](self, cls: type[T], skipped_arrays: Collection[str]) -> T:
        """Return the artifact, with default values for the fields `skipped_arrays`."""
        skipped = {self.fields[name]["array"] for name in skipped_arrays}
        buffers = [
            np.empty(0) if index in skipped else self.read_buffer(index)
            for index in range(len(self.layouts))
        ]
        fields = {name: tree for name, tree in self.fields.items() if name not in skipped_arrays}
        manifest = {"kind": get_kind(cls), "value": {"fields": fields}}
        return decode_artifact(Encoded(manifest, buffers), cls)

    def read_strings(self, name: str) -> Any:
        """Return a list of strings as an Arrow array."""
        if isinstance(tree := self.fields[name], list):
            return pa.array(tree, pa.large_string())
        ends, characters = map(self.read_buffer, tree["strings"])
        buffers = pa.py_buffer(ends), pa.py_buffer(characters)
        return pa.LargeStringArray.from_buffers(len(ends) - 1, *buffers)

    def read_string_rows(self, name: str, rows: NDArray[np.int64]) -> list[str]:
        """Return the items `rows` of a list of strings, decoding only the frames that hold them."""
        if isinstance(tree := self.fields[name], list):
            return [tree[row] for row in rows.tolist()]
        ends_index, index = tree["strings"]
        ends, byte_count = self.read_buffer(ends_index), self.layouts[index][1]
        readers: dict[int, FrameReader] = {}

        def iter_parts(start: int, stop: int) -> Iterator[bytes]:
            for position in range(start // CHUNK_BYTES, -(-stop // CHUNK_BYTES)):
                offset = position * CHUNK_BYTES
                if position not in readers:
                    length = min(CHUNK_BYTES, byte_count - offset)
                    readers[position] = FrameReader(self._read_chunk(index, position), length)
                yield readers[position].read_range(max(0, start - offset), stop - offset)

        spans = zip(ends[rows].tolist(), ends[rows + 1].tolist(), strict=True)
        return [b"".join(iter_parts(*span)).decode() for span in spans]

    def _read_chunk(self, index: int, position: int) -> bytes:
        key = {"artifact_id": self.artifact_id, "buffer": index, "position": position}
        data: bytes | None = self.connection.scalar(_SELECT_CHUNK, key)
        if data is None:
            raise ValueError(f"Chunk {position} of buffer {index} is missing.")
        return data


@contextmanager
def open_fields(corpus: Corpus, digest: str) -> Iterator[FieldReader]:
    with open_payload(corpus, digest) as (connection, artifact_id, manifest):
        yield FieldReader(connection, artifact_id, manifest["value"]["fields"], manifest["buffers"])
