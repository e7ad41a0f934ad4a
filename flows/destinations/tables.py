"""A destination table: its ownership, its load state, and writes of changed rows only.

The name of the primary key constraint marks the table's owner. Unlike an entry in a registry, it
disappears with the table, so a table that a user creates under the same name is never written to.
"""

import json
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import batched
from typing import Any

import sqlalchemy as sa

from flows.destinations.connections import open_transaction
from flows.destinations.records import STATE_SUFFIX, Destination, ForeignTableError

BATCH_ROWS = 10_000
RUN_COLUMN = "run_id"  # a difference in it alone does not make a row changed


class _UtcDateTime(sa.TypeDecorator[datetime]):
    """Restores the time zone, which SQLite does not store, so that times compare equal."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value.replace(tzinfo=UTC) if value and not value.tzinfo else value


_TYPES: dict[str, Any] = {
    "text": sa.Text,
    "integer": sa.Integer,
    "float": sa.Double,
    "time": _UtcDateTime,
}


@contextmanager
def open_table(destination: Destination, owner: str) -> Iterator[DestinationTable]:
    """Open the table in one transaction. `owner` identifies the corpus.

    Raises:
        ForeignTableError: The table or its state table exists and has another owner.
        LoadError: The database failed. Nothing is written then.
    """
    with open_transaction(destination) as connection:
        yield DestinationTable(connection, destination, owner)


class DestinationTable:
    """The first column is the primary key, `id`."""

    def __init__(self, connection: sa.Connection, destination: Destination, owner: str) -> None:
        self._connection, self._destination = connection, destination
        self._marker_prefix = f"dccc_{owner}_"
        schema, _, self._name = destination.table.rpartition(".")
        self._schema = schema or None
        self._state_table = self._declare_table(
            self._name + STATE_SUFFIX,
            sa.Column("marker", sa.Text),
            sa.Column("run_id", sa.Integer),
            sa.Column("loaded_at", _UtcDateTime),
            sa.Column("state", sa.Text),
        )
        self._marker = self._read_marker(self._name)
        self._has_state_table = bool(self._read_marker(self._state_table.name))
        self._is_new = not self._marker
        self._table = self._declare_table(self._name, sa.Column("id", sa.Text, key="c0"))
        self._column_kinds: dict[str, str] = {}
        self.counts = {"inserted": 0, "updated": 0, "deleted": 0}
        self.state = self._read_state()  # as of the last load; empty if that is unknown

    def check_columns(self, column_kinds: Mapping[str, str]) -> None:
        """Raise if the table was created with other columns, which would go stale."""
        names = self.state.get("columns", list(column_kinds))
        if set(names) != set(column_kinds):
            raise ForeignTableError(
                f"The {self._destination} has the columns {', '.join(names)}, and this load has "
                f"{', '.join(column_kinds)}. Drop it, or choose another --destination-table."
            )

    def ensure_table(self, column_kinds: Mapping[str, str]) -> None:
        """Create the table if it does not exist. `column_kinds` gives each column's type."""
        self.check_columns(column_kinds)
        self._column_kinds = dict(column_kinds)
        # Keys are generated, since a metadata column's name may be invalid as a bind parameter.
        columns = (
            sa.Column(name, _TYPES[kind], key=f"c{index}")
            for index, (name, kind) in enumerate(column_kinds.items())
        )
        self._table = self._declare_table(self._name, *columns)
        if self._is_new:
            self._table.create(self._connection)
            self._marker = str(self._table.primary_key.name)
        if not self._has_state_table:
            self._state_table.create(self._connection)

    def count_rows(self) -> int:
        query = sa.select(sa.func.count()).select_from(self._table)
        return self._connection.execute(query).scalar_one()

    def write_rows(self, rows: Sequence[tuple[Any, ...]]) -> None:
        """Insert or update those of up to BATCH_ROWS `rows` that differ from the table's."""
        table, keys = self._table, self._table.c.keys()
        existing: dict[str, tuple[Any, ...]] = {}
        if not self._is_new:
            query = sa.select(table).where(table.c.c0.in_([row[0] for row in rows]))
            existing = {row[0]: tuple(row) for row in self._connection.execute(query)}
        elif self._connection.dialect.name == "postgresql":
            self._copy_rows(rows)
            return
        index = list(self._column_kinds).index(RUN_COLUMN)
        new_rows = [dict(zip(keys, row, strict=True)) for row in rows if row[0] not in existing]
        changed_rows = [
            dict(zip(["row_id", *keys[1:]], row, strict=True))
            for row in rows
            if (old := existing.get(row[0]))
            and (old[:index] != row[:index] or old[index + 1 :] != row[index + 1 :])
        ]
        if new_rows:
            self._connection.execute(table.insert(), new_rows)
        if changed_rows:
            statement = table.update().where(table.c.c0 == sa.bindparam("row_id"))
            self._connection.execute(statement, changed_rows)
        self.counts["inserted"] += len(new_rows)
        self.counts["updated"] += len(changed_rows)

    def delete_rows(self, ids: Iterable[str]) -> None:
        for batch in batched(() if self._is_new else ids, BATCH_ROWS, strict=False):
            statement = self._table.delete().where(self._table.c.c0.in_(batch))
            self.counts["deleted"] += self._connection.execute(statement).rowcount

    def replace_rows(self, batches: Iterable[Sequence[tuple[Any, ...]]]) -> None:
        """Make the table equal to the rows of `batches`, by comparing every row."""
        surplus_ids = set(self._connection.scalars(sa.select(self._table.c.c0)))
        for rows in batches:
            self.write_rows(rows)
            surplus_ids.difference_update(row[0] for row in rows)
        self.delete_rows(surplus_ids)

    def save_state(self, run_id: int, state: dict[str, Any]) -> None:
        """Record what the rows represent. It commits with them, so it is never out of step."""
        state = state | {"columns": list(self._column_kinds)}
        if state == self.state and not any(self.counts.values()):
            return
        self._connection.execute(self._state_table.delete())
        values = self._marker, run_id, datetime.now(UTC), json.dumps(state)
        self._connection.execute(self._state_table.insert().values(values))

    def _copy_rows(self, rows: Sequence[tuple[Any, ...]]) -> None:
        """Insert `rows` into a new table with COPY, which is several times faster than INSERT."""
        from psycopg.sql import SQL, Identifier

        statement = SQL("COPY {} FROM STDIN").format(
            Identifier(*self._destination.table.split("."))
        )
        with self._connection.connection.cursor().copy(statement) as copy:
            for row in rows:
                copy.write_row(row)
        self.counts["inserted"] += len(rows)

    def _declare_table(self, name: str, *columns: sa.Column[Any]) -> sa.Table:
        # The random part keeps the name unique in its schema, even beside a renamed table.
        marker = self._marker_prefix + secrets.token_hex(4)
        primary_key = sa.PrimaryKeyConstraint(columns[0].key, name=marker)
        return sa.Table(name, sa.MetaData(), *columns, primary_key, schema=self._schema)

    def _read_marker(self, name: str) -> str | None:
        """Return the marker of the table or view `name`, or None if there is none of that name."""
        inspector = sa.inspect(self._connection)
        if not inspector.has_table(name, self._schema):
            return None
        marker = inspector.get_pk_constraint(name, self._schema)["name"] or ""
        if not marker.startswith(self._marker_prefix):
            creator = "another corpus or store" if marker.startswith("dccc_") else "someone else"
            raise ForeignTableError(
                f"Table {name} of {self._destination.location} was created by {creator}, so dccc "
                "does not write to it. Choose another --destination-table, or drop that table."
            )
        return marker

    def _read_state(self) -> dict[str, Any]:
        if self._is_new or not self._has_state_table:
            return {}
        columns = self._state_table.c
        query = sa.select(columns.state).where(columns.marker == self._marker)
        return dict(json.loads(self._connection.scalar(query) or "{}"))
