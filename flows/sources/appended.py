"""Append detection for large tables, so that only their new lines are parsed."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
from xxhash import xxh3_128

from flows.sources.records import SourcePartition

# Parsing a smaller file again takes under a second.
MIN_BYTES = 16_000_000
_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson")
_BLOCK_BYTES = 1 << 18


@dataclass(frozen=True)
class AppendCheckpoint:
    """The size, line count and hash of a file's prefix of complete lines."""

    size: int
    lines: int
    digest: str

    def __str__(self) -> str:
        return json.dumps([self.size, self.lines, self.digest])


def find_unread_part(
    part: SourcePartition, cursor: str | None
) -> tuple[SourcePartition, AppendCheckpoint | None]:
    """Return `part` from the end of `cursor` if that prefix is intact, and the new checkpoint."""
    path = Path(part.path)
    if path.suffix.lower() not in _SUFFIXES or not path.is_file():
        return part, None
    previous = AppendCheckpoint(*json.loads(cursor)) if cursor else None
    try:
        with path.open("rb") as file:
            size = path.stat().st_size
            if size < MIN_BYTES or b"\0" in file.peek():  # UTF-16 cannot be decoded from an offset
                return part, None
            if previous and (hasher := _verify_prefix(file, previous)):
                rest = replace(part, start=(previous.size, previous.lines + 1))
                return rest, _compute_checkpoint(file, size, hasher, previous.lines)
            file.seek(0)
            return part, _compute_checkpoint(file, size, xxh3_128(), 0)
    except OSError:
        return part, None  # the reader reports the cause


def is_whole_file(checkpoint: AppendCheckpoint, part: SourcePartition) -> bool:
    """Return False if the file has grown since `checkpoint`, such as during the read."""
    path = Path(part.path)
    return path.is_file() and path.stat().st_size == checkpoint.size


def _verify_prefix(file: BinaryIO, checkpoint: AppendCheckpoint) -> xxh3_128 | None:
    """Return the hasher of the prefix up to `checkpoint`, or None if the prefix has changed."""
    hasher = xxh3_128()
    for block in _iter_blocks(file, checkpoint.size):
        hasher.update(block)
    return hasher if hasher.hexdigest() == checkpoint.digest else None


def _compute_checkpoint(
    file: BinaryIO, size: int, hasher: xxh3_128, lines: int
) -> AppendCheckpoint | None:
    """Hash from the current line to `size`. Return None if the last line is incomplete."""
    last = b"\n"
    for block in _iter_blocks(file, size):
        hasher.update(block)
        # Several times quicker than `bytes.count`.
        lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
        lines -= last == b"\r" and block.startswith(b"\n")
        if b"\r" in block:
            lines += block.count(b"\r") - block.count(b"\r\n")
        last = block[-1:]
    return AppendCheckpoint(file.tell(), lines, hasher.hexdigest()) if last == b"\n" else None


def _iter_blocks(file: BinaryIO, end: int) -> Iterator[bytes]:
    while block := file.read(min(_BLOCK_BYTES, max(0, end - file.tell()))):
        yield block
