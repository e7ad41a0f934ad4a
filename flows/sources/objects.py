"""Lists and downloads the objects of a bucket through fsspec."""

import glob
import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from dccc_core.errors import InputError
from flows.sources import limits
from flows.sources.input_file import InputFile
from flows.sources.paths import is_ignored_path
from flows.sources.records import Skip, Source, SourceNotFoundError, SourcePartition

_PACKAGES = {"s3": "s3fs", "gs": "gcsfs", "az": "adlfs"}  # by URL scheme
_CREDENTIALS = re.compile(r"^[^/]*[:@]|[?&][\w-]*(key|secret|token|sig|credential)[\w-]*=", re.I)


class UnavailableObjectError(Exception):
    """An object was deleted, archived or denied. Its content may be unchanged on a retry."""


class TransientSkip(Skip):
    """A skipped object that the next run reads again, even if it has not changed."""


def is_object_url(location: str) -> bool:
    scheme, separator, _ = location.partition("://")
    return bool(separator) and scheme.lower() in _PACKAGES


def normalize_object_url(location: str) -> str:
    """Return `location` without a trailing slash. Raise InputError if it holds credentials."""
    scheme, _, path = location.partition("://")
    if _CREDENTIALS.search(path):
        raise InputError(
            f"An object store's URL must not hold credentials. Write it as {scheme}://bucket/key, "
            "and set them in the environment, such as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    bucket = path.partition("/")[0]
    if not bucket or glob.has_magic(bucket):
        raise InputError(f"{location} names no single bucket. Write it as {scheme}://bucket/key.")
    return f"{scheme.lower()}://{path.rstrip('/')}"


def list_objects(location: str) -> list[SourcePartition]:
    """List the one object at `location`, or those under its prefix or matching its glob."""
    scheme, _, path = location.partition("://")
    literal = re.split(r"[*?\[]", path)[0]
    is_glob = literal != path
    root, _, prefix = literal.rpartition("/") if is_glob else (path, "", "")
    filesystem = _get_filesystem(location)
    try:
        entries = filesystem.find(root, detail=True, prefix=prefix)
    except Exception as error:  # each client library has its own exception types
        raise SourceNotFoundError(
            f"Cannot list {location}: {_describe_error(error)}. Check the bucket, and the "
            "credentials and endpoint in the environment."
        ) from None
    # A key that ends with a slash is a directory marker.
    entries = {
        key: entry
        for key, entry in entries.items()
        if entry["type"] == "file" and not key.endswith("/")
    }
    if path in entries:
        return [_build_partition(scheme, path, path.rpartition("/")[2], entries[path])]
    if is_glob:
        matched = [key for key in entries if key.startswith(f"{path}/")]  # such as "2024 [old]/"
        pattern = re.compile(glob.translate(path, recursive=True, include_hidden=True, seps="/"))
        matched = matched or [key for key in entries if _matches_key_or_parent(pattern, key)]
        entries = {key: entries[key] for key in matched}
    if not entries:
        raise SourceNotFoundError(f"No object matches {location}. Check the key or the pattern.")
    return [
        _build_partition(scheme, key, name, entry)
        for key, entry in sorted(entries.items())
        if not is_ignored_path(name := key[len(root) + 1 :])
    ]


@contextmanager
def download_object(source: Source, partition: SourcePartition, named: bool) -> Iterator[InputFile]:
    """Download the object once, since a reader may open its file several times.

    Raises:
        UnavailableObjectError: The store refused this object.
        ConnectionError: The download failed for any other reason.
    """
    filesystem = _get_filesystem(partition.path)
    # The file has no name, so a killed process leaves no document behind.
    with tempfile.TemporaryFile() as file:
        try:
            with filesystem.open(partition.path, "rb") as stream:
                shutil.copyfileobj(stream, file)
        except (FileNotFoundError, PermissionError) as error:
            raise UnavailableObjectError(
                f"{partition.name} cannot be downloaded: {_describe_error(error)}. "
                "Check its permissions and its storage class."
            ) from None
        except Exception as error:
            raise ConnectionError(
                f"The download of {partition.path} failed: {_describe_error(error)}."
            ) from None
        file.flush()
        if named and not file.tell():
            raise InputError(f"{partition.name} is empty. Export it again.")

        def open_stream() -> IO[bytes]:
            return io.BufferedReader(_FileView(file.fileno()), 1 << 16)

        budget = limits.DecompressionBudget(partition.name, file.tell())
        yield InputFile(partition.name, open_stream, source, budget, partition.name, named=named)


def _get_filesystem(location: str) -> Any:
    import fsspec

    scheme = location.partition("://")[0]
    try:
        # A cached listing would hide new objects from a long-lived process.
        return fsspec.filesystem(scheme, use_listings_cache=False)
    except ImportError:
        raise InputError(
            f"{scheme}:// sources need {_PACKAGES[scheme]}. Run: pip install {_PACKAGES[scheme]}"
        ) from None


def _matches_key_or_parent(pattern: re.Pattern[str], key: str) -> bool:
    names = key.split("/")
    return any(pattern.match("/".join(names[:count])) for count in range(len(names), 1, -1))


def _build_partition(scheme: str, key: str, name: str, entry: dict[str, Any]) -> SourcePartition:
    modified = entry.get("LastModified") or entry.get("mtime") or entry["last_modified"]
    # An upload is atomic, so an object is never busy. Its ETag changes with its content.
    fingerprint = f"{entry['size']}:{entry.get('ETag') or entry['etag']}"
    return SourcePartition(name, fingerprint, modified.timestamp(), path=f"{scheme}://{key}")


def _describe_error(error: Exception) -> str:
    """Return the first line of the message, without the query of a signed URL."""
    message = str(error).strip().partition("\n")[0] or type(error).__name__
    if isinstance(error, FileNotFoundError):
        message = "it does not exist"
    return re.sub(r"\?[^\s\"']+", "", message).rstrip(".")


class _FileView(io.RawIOBase):
    """A stream with its own position over a shared file descriptor, which it does not close."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._position = descriptor, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = os.preadv(self._descriptor, [buffer], self._position)
        self._position += size
        return size

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = 0, self._position, os.fstat(self._descriptor).st_size
        if origins[whence] + offset < 0:
            raise OSError("Cannot seek before the start of the file.")
        self._position = origins[whence] + offset
        return self._position
