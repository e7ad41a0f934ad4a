"""Read-only connections to source databases, with secrets redacted from errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy import exc

from dccc_core.errors import InputError
from flows.database_urls import (
    SOURCE_VARIABLE,
    add_postgresql_defaults,
    describe_error,
    get_full_url,
)
from flows.sources.records import Source, SourceNotFoundError

_READ_ONLY = dict.fromkeys(
    ["postgresql", "mysql", "mariadb", "oracle"], "SET TRANSACTION READ ONLY"
)
# By SQLAlchemy driver name, where the package on PyPI has another name.
_DRIVER_PACKAGES = {
    "psycopg": "psycopg[binary]", "psycopg2": "psycopg2-binary", "mysqldb": "mysqlclient",
    "mysqlconnector": "mysql-connector-python", "mariadbconnector": "mariadb",
    "mssqlpython": "mssql-python",
}  # fmt: skip


@contextmanager
def connect(source: Source) -> Iterator[sa.Connection]:
    """Open a connection whose transaction is never committed."""
    url = get_full_url(source.location, SOURCE_VARIABLE)
    engine = _create_engine(url, source.location)
    try:
        connection = engine.connect()
    except Exception as error:  # drivers reject bad parameters with errors of their own
        raise SourceNotFoundError(
            f"Cannot connect to {source.location}: {describe_error(error, url)}. Passwords are "
            f"never saved: if it needs one, put the whole URL in {SOURCE_VARIABLE}, or use the "
            "driver's own way, such as PGPASSWORD or ~/.pgpass."
        ) from None
    try:
        with connection:
            if statement := _READ_ONLY.get(engine.dialect.name):
                connection.exec_driver_sql(statement)
            _register_lenient_loaders(connection)
            yield connection
    except exc.SQLAlchemyError as error:
        raise InputError(
            f"{source.location} could not be read: {describe_error(error, url)}. "
            "Check the table or the SELECT, and the read permission."
        ) from None


def _create_engine(url: sa.URL, location: str) -> sa.Engine:
    backend = url.get_backend_name()
    if backend == "sqlite":
        path = Path(url.database or "")
        if not path.is_file():
            raise SourceNotFoundError(f"{path} is not a database file. Check the path.")
        url = url.set(database=path.as_uri(), query={"mode": "ro", "uri": "true"})
    elif backend == "postgresql":
        url = add_postgresql_defaults(url)
    try:
        return sa.create_engine(url, poolclass=sa.NullPool)
    except ImportError:
        package = _DRIVER_PACKAGES.get(url.get_driver_name(), url.get_driver_name())
        raise InputError(f'{location} needs a driver. Run: pip install "{package}"') from None
    except exc.ArgumentError, ValueError, TypeError:
        raise InputError(
            f"{location} is not a database that SQLAlchemy knows. "
            "Check the URL or install its dialect. A file on the web must be downloaded first."
        ) from None


def _register_lenient_loaders(connection: sa.Connection) -> None:
    """Keep a value that Python cannot represent from aborting the read and being logged."""
    driver: Any = connection.connection.driver_connection
    if connection.dialect.name == "sqlite":
        driver.text_factory = lambda data: data.decode(errors="replace")
    elif connection.dialect.driver == "psycopg":
        import psycopg

        class LenientTimeLoader(psycopg.adapt.Loader):
            """Loads None for 'infinity', and for years before 1 or after 9999."""

            def __init__(self, oid: int, context: Any = None) -> None:
                super().__init__(oid, context)
                default_loader: Any = psycopg.adapters.get_loader(oid, self.format)
                self._load = default_loader(oid, context).load

            def load(self, data: Any) -> object:
                try:
                    return self._load(data)
                except psycopg.DataError:
                    return None

        for type_name in "date", "timestamp", "timestamptz":
            driver.adapters.register_loader(type_name, LenientTimeLoader)
