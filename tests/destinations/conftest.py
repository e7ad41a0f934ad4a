"""A destination database of each kind, and a corpus to load into it."""

import pytest
import sqlalchemy as sa

from tests.synthetic_documents import make_documents, write_jsonl


class Warehouse:
    def __init__(self, url):
        self.url = url
        self.options = "--destination", url, "--destination-table", "ticket topics"
        self.engine = sa.create_engine(
            url.replace("postgresql://", "postgresql+psycopg://"), poolclass=sa.NullPool
        )

    def execute_sql(self, query):
        with self.engine.begin() as connection:
            result = connection.execute(sa.text(query))
            return [dict(row) for row in result.mappings()] if result.returns_rows else []

    def read_rows(self, table="ticket topics"):
        return {row["id"]: row for row in self.execute_sql(f'SELECT * FROM "{table}"')}

    def assert_matches_export(self, dccc):
        """Compare all columns but `run_id`, which is that of a row's last change."""
        expected = {row["id"]: row | {"run_id": 0} for row in dccc.run_json("export")}
        assert {id: row | {"run_id": 0} for id, row in self.read_rows().items()} == expected


@pytest.fixture(params=["sqlite", "postgresql"])
def warehouse(request, tmp_path):
    if request.param == "sqlite":
        (tmp_path / "warehouse").mkdir()
        return Warehouse(f"sqlite:///{tmp_path}/warehouse/warehouse.db")
    return Warehouse(request.getfixturevalue("postgres_url"))


@pytest.fixture
def source(tmp_path):
    return write_jsonl(tmp_path / "source" / "first.jsonl", make_documents()).parent
