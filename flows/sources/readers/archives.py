"""Opening files on disk and inside gzip and zip, within the limits."""

import gzip
import io
import stat
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

from dccc_core.errors import InputError
from dccc_core.text.cleaning import clean_text
from flows.sources import limits
from flows.sources.input_file import InputFile
from flows.sources.paths import is_ignored_path
from flows.sources.records import Source

OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def open_disk_file(path: Path, name: str, source: Source, named: bool = False) -> InputFile:
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise InputError(
            f"{name} is a symlinked or unreadable directory. Pass it as a separate source."
        )
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{name} is a pipe or a device. Save its content to a file.")
    if named and status.st_size == 0:
        raise InputError(f"{name} is empty. Export it again.")
    budget = limits.DecompressionBudget(name, status.st_size)
    return InputFile(name, lambda: path.open("rb"), source, budget, name, path, named)


def open_gzip_member(file: InputFile) -> InputFile:
    max_position = 0

    def count_bytes(position: int) -> None:
        # A reader may open the file several times, but each byte is counted once.
        nonlocal max_position
        file.budget.consume_bytes(max(0, position - max_position))
        max_position = max(max_position, position)

    return replace(
        file,
        open=lambda: io.BufferedReader(_GzipStream(file.open(), count_bytes), 1 << 16),
        format_name=file.format_name[: -len(".gz")],
        depth=_increment_depth(file),
    )


def iter_zip_members(file: InputFile) -> Iterator[InputFile]:
    depth = _increment_depth(file)
    with file.seekable() as stream, zipfile.ZipFile(stream) as archive:
        file.budget.consume_bytes(sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            member_path = clean_text(member.filename).replace("\\", "/")
            if not member_path.endswith("/") and not is_ignored_path(member_path):
                name = member_path if file.named else f"{file.name}/{member_path}"
                opener = partial(_open_member, archive, member, name)
                yield InputFile(name, opener, file.source, file.budget, name, depth=depth)


def check_zip(file: InputFile, stream: IO[bytes]) -> None:
    """Refuse an xlsx, docx or npz file that is too large, before a library unpacks it."""
    if stream.read(len(OLE_SIGNATURE)) == OLE_SIGNATURE:
        raise InputError(
            f"{file.name} is encrypted, or in an old Office format. "
            f"Save it as {file.suffix} without a password."
        )
    with zipfile.ZipFile(stream) as archive:
        file.budget.consume_bytes(sum(member.file_size for member in archive.infolist()))
    stream.seek(0)


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> IO[bytes]:
    if member.flag_bits & 1:
        raise InputError(f"{name} is encrypted. Unpack it with its password.")
    return archive.open(member)


def _increment_depth(file: InputFile) -> int:
    if file.depth >= limits.ARCHIVE_DEPTH:
        raise InputError(
            f"{file.name} is packed more than {limits.ARCHIVE_DEPTH} archives deep. Unpack it."
        )
    return file.depth + 1


class _GzipStream(io.RawIOBase):
    """A decompressing stream that reports its position after each read."""

    def __init__(self, compressed: IO[bytes], on_read: Callable[[int], None]) -> None:
        self._compressed, self._on_read = compressed, on_read
        self._gzip = gzip.GzipFile(fileobj=compressed, mode="rb")
        self._position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._gzip.readinto1(buffer)
        self._position += size
        self._on_read(self._position)
        return size

    def close(self) -> None:
        self._compressed.close()
        super().close()
