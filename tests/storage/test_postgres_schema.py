"""Where a PostgreSQL store puts its tables and views."""

from contextlib import closing

import pytest
from sqlalchemy import make_url

from dccc_core.errors import InputError
from storage.corpus import ensure_corpus, list_corpus_names
from storage.errors import NotAStoreError, StoreNotFoundError
from storage.migrate import open_database
from storage.schema import metadata
from storage.views import create_views, drop_views
from tests.storage.postgres import execute_sql

VIEWS = {"current_documents", "current_assignments", "current_topics"}


def list_relations(url, schema):
    query = f"SELECT table_name FROM information_schema.tables WHERE table_schema = '{schema}'"
    return {name for (name,) in execute_sql(url, query)}


def test_new_store_adds_only_view_aliases_to_public(postgres_url):
    open_database(postgres_url, create=True).close()

    assert list_relations(postgres_url, "public") == VIEWS
    assert list_relations(postgres_url, "dccc") == {*metadata.tables, "alembic_version", *VIEWS}
    assert execute_sql(postgres_url, "SELECT topic_name FROM current_assignments") == []


def test_store_coexists_with_same_names_and_another_alembic_history(postgres_url):
    execute_sql(
        postgres_url,
        "CREATE TABLE alembic_version AS SELECT '0001' AS version_num;"
        "CREATE TABLE corpora AS SELECT 'theirs' AS name; CREATE TABLE documents (title text);"
        "CREATE VIEW current_topics AS SELECT 'theirs' AS corpus",
    )
    with pytest.raises(StoreNotFoundError):
        open_database(postgres_url)

    with closing(open_database(postgres_url, create=True)) as database:
        ensure_corpus(database, "ours")
        with database.write() as connection:
            drop_views(connection)
            create_views(connection)

    assert execute_sql(postgres_url, "SELECT name FROM dccc.corpora") == [("ours",)]
    for table, value in (
        ("alembic_version", "0001"),
        ("corpora", "theirs"),
        ("current_topics", "theirs"),
    ):
        assert execute_sql(postgres_url, f"SELECT * FROM {table}") == [(value,)]
    assert execute_sql(postgres_url, "SELECT * FROM current_assignments") == []


def test_store_in_public_opens_in_place(postgres_url):
    with closing(open_database(postgres_url, create=True)) as database:
        ensure_corpus(database, "released")
    execute_sql(postgres_url, "DROP SCHEMA public CASCADE; ALTER SCHEMA dccc RENAME TO public")

    with closing(open_database(postgres_url, create=True)) as database:
        assert list_corpus_names(database) == ["released"]
        with database.write() as connection:
            create_views(connection)

    assert list_relations(postgres_url, "dccc") == set()
    assert execute_sql(postgres_url, "SELECT * FROM current_topics") == []


def test_recreating_views_preserves_dependent_views(postgres_url):
    with closing(open_database(postgres_url, create=True)) as database:
        execute_sql(postgres_url, "CREATE VIEW dashboard AS SELECT name FROM current_topics")
        with database.write() as connection:
            create_views(connection)

    assert list_relations(postgres_url, "public") == {"dashboard", *VIEWS}


def test_conflicting_table_in_the_stores_schema_is_refused(postgres_url):
    execute_sql(postgres_url, "CREATE SCHEMA dccc; CREATE TABLE dccc.runs (id int)")

    with pytest.raises(NotAStoreError, match=r"dccc\.runs"):
        open_database(postgres_url, create=True)


def test_role_without_create_privilege_gets_a_working_fix(postgres_url, role_url):
    execute_sql(postgres_url, "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    fix = f"CREATE SCHEMA dccc AUTHORIZATION {make_url(role_url).username}"
    with pytest.raises(InputError, match=fix):
        open_database(role_url, create=True)

    execute_sql(postgres_url, fix)
    open_database(role_url, create=True).close()

    assert execute_sql(role_url, "SELECT * FROM dccc.current_topics") == []
    assert list_relations(postgres_url, "public") == set()
