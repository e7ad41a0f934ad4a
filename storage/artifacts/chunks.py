"""The chunk format: up to CHUNK_BYTES of one array, byte-shuffled and compressed with zstd.

Shuffling stores the first byte of every item, then the second, and so on. Such byte planes
compress far better than interleaved items.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from storage.artifacts.codec import Buffer
from storage.artifacts.frames import FRAME_BYTES, compress_frames

# Both databases limit a single value to about 1 GB.
CHUNK_BYTES = 4 * 2**20


def count_chunks(buffer: Buffer) -> int:
    return -(-buffer.nbytes // CHUNK_BYTES)


def get_chunk_length(item_size: int) -> int:
    """Return the number of items in a full chunk."""
    return CHUNK_BYTES // item_size


def get_byte_planes(buffer: Buffer) -> NDArray[np.uint8]:
    """Return a view of the one-dimensional `buffer` with shape (item size, item count)."""
    return buffer.view(np.uint8).reshape(-1, buffer.itemsize).T


def get_chunk_planes(buffer: Buffer, position: int) -> NDArray[np.uint8]:
    """Return a view of the byte planes of chunk `position` of `buffer`."""
    length = get_chunk_length(buffer.itemsize)
    return get_byte_planes(buffer[position * length : (position + 1) * length])


def encode_chunks(buffer: Buffer) -> Iterator[bytes]:
    codec = pa.Codec("zstd", compression_level=1)
    for position in range(count_chunks(buffer)):
        planes = np.ascontiguousarray(get_chunk_planes(buffer, position))
        if buffer.itemsize == 1 and planes.size > FRAME_BYTES:
            yield compress_frames(codec, planes[0].data)
        else:
            yield codec.compress(planes.data, asbytes=True)


def decode_chunk(
    data: bytes, position: int, item_size: int, buffer_length: int
) -> NDArray[np.uint8]:
    """Return the byte planes of chunk `position` of an array of `buffer_length` items."""
    full_length = get_chunk_length(item_size)
    length = min(full_length, buffer_length - position * full_length)
    if length <= 0:
        raise ValueError(f"Chunk {position} is past the end of its array.")
    planes = np.frombuffer(pa.decompress(data, length * item_size, "zstd"), np.uint8)
    return planes.reshape(item_size, length)
