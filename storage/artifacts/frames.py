"""Splits a chunk of bytes into independent zstd frames, so that one text can be read alone.

A skippable frame lists the frames' offsets. Any zstd decoder reads the whole as one stream.
"""

import struct

import numpy as np
import pyarrow as pa

# Smaller frames compress worse. This size costs about 2%.
FRAME_BYTES = 256 * 2**10

_HEADER = struct.Struct("<II")  # the magic number, and the size of the offset table
_SKIPPABLE_MAGIC = 0x184D2A50


def compress_frames(codec: pa.Codec, data: memoryview) -> bytes:
    frames = [
        codec.compress(data[start : start + FRAME_BYTES], asbytes=True)
        for start in range(0, len(data), FRAME_BYTES)
    ]
    table = np.cumsum([0, *map(len, frames)]).astype("<u4").tobytes()
    return b"".join([_HEADER.pack(_SKIPPABLE_MAGIC, len(table)), table, *frames])


class FrameReader:
    """Reads byte ranges of a chunk of `length` bytes. A chunk without a table is one frame."""

    def __init__(self, data: bytes, length: int) -> None:
        self._data, self._length = memoryview(data), length
        self._frame_bytes, self._offsets = length, [0, len(data)]
        self._frames: dict[int, memoryview] = {}
        magic, table_size = _HEADER.unpack_from(data)
        if magic == _SKIPPABLE_MAGIC:
            table = np.frombuffer(data, "<u4", table_size // 4, _HEADER.size)
            self._frame_bytes = FRAME_BYTES
            self._offsets = (table + _HEADER.size + table_size).tolist()

    def read_range(self, start: int, stop: int) -> bytes:
        size = self._frame_bytes
        return b"".join(
            self._decode_frame(index)[max(0, start - index * size) : stop - index * size]
            for index in range(start // size, -(-min(stop, self._length) // size))
        )

    def _decode_frame(self, index: int) -> memoryview:
        if index not in self._frames:
            frame = self._data[self._offsets[index] : self._offsets[index + 1]]
            length = min(self._frame_bytes, self._length - index * self._frame_bytes)
            self._frames[index] = memoryview(pa.decompress(frame, length, "zstd"))
        return self._frames[index]
