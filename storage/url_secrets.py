"""Finds and removes the passwords, tokens and keys in a database URL."""

import re

from sqlalchemy import URL

_SECRET_KEY = re.compile(
    r"pass(?!file)|pwd|secret|token|credential|(api|private|access|client|server)_?key",
    re.IGNORECASE,
)
# A query value can be a whole connection string, as in `odbc_connect`.
_SECRET_VALUE = re.compile(r"(password|pwd)\s*=|://.*@", re.IGNORECASE)


def render_public_url(url: URL) -> str:
    """Render `url` without its password and without the query parameters that hold secrets."""
    query = {
        key: values
        for key, values in url.normalized_query.items()
        if not any(_is_secret(key, value) for value in values)
    }
    public = URL.create(url.drivername, url.username, None, url.host, url.port, url.database, query)
    return public.render_as_string()


def list_url_secrets(url: URL) -> list[str]:
    """Return the password of `url` and the values of its secret query parameters."""
    query_secrets = (
        value
        for key, values in url.normalized_query.items()
        for value in values
        if _is_secret(key, value)
    )
    return [secret for secret in (url.password, *query_secrets) if secret]


def _is_secret(key: str, value: str) -> bool:
    return bool(_SECRET_KEY.search(key) or _SECRET_VALUE.search(value))
