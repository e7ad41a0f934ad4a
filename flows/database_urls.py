"""Database URLs, with credentials held separately from the saved location."""

import os
import re
from pathlib import Path
from urllib.parse import quote, quote_plus

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError, DataError

from dccc_core.errors import InputError
from storage.url_secrets import list_url_secrets, render_public_url

SOURCE_VARIABLE = "DCCC_SOURCE_URL"
DESTINATION_VARIABLE = "DCCC_DESTINATION_URL"

_CONNECT_TIMEOUT_SECONDS = "15"

_registered_urls: dict[str, URL] = {}  # by public URL, in this process only


def register_credentials(raw_url: str) -> str:
    """Return `raw_url` without secrets, and register them for `get_full_url`."""
    url = _parse_url(raw_url)
    location = render_public_url(url)
    if list_url_secrets(url):
        _registered_urls[location] = url
    return location


def get_full_url(location: str, variable: str) -> URL:
    """Return `location` with the credentials of this process or of the environment `variable`."""
    if location in _registered_urls:
        return _registered_urls[location]
    # Whole URLs rather than a bare password, so that none is ever sent to another server.
    from_environment = map(_parse_url, os.environ.get(variable, "").split())
    return next(
        (url for url in from_environment if render_public_url(url) == location),
        _parse_url(location),
    )


def export_credentials(location: str, variable: str) -> None:
    """Add the full URL of `location` to the environment `variable`, for child processes."""
    url = get_full_url(location, variable)
    if list_url_secrets(url):
        full_url = url.render_as_string(hide_password=False)
        os.environ[variable] = f"{full_url} {os.environ.get(variable, '')}"


def add_postgresql_defaults(url: URL) -> URL:
    """Select psycopg and a connection timeout, unless `url` has its own."""
    url = url.set(query={"connect_timeout": _CONNECT_TIMEOUT_SECONDS, **url.query})
    return url.set(drivername="postgresql+psycopg") if url.drivername == "postgresql" else url


def describe_error(error: Exception, url: URL) -> str:
    """Return the first line of the driver's message, without secrets or values."""
    original = getattr(error, "orig", None) or error
    if isinstance(error, DataError):  # its message quotes the value
        return f"a value does not fit its type ({type(original).__name__})"
    message = str(original)
    for secret in list_url_secrets(url):
        for encoded in (secret, quote(secret, safe=""), quote_plus(secret)):
            message = message.replace(encoded, "***")
    return message.strip().partition("\n")[0].rstrip(".")


def _parse_url(raw_url: str) -> URL:
    malformed = InputError(
        "The database URL is malformed. Write it as postgresql://user@host:port/database, "
        "with each @ in a password as %40."
    )
    try:
        url = make_url(raw_url)
    except ArgumentError, ValueError:
        raise malformed from None
    if url.get_backend_name() == "sqlite":
        return url.set(database=str(Path(url.database or "").expanduser().resolve()))
    # After a stray @, the rest of a password would be parsed as the host name.
    credentials = raw_url.partition("://")[2].partition(":")[2]
    if credentials.count("@") > 1 or re.search(r"\?.*=.*@", raw_url):
        raise malformed
    return url.set(drivername="postgresql") if url.drivername == "postgres" else url
