"""Resolves the location of a store, which is a path or a database URL."""

import os
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from dccc_core.errors import InputError
from storage.url_secrets import render_public_url

STORE_VARIABLE = "DCCC_STORE"


def resolve_store_url(location: str | os.PathLike[str] | None) -> URL:
    """Resolve `location`, else DCCC_STORE, else ./dccc.db, to an absolute URL."""
    raw_location = os.fspath(location or os.environ.get(STORE_VARIABLE) or "dccc.db")
    if "://" not in raw_location:
        return _build_sqlite_url(raw_location)
    try:
        url = make_url(raw_location)
    except ArgumentError, ValueError:
        raise InputError(
            "The store's URL is malformed. Write it as postgresql://user@host:port/database."
        ) from None
    backend = url.get_backend_name()
    if backend in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if backend == "sqlite":
        return _build_sqlite_url(url.database or ":memory:")
    raise InputError(f"A store is a SQLite file or a PostgreSQL database; got {backend!r}.")


def get_store_file(url: URL) -> Path | None:
    """Return the path of a SQLite store, or None for PostgreSQL."""
    return Path(url.database or "") if url.drivername == "sqlite" else None


def get_public_name(url: URL) -> str:
    """Return the store's path, or its URL without secrets."""
    if path := get_store_file(url):
        return str(path)
    return render_public_url(url.set(drivername="postgresql"))


def _build_sqlite_url(path: str) -> URL:
    if path == ":memory:":
        raise InputError("A store cannot be ':memory:', because it must persist. Use a file path.")
    return URL.create("sqlite", database=str(Path(path).expanduser().resolve()))
