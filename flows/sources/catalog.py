"""The entry points for sources: resolve a location, list its partitions and read them."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from pydantic import ValidationError

from dccc_core.errors import InputError
from flows.sources import objects, paths
from flows.sources.formats import SUFFIXES, list_supported_options, read_file, read_object
from flows.sources.records import Columns, Cursor, Document, Item, Skip, Source, SourcePartition

_URL = re.compile(r"[\w+:]+://")
_CREDENTIALS = re.compile(r"(password|pwd)\s*=|:.*@", re.IGNORECASE)
_SQL_OPTIONS = ("table", "query", "cursor", "overlap")
_FORMATS = [suffix for suffix in SUFFIXES if suffix not in (".gz", ".zip")]
_SQLITE_SUFFIXES = (".db", ".sqlite", ".sqlite3")


def locate(location: str | os.PathLike[str], **options: Any) -> Source:
    """Return a validated source with an absolute location. A password stays in this process."""
    options = {name: value for name, value in options.items() if value is not None}
    if options.get("delimiter") in ("tab", r"\t"):
        options["delimiter"] = "\t"
    try:
        source = Source(location=_resolve_location(os.fspath(location)), **options)
    except ValidationError as error:
        detail = error.errors()[0]
        raise InputError(f"The option {detail['loc'][0]!r} is invalid: {detail['msg']}.") from None
    _check_options(source)
    return source


def list_partitions(
    source: Source, *, ignore: Collection[str | os.PathLike[str]], settle_seconds: float = 0
) -> list[SourcePartition]:
    """List the partitions without reading them. `ignore` holds the store's path."""
    if is_database(source):
        from flows.sources.sql.databases import list_result

        return list_result(source)
    if objects.is_object_url(source.location):
        return objects.list_objects(source.location)
    return paths.list_files(source.location, ignore, settle_seconds)


def read_partition(
    source: Source, partition: SourcePartition, cursor: str | None = None
) -> Iterator[Document | Skip | Cursor]:
    """Stream one partition. `cursor` is the value of the last `Cursor` whose rows were stored."""
    return (
        item for item in _iter_items(source, partition, cursor) if not isinstance(item, Columns)
    )


def detect_columns(source: Source, partition: SourcePartition) -> Columns | None:
    """Return the columns of the first table in `partition`, or None if it starts with no table."""
    first = next(
        (item for item in _iter_items(source, partition, None) if not isinstance(item, Skip)), None
    )
    return first if isinstance(first, Columns) else None


def check_options_apply(sources: Sequence[Source], requested: Sequence[Source]) -> None:
    """Raise if an option set in `requested` has no effect on any of `sources`."""
    unused = {name for source in requested for name in source.model_dump(exclude_defaults=True)}
    unused -= {"location", *_SQL_OPTIONS}
    if "date_order" in unused and not any(source.time for source in sources):
        raise InputError("--date-order applies to a time column. Name one with --time.")
    for source in sources:
        if is_database(source):
            unused -= list_supported_options("table.parquet", source) - {"format"}
        elif unused:
            # An empty directory may receive files of any format later.
            for path in [file.path for file in list_partitions(source, ignore=())] or ["any.zip"]:
                unused -= list_supported_options(path, source)
    if unused:
        options = ", ".join(f"--{name}".replace("_", "-") for name in sorted(unused))
        raise InputError(
            f"{options} would have no effect on the format "
            f"of {sources[0].location}. Remove it, or override a file's suffix with --format."
        )


def is_remote(source: Source) -> bool:
    """Return whether `source` is a database or an object store, which are too costly to poll."""
    return _URL.match(source.location) is not None


def is_database(source: Source) -> bool:
    return is_remote(source) and not objects.is_object_url(source.location)


def _iter_items(
    source: Source, partition: SourcePartition, cursor: str | None
) -> Iterator[Item | Cursor]:
    if is_database(source):
        from flows.sources.sql.databases import read_result

        return read_result(source, cursor)
    read = read_object if objects.is_object_url(source.location) else read_file
    return read(source, partition, named=partition.path == source.location)


def _resolve_location(location: str) -> str:
    if not location.strip() or "\0" in location:
        raise InputError(
            "The source has no usable name. Name a file, a directory or a database URL."
        )
    if objects.is_object_url(location):
        return objects.normalize_object_url(location)
    if not _URL.match(location):
        # Symlinks stay unresolved: latest.csv may point at another export tomorrow.
        path = os.path.abspath(os.path.expanduser(location))  # noqa: PTH100, PTH111
        if _CREDENTIALS.search(location) and not os.path.lexists(path):
            raise InputError(
                "The source is neither a file nor a URL. "
                "Write a database as postgresql://user@host:port/database."
            )
        if not path.lower().endswith(_SQLITE_SUFFIXES):
            return path
        location = f"sqlite:///{path}"
    from flows.database_urls import register_credentials

    return register_credentials(location)


def _check_options(source: Source) -> None:
    if source.format is not None and f".{source.format}" not in _FORMATS:
        formats = ", ".join(suffix[1:] for suffix in _FORMATS)
        raise InputError(f"--format must be one of {formats}; got {source.format!r}.")
    if source.table and source.query:
        raise InputError("--table and --query exclude each other. Give one of them.")
    if source.overlap is not None and not source.cursor:
        raise InputError("--overlap is a window behind a cursor. Name its column with --cursor.")
    for name in _SQL_OPTIONS:
        if getattr(source, name) is not None and not is_database(source):
            raise InputError(
                f"--{name} is for databases, and {source.location} is not one. "
                "Give a URL such as postgresql://user@host/database or sqlite:///file."
            )
    try:
        b"a".decode(source.encoding or "ascii", "replace")
    except LookupError, ValueError:
        raise InputError(
            f"There is no text encoding {source.encoding!r}. Name one such as utf-8 or cp1252."
        ) from None
