"""Tables and queries, read through SQLAlchemy."""

import re
import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

import sqlalchemy as sa

from dccc_core.errors import InputError
from flows.sources.records import (
    Columns,
    Cursor,
    Item,
    Row,
    Source,
    SourceNotFoundError,
    SourcePartition,
)
from flows.sources.sql.connections import connect
from flows.sources.sql.cursors import HighWaterMark
from flows.sources.tabular.columns import require_column
from flows.sources.tabular.tables import SAMPLE_ROWS, Table, read_table

_SYSTEM_SCHEMAS = ("information_schema", "mysql", "performance_schema", "sys")
_MAX_LISTED_TABLES = 100
# By dialect, the queries that are invalid as subqueries and are therefore sent unwrapped.
_UNNESTABLE = {
    "mssql": re.compile(r"(?is)(?:\s|;|--[^\n]*+|/\*.*?\*/)*+(WITH\b|SELECT\b.*\bORDER\s+BY\b)")
}


def list_result(source: Source) -> list[SourcePartition]:
    with connect(source) as connection:
        _build_from_clause(connection, source)
    return [SourcePartition(source.table or "query", None, time.time())]


def read_result(source: Source, saved: str | None) -> Iterator[Item | Cursor]:
    name = f"The table {source.table}" if source.table else "The query"
    with connect(source) as connection:
        from_clause, primary_key = _build_from_clause(connection, source)
        select_all = sa.select(sa.text("*")).select_from(from_clause)
        pattern = _UNNESTABLE.get(connection.dialect.name)
        if source.query and pattern and pattern.match(source.query):
            if source.cursor:
                raise InputError(
                    "--cursor filters the query as a subquery, where this database allows neither "
                    "WITH nor ORDER BY. Remove the clause, or read a view with --table."
                )
            query = sa.text(source.query.replace(":", r"\:"))
            yield from read_table(Table(name, lambda: _iter_rows(source, query)), source)
            return
        header = list(connection.execute(select_all.where(sa.false())).keys())
        if len(set(header)) < len(header):
            raise InputError(f"{name} has two columns of one name. Rename one with AS.")
    mark = source.cursor and HighWaterMark(
        require_column(name, header, source.cursor, "--cursor"), saved
    )

    def select_rows(columns: Columns) -> Iterator[Row]:
        names = dict.fromkeys([*columns.used, *([mark.name] if mark else [])])
        cells: list[Any] = [sa.column(name) for name in names]
        statement = sa.select(*cells).select_from(from_clause)
        if not mark:
            yield from _iter_rows(source, statement)
            return
        if columns.id is None:
            raise InputError(f"{name} needs an id to be read with --cursor. Pick one with --id.")
        condition = mark.build_filter(source.overlap)
        for row in _iter_rows(
            source, statement if condition is None else statement.where(condition)
        ):
            mark.update_maximum(row[1][mark.name])
            yield row

    yield from read_table(
        Table(name, lambda: _iter_rows(source, select_all), header, primary_key, select_rows),
        source,
    )
    if mark:
        yield mark.to_cursor()


def _iter_rows(source: Source, statement: sa.Executable) -> Iterator[Row]:
    streamed = statement.execution_options(yield_per=SAMPLE_ROWS)
    with connect(source) as connection, connection.execute(streamed) as result:
        names = list(map(str, result.keys()))
        for number, cells in enumerate(result, 1):
            yield f"row {number}", dict(zip(names, cells, strict=True))


def _build_from_clause(
    connection: sa.Connection, source: Source
) -> tuple[sa.FromClause, str | None]:
    """Return the FROM clause of `source`, and its primary key if that is one column."""
    if source.query:
        # As a subquery, nothing but a SELECT is valid. The newline ends a trailing comment.
        query = re.sub(r";\s*(--[^\n']*\s*)?\Z", "", source.query).replace(":", r"\:") + "\n"
        return sa.text(query).columns().subquery("documents"), None
    inspector = sa.inspect(connection)
    qualifier, _, table = (source.table or "").rpartition(".")
    schema = qualifier or None
    if not (table and inspector.has_table(table, schema)):
        listing = f"Its tables are: {_format_table_names(inspector)}. Pick one with --table"
        if source.table:
            raise SourceNotFoundError(
                f"{source.location} has no table {source.table!r}. {listing}."
            )
        raise InputError(f"{source.location} is a database. {listing}, or give a --query.")
    keys = inspector.get_pk_constraint(table, schema)["constrained_columns"]
    return sa.table(table, schema=schema), keys[0] if len(keys) == 1 else None


def _format_table_names(inspector: sa.Inspector) -> str:
    """List table names in the syntax of --table, starting with the default schema."""
    other_schemas = set(inspector.get_schema_names()) - {
        inspector.default_schema_name,
        *_SYSTEM_SCHEMAS,
    }
    names = (
        f"{schema}.{name}" if schema else name
        for schema in (None, *sorted(other_schemas))
        for name in sorted(inspector.get_table_names(schema) + inspector.get_view_names(schema))
    )
    listed = list(islice(names, _MAX_LISTED_TABLES + 1))
    return (
        ", ".join(listed[:_MAX_LISTED_TABLES] + ["…"] * (len(listed) > _MAX_LISTED_TABLES))
        or "none"
    )
