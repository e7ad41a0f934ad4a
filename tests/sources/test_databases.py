import os
import sys
import traceback
import uuid
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from dccc_core.errors import InputError
from flows import database_urls
from flows.sources.catalog import list_partitions, locate, read_partition
from flows.sources.records import Cursor, SourceNotFoundError
from flows.sources.sql import databases
from tests.sources.samples import read_items, read_skips, read_texts

MARKER = "marker-s3cret"


class Database:
    def __init__(self, url):
        self.url = url.render_as_string(hide_password=False)
        self.engine = sa.create_engine(url, poolclass=sa.NullPool)

    def execute_sql(self, *statements):
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            for statement in statements:
                connection.exec_driver_sql(statement)

    def create_tickets(self, time_type="timestamp"):
        self.execute_sql(
            "DROP TABLE IF EXISTS tickets",
            f'CREATE TABLE tickets (nr integer PRIMARY KEY, "Body" text, updated {time_type})',
        )
        return self

    def insert_ticket(self, number, updated):
        self.execute_sql(f"INSERT INTO tickets VALUES ({number}, 'text {number}', {updated})")


@pytest.fixture(scope="module")
def postgres():
    if not (url := os.environ.get("DCCC_TEST_POSTGRES")):
        pytest.skip("DCCC_TEST_POSTGRES is not set")
    server, name = Database(sa.make_url(url)), f"source_{uuid.uuid4().hex}"
    server.execute_sql(f"CREATE DATABASE {name}")
    yield Database(sa.make_url(url).set(database=name))
    server.execute_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres").create_tickets()
    return Database(
        sa.URL.create("sqlite", database=str(tmp_path / "help desk.db"))
    ).create_tickets()


@pytest.fixture(autouse=True)
def clear_registered_urls(monkeypatch):
    monkeypatch.setattr(database_urls, "_registered_urls", {})


def read_update(database, saved=None, **options):
    source = locate(database.url, table="tickets", cursor="updated", **options)
    *items, cursor = read_partition(
        source, list_partitions(source, ignore=())[0], saved and saved.value
    )
    assert isinstance(cursor, Cursor)
    return sorted(int(item.id) for item in items), cursor


def test_infinite_timestamp_becomes_none(postgres):
    postgres.create_tickets("timestamptz").insert_ticket(1, "'infinity'")
    postgres.insert_ticket(2, "'2024-01-02 09:00:00+00'")
    times = {
        item.id: item.time for item in read_items(postgres.url, table="tickets", time="updated")
    }
    assert times == {"1": None, "2": datetime(2024, 1, 2, 9, tzinfo=UTC)}


def test_error_lists_tables_of_other_schemas(postgres):
    postgres.execute_sql("CREATE SCHEMA desk", "CREATE TABLE desk.notes (text text)")
    try:
        with pytest.raises(InputError, match=r"Its tables are: .*desk\.notes"):
            read_items(postgres.url, table="notes")
    finally:
        postgres.execute_sql("DROP SCHEMA desk CASCADE")


def test_table_columns_are_inferred(database):
    database.insert_ticket(1, "'2024-01-02 09:00:00'")
    database.execute_sql("INSERT INTO tickets VALUES (2, NULL, NULL)")
    items = read_items(database.url, table="tickets", time="updated")
    assert read_texts(items) == {"1": "text 1"}
    assert items[0].time == datetime(2024, 1, 2, 9, tzinfo=UTC)
    assert [skip.id for skip in read_skips(items)] == ["2"]


@pytest.mark.parametrize("ending", [";", " -- a comment", "; -- a comment"])
def test_query_is_sent_verbatim(database, ending):
    database.insert_ticket(1, "NULL")
    query = f"""SELECT nr AS id, "Body" || ' :a 5%' AS text FROM tickets{ending}"""
    assert read_texts(read_items(database.url, query=query)) == {"1": "text 1 :a 5%"}


def test_missing_table_error_lists_tables(database):
    with pytest.raises(SourceNotFoundError, match=r"no table 'ticket'\. Its tables are: tickets"):
        read_items(database.url, table="ticket")


def test_query_cannot_delete(database):
    database.insert_ticket(1, "NULL")
    with pytest.raises(InputError):
        read_items(database.url, query="DELETE FROM tickets RETURNING *")
    assert len(read_items(database.url, table="tickets")) == 1


def test_transaction_is_read_only(postgres):
    postgres.execute_sql("CREATE SEQUENCE numbers")
    with pytest.raises(InputError, match="read-only"):
        read_items(postgres.url, query="SELECT nextval('numbers')::text AS text")


def test_sqlite_path_is_read_and_never_created(tmp_path):
    path = tmp_path / "a.db"
    with pytest.raises(SourceNotFoundError):
        read_items(path, table="tickets")
    assert not path.exists()
    Database(sa.URL.create("sqlite", database=str(path))).create_tickets().insert_ticket(1, "NULL")
    assert read_texts(read_items(path, table="tickets")) == {"1": "text 1"}


def test_cursor_reads_tied_null_and_late_rows(database):
    database.insert_ticket(1, "'2024-01-01 00:00:00'")
    database.insert_ticket(2, "'2024-06-01 12:00:00'")
    ids, cursor = read_update(database)
    assert (ids, cursor.partial) == ([1, 2], False)
    for number, updated in [
        (3, "'2024-06-01 12:00:00'"),
        (4, "NULL"),
        (5, "'2024-06-01T11:30:00'"),
    ]:
        database.insert_ticket(number, updated)
    ids, cursor = read_update(database, cursor)
    assert (ids, cursor.partial) == ([2, 3, 4, 5], True)


@pytest.mark.parametrize("time_type", ["timestamp", "timestamptz", "date"])
def test_cursor_reads_late_commit(postgres, time_type):
    with postgres.create_tickets(time_type).engine.begin() as slow:
        slow.exec_driver_sql("INSERT INTO tickets VALUES (1, 'late', '2024-05-31 23:50')")
        postgres.insert_ticket(2, "'2024-06-01 00:10'")
        ids, cursor = read_update(postgres)
        assert ids == [2]
    assert read_update(postgres, cursor)[0] == [1, 2]


def test_future_row_does_not_advance_cursor(database):
    database.insert_ticket(1, "'2024-01-01 00:00:00'")
    database.insert_ticket(2, "'2999-01-01 00:00:00'")
    _, cursor = read_update(database)
    database.insert_ticket(3, "'2024-02-01 00:00:00'")
    assert 3 in read_update(database, cursor)[0]


def test_numeric_cursor_uses_overlap(database):
    database.create_tickets("integer")
    for number in (10, 95, 100):
        database.insert_ticket(number, number)
    assert read_update(database, read_update(database)[1], overlap=5)[0] == [95, 100]


def test_cursor_requires_id_column(database):
    with pytest.raises(InputError, match="--id"):
        read_items(database.url, query='SELECT "Body", updated FROM tickets', cursor="updated")


def test_database_error_quotes_no_row(postgres):
    postgres.create_tickets().insert_ticket(1, "NULL")
    with pytest.raises(InputError) as error:
        read_items(postgres.url, query='SELECT "Body"::integer AS text FROM tickets')
    assert "text 1" not in str(error.value)


@pytest.mark.parametrize(
    "raw_url",
    [
        f"postgresql://user:{MARKER}@localhost/db",
        f"postgres://user:a%40/{MARKER}@localhost/db",
        f"postgresql://user:a@{MARKER}@localhost/db",
        f"postgresql://user@localhost/db?sslmode=require&password={MARKER}",
        f"postgresql://user@localhost:5432/db?password=a@{MARKER}",
        f"postgresql://user:{MARKER}/db",
        f"postgresql:/user:{MARKER}@localhost/db",
        f"jdbc:postgresql://localhost/db?password={MARKER}",
        f"mssql+pyodbc:///?odbc_connect=UID%3Duser%3BPWD%3D{MARKER}",
        f"host=localhost password={MARKER}",
    ],
)
def test_password_is_absent_from_source_and_errors(raw_url):
    try:
        output = locate(raw_url, table="tickets").model_dump_json()
    except InputError:
        output = traceback.format_exc()
    assert MARKER not in output


def test_connection_error_has_hint_and_no_password(postgres, caplog):
    caplog.set_level("DEBUG")
    url = sa.make_url(postgres.url).set(database="absent", password=MARKER)
    with pytest.raises(SourceNotFoundError, match="DCCC_SOURCE_URL") as error:
        read_items(url.render_as_string(hide_password=False), table="tickets")
    assert MARKER not in "".join(traceback.format_exception(error.value)) + caplog.text


def test_password_is_read_from_matching_environment_url(monkeypatch):
    own_url, other = (
        f"postgresql://user:{MARKER}@localhost/a",
        "postgresql://user:other@localhost/b",
    )
    location = locate(own_url, table="tickets").location
    assert database_urls.get_full_url(location, "DCCC_SOURCE_URL").password == MARKER
    database_urls._registered_urls.clear()
    monkeypatch.setenv("DCCC_SOURCE_URL", other)
    assert database_urls.get_full_url(location, "DCCC_SOURCE_URL").password is None
    monkeypatch.setenv("DCCC_SOURCE_URL", f"{other} {own_url}")
    assert database_urls.get_full_url(location, "DCCC_SOURCE_URL").password == MARKER


def test_binary_primary_keys_become_hex(database):
    is_sqlite = database.url.startswith("sqlite")
    column_type, literal = ("blob", "x'{}'") if is_sqlite else ("bytea", r"'\x{}'")
    database.execute_sql(
        "DROP TABLE tickets",
        f"CREATE TABLE tickets (k {column_type} PRIMARY KEY, text text)",
        *(
            f"INSERT INTO tickets VALUES ({literal.format(k)}, 'a')"
            for k in ("80ff", "81ff", "4142")
        ),
    )
    assert set(read_texts(read_items(database.url, table="tickets"))) == {"80ff", "81ff", "4142"}


@pytest.mark.parametrize(
    ("scheme", "module", "package"),
    [("mysql", "MySQLdb", "mysqlclient"), ("postgresql", "psycopg", "psycopg[binary]")],
)
def test_missing_driver_error_names_its_package(monkeypatch, scheme, module, package):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError) as error:
        read_items(f"{scheme}://user@localhost/db", table="tickets")
    assert str(error.value).endswith(f'pip install "{package}"')


@pytest.mark.parametrize(
    "query",
    [
        'SELECT nr AS id, "Body" FROM tickets ORDER BY nr',
        '-- note\nWITH t AS (SELECT nr AS id, "Body" FROM tickets) SELECT * FROM t',
    ],
)
def test_sql_server_rule_sends_query_unwrapped(tmp_path, monkeypatch, query):
    monkeypatch.setitem(databases._UNNESTABLE, "sqlite", databases._UNNESTABLE["mssql"])
    database = Database(sa.URL.create("sqlite", database=str(tmp_path / "a.db")))
    database.create_tickets().insert_ticket(1, "NULL")
    statements = []

    def record_statement(connection, cursor, statement, *_):
        statements.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", record_statement)
    try:
        assert read_texts(read_items(database.url, query=query)) == {"1": "text 1"}
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", record_statement)
    assert statements == [query]
    with pytest.raises(InputError, match="--cursor"):
        read_items(database.url, query=query, cursor="id")
