"""One file to read, on disk or inside an archive."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import IO

from dccc_core.errors import InputError
from flows.sources import limits
from flows.sources.decoding import BOM, build_encoding_error, decode_text, detect_encoding
from flows.sources.records import Source

_BLOCK_BYTES = 1 << 20


def get_suffix(name: str, source: Source) -> str:
    """Return the suffix that selects the reader. `source.format` overrides all but an archive's."""
    suffix = PurePosixPath(name).suffix.lower()
    return f".{source.format}" if source.format and suffix not in (".gz", ".zip") else suffix


@dataclass(frozen=True)
class InputFile:
    name: str  # relative to the source; the id if the file is one document
    open: Callable[[], IO[bytes]]
    source: Source
    budget: limits.DecompressionBudget
    format_name: str  # `name` without ".gz" after decompression
    path: Path | None = None  # on disk, to find side files
    named: bool = False  # the source is this file, not a directory or a glob
    depth: int = 0  # the number of enclosing archives
    start: tuple[int, int] | None = None  # see `SourcePartition.start`

    @property
    def suffix(self) -> str:
        return get_suffix(self.format_name, self.source)

    def read_bytes(self, limit: int | None = None) -> bytes:
        limit = limit or limits.WHOLE_FILE_BYTES
        content = io.BytesIO()
        with self.open() as stream:
            while block := stream.read(_BLOCK_BYTES):
                content.write(block)
                if content.tell() > limit:
                    raise InputError(
                        f"{self.name} is larger than the limit of {limit // 10**6:,} MB "
                        "for its format. Split it."
                    )
        return content.getvalue()

    def seekable(self) -> IO[bytes]:
        """Open the file for random access, which loads a compressed file into memory."""
        return self.open() if self.depth == 0 else io.BytesIO(self.read_bytes())

    def text(self, limit: int | None = None) -> str:
        return decode_text(self.read_bytes(limit), self.source.encoding, self.name)

    def iter_lines(self, offset: int = 0) -> Iterator[str | None]:
        """Yield the lines from byte `offset`, with None for a line that exceeds the size limit."""
        limit = limits.DOCUMENT_CHARACTERS
        errors = "replace" if self.source.encoding else "strict"
        with io.TextIOWrapper(self.open(), self._encoding, errors) as stream:
            if offset:
                stream.buffer.seek(offset)
            chunks = iter(partial(stream.readline, limit), "")
            try:
                for index, line in enumerate(chunks):
                    if len(line) < limit or line.endswith("\n"):
                        yield line if index else line.removeprefix(BOM)
                    else:
                        any(chunk.endswith("\n") for chunk in chunks)  # discard the remainder
                        yield None
            except UnicodeDecodeError:
                raise build_encoding_error(self.name, f"is not all {self._encoding}") from None

    @cached_property
    def _encoding(self) -> str:
        if self.source.encoding:
            return self.source.encoding
        with self.open() as stream:
            # Blocks end with a line, so that no multibyte character is split.
            blocks = iter(lambda: stream.read(_BLOCK_BYTES) + stream.readline(_BLOCK_BYTES), b"")
            sample = next(blocks, b"")
            # ASCII does not identify an encoding, and a spreadsheet's first accent may come late.
            if self.suffix in (".csv", ".tsv") and sample.isascii() and b"\0" not in sample[:4]:
                sample = next((block for block in blocks if not block.isascii()), sample)
        return detect_encoding(sample, self.name)
