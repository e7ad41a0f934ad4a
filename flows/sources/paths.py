"""Expands a path, directory or glob into its files."""

import glob
import os
import re
import time
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from flows.sources.records import SourceNotFoundError, SourcePartition

LABEL_SUFFIXES = (".rclass",)
TERM_SUFFIXES = (".clabel", ".terms")
_MATRIX = re.compile(r"(.*)(\.mat|\.mtx|\.npz)(\.gz)?", re.IGNORECASE | re.DOTALL)
_IGNORED_NAME = re.compile(
    r"""^(\.|~\$|\#.*\#$) | ~$
    | ^(__MACOSX|__pycache__|Thumbs\.db|desktop\.ini|\$RECYCLE\.BIN)$
    | ^_(delta_log|change_data|spark_metadata|temporary|symlink_format_manifest|SUCCESS)$
    | ^_((common_)?metadata|(committed|started)_[^.]*)$ | _\$folder\$$
    | \.(part|partial|filepart|crdownload|download|tmp|temp|swp|lock)$
    | \.(rclass|rlabel|clabel|terms)(\.gz)?$""",
    re.IGNORECASE | re.VERBOSE,
)
_STORE_COMPANION = r"(-(wal|shm|journal|lock.*|serve.*))?(/.*)?"


def is_ignored_path(relative: str) -> bool:
    """Return whether the file or a parent directory is hidden, temporary or a side file."""
    return any(_IGNORED_NAME.search(name) for name in relative.split("/") if name.strip("."))


def is_glob(location: str) -> bool:
    return glob.has_magic(location) and not os.path.lexists(location)


def _find_root(location: str) -> Path:
    """Return `location` itself, or the directory in which its glob starts."""
    path = Path(location)
    return next(parent for parent in (path, *path.parents) if not is_glob(str(parent)))


def find_side_files(matrix: Path, suffixes: Sequence[str]) -> list[Path]:
    """Return the side files of `matrix`, such as a.mat.rclass or a.rclass.gz for a.mat."""
    if not (match := _MATRIX.fullmatch(matrix.name)):
        return []
    stems = dict.fromkeys([match[1] + match[2], match[1], matrix.name])
    names = (stem + suffix + end for stem in stems for suffix in suffixes for end in ("", ".gz"))
    return [path for path in map(matrix.with_name, names) if path.is_file()]


def list_files(
    location: str, ignore: Collection[str | os.PathLike[str]], settle_seconds: float
) -> list[SourcePartition]:
    base = _find_root(location)
    if not os.path.exists(base):  # noqa: PTH110 - Path.exists raises when access is denied
        raise SourceNotFoundError(
            f"{base} does not exist. Check the path, and that its disk is mounted."
        )
    if not base.is_dir():
        return [_build_partition(str(base), base.name, settle_seconds)]
    if not os.access(base, os.R_OK | os.X_OK):
        raise SourceNotFoundError(f"{base} may not be read. Check its permissions.")
    # Resolved, so that the store is recognised whatever links lead to it.
    directory = str(base.resolve())
    store_pattern = "|".join(
        re.escape(os.path.realpath(path)) + _STORE_COMPANION for path in ignore
    )
    candidates = (
        _iter_glob_matches(directory, os.path.relpath(location, base))
        if is_glob(location)
        else _walk_directory(directory)
    )
    start = len(directory.rstrip("/")) + 1
    paths = sorted(path for path in set(candidates) if not re.fullmatch(store_pattern, path))
    if not paths and is_glob(location):
        raise SourceNotFoundError(f"No file matches {location}. Check the pattern.")
    return [_build_partition(path, path[start:], settle_seconds) for path in paths]


def _iter_glob_matches(directory: str, pattern: str) -> Iterator[str]:
    for name in glob.iglob(pattern, root_dir=directory, recursive=True):  # noqa: PTH207
        if not is_ignored_path(name):
            path = Path(directory, name)
            yield from _walk_directory(str(path)) if path.is_dir() else [str(path)]


def _walk_directory(directory: str) -> Iterator[str]:
    """Yield every file, and every unreadable directory so that it is reported as skipped."""
    try:
        with os.scandir(directory) as listing:
            children = [child for child in listing if not _IGNORED_NAME.search(child.name)]
    except OSError:
        yield directory
        return
    for child in children:
        yield from (
            _walk_directory(child.path) if child.is_dir(follow_symlinks=False) else [child.path]
        )


def _build_partition(path: str, name: str, settle_seconds: float) -> SourcePartition:
    name = os.fsencode(name).decode(errors="backslashreplace")
    file = Path(path)
    try:
        stats = [
            member.stat()
            for member in (file, *find_side_files(file, LABEL_SUFFIXES + TERM_SUFFIXES))
        ]
    except OSError:
        return SourcePartition(name, None, 0.0, path=path)
    # The change time detects an edit that preserved the modification time.
    fingerprint = " ".join(f"{s.st_size}:{s.st_mtime_ns}:{s.st_ctime_ns}" for s in stats)
    modified = max(s.st_mtime for s in stats)
    return SourcePartition(
        name, fingerprint, modified, abs(time.time() - modified) < settle_seconds, path
    )
