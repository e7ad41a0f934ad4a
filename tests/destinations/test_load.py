"""A destination table follows the published assignments."""

import json
import shutil
import signal

import pytest
import sqlalchemy as sa

from flows import database_urls
from flows.destinations.tables import DestinationTable
from tests.conftest import CommandLine
from tests.synthetic_documents import make_documents, write_jsonl
from tests.upkeep.traces import IDS, MARKER, SECRETS, dump_store, find_files_containing

only_sqlite = pytest.mark.parametrize("warehouse", ["sqlite"], indirect=True)
only_postgresql = pytest.mark.parametrize("warehouse", ["postgresql"], indirect=True)

# SIGKILL when the rows are written and the transaction is still open.
KILL_IN_LOAD = """
import os, signal
from flows.destinations.tables import DestinationTable
DestinationTable.save_state = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
"""


def get_counts(receipt):
    return receipt["inserted"], receipt["updated"], receipt["deleted"]


def add_documents(source, name):
    return write_jsonl(source / f"{name}.jsonl", make_documents(each=1, prefix=name))


def test_table_follows_every_publication(dccc, source, warehouse, monkeypatch):
    dccc.run(source, "--k", 3)
    result = dccc.run(*warehouse.options)
    assert (result["mode"], get_counts(result["load"])) == ("none", (90, 0, 0))
    assert list(warehouse.read_rows().values()) == dccc.run_json("export")

    # From here on, the store computes each difference.
    monkeypatch.delattr(DestinationTable, "replace_rows")
    assert get_counts(dccc.run()["load"]) == (0, 0, 0)
    first_rows, file = warehouse.read_rows(), add_documents(source, "new")
    assert get_counts(dccc.run()["load"]) == (3, 0, 0)
    assert first_rows.items() <= warehouse.read_rows().items()

    write_jsonl(file, [{"id": "newbilling-0", "text": "parcel courier depot"}])
    assert get_counts(dccc.run("--mirror")["load"]) == (0, 1, 2)
    warehouse.assert_matches_export(dccc)

    commands = [
        ["rename", first_rows["billing-0"]["topic_id"], "100% 'Money'; --"],
        ["move", "battery-0", "--to", first_rows["billing-0"]["topic_id"]],
        ["run", "--direct", "--k", 2],
        ["rollback", "--yes"],
        ["rollback", 1, "--yes"],
    ]
    for command in commands:
        previous_rows = warehouse.read_rows()
        dccc(*command)
        assert warehouse.read_rows() != previous_rows
        warehouse.assert_matches_export(dccc)


@only_sqlite
def test_load_has_lineage_and_passes_verify(dccc, source, warehouse):
    result = dccc.run(source, "--k", 3, *warehouse.options)
    assert result["steps"][-1]["name"] == "load"
    steps = {step["step"]: step for step in dccc.run_json("lineage", "load")["executions"]}
    assert steps["load"]["reason"] == "rows: 90 inserted"
    assert {"ingest", "publish"} <= steps.keys()
    assert "ticket topics" in dccc("lineage", "load", "--format", "openlineage").stdout
    assert dccc.run_json("verify")["ok"]


def test_outage_is_loud_and_a_noop_run_catches_up(dccc, source, warehouse):
    dccc.run(source, "--k", 3, *warehouse.options)
    warehouse.execute_sql('ALTER TABLE "ticket topics" RENAME COLUMN confidence TO hidden')
    add_documents(source, "new")
    failed = dccc("run", "--direct", "--json", code=1)
    assert "The topics are published" in failed.stderr
    assert "Cannot load" in json.loads(failed.stdout)["load"]["error"]
    dccc("run", "--direct", "--k", 2, code=1)
    dccc("gc", "--keep", 1, "--yes")  # deletes the run that the table holds
    assert (len(dccc.get_topic_by_id()), len(warehouse.read_rows())) == (93, 90)

    warehouse.execute_sql('ALTER TABLE "ticket topics" RENAME COLUMN hidden TO confidence')
    assert dccc.run()["mode"] == "none"
    warehouse.assert_matches_export(dccc)

    for damage in 'DELETE FROM "ticket topics" WHERE topic_id > 0', 'DROP TABLE "ticket topics"':
        warehouse.execute_sql(damage)
        dccc.run()
        warehouse.assert_matches_export(dccc)


def test_killed_load_leaves_the_table_unchanged(dccc, source, warehouse):
    dccc.run(source, "--k", 3, *warehouse.options)
    rows = warehouse.read_rows()
    process = dccc.spawn("rename", rows["billing-0"]["topic_id"], "Money", before=KILL_IN_LOAD)
    process.communicate()
    assert process.returncode == -signal.SIGKILL
    assert warehouse.read_rows() == rows
    assert get_counts(dccc.run()["load"]) == (0, 30, 0)

    options = "--destination-table", "second"
    process = dccc.spawn("run", "--direct", *options, before=KILL_IN_LOAD)
    process.communicate()
    assert process.returncode == -signal.SIGKILL
    assert not sa.inspect(warehouse.engine).has_table("second")
    assert get_counts(dccc.run()["load"]) == (90, 0, 0)


def test_table_of_another_owner_is_never_written(dccc, store, source, warehouse):
    dccc.run(source, "--k", 3, *warehouse.options)
    rows = warehouse.read_rows()
    for other in CommandLine(store, "--corpus", "other"), CommandLine("other.db"):
        error = other.run_expecting_error("run", source, "--direct", *warehouse.options)
        assert "created by another corpus" in error
    assert warehouse.read_rows() == rows

    warehouse.execute_sql('CREATE TABLE copy AS SELECT * FROM "ticket topics"')
    warehouse.execute_sql("CREATE VIEW report AS SELECT * FROM copy")
    for name in "copy", "report":
        for command in ["run", "--direct"], ["export", "--destination", warehouse.url]:
            assert "someone else" in dccc.run_expecting_error(*command, "--destination-table", name)

    warehouse.execute_sql('DROP TABLE "ticket topics"')
    warehouse.execute_sql('ALTER TABLE copy RENAME TO "ticket topics"')
    add_documents(source, "new")
    assert "someone else" in dccc("run", "--direct", code=1).stderr
    assert warehouse.read_rows() == rows


def test_forget_reaches_active_and_exported_tables(dccc, source, warehouse, tmp_path):
    write_jsonl(source / "secrets.jsonl", SECRETS)
    dccc.run(source, "--k", 4, *warehouse.options)
    options = "--destination", warehouse.url, "--destination-table", "once"
    dccc("export", *options, "--include", "text")
    assert MARKER in str(warehouse.read_rows())

    warehouse.execute_sql('ALTER TABLE "ticket topics" RENAME COLUMN confidence TO hidden')
    assert "may still have" in dccc("forget", *IDS, "--yes", code=1).stderr
    warehouse.execute_sql('ALTER TABLE "ticket topics" RENAME COLUMN hidden TO confidence')
    dccc("forget", *IDS, "--yes")
    warehouse.assert_matches_export(dccc)
    for table in "ticket topics", "once":
        assert len(warehouse.read_rows(table)) == 90
        assert MARKER not in str(warehouse.read_rows(table)).lower()
    assert not find_files_containing(MARKER, tmp_path / "warehouse")


def test_export_loads_once_with_its_columns_and_filters(dccc, tmp_path, warehouse):
    documents = [row | {"on": "2024-05-06T07:08:09Z", "a %(b)": "x"} for row in make_documents()]
    source = write_jsonl(tmp_path / "dated.jsonl", documents)
    dccc.run(source, "--k", 3, "--time", "on", "--metadata", "a %(b)")
    command = "export", *warehouse.options, "--include", "time,metadata"
    assert get_counts(dccc.run_json(*command)) == (90, 0, 0)
    assert warehouse.read_rows()["billing-0"]["a %(b)"] == "x"
    assert get_counts(dccc.run_json(*command, "--limit", 10)) == (0, 0, 80)
    assert "has the columns" in dccc.run_expecting_error("export", *warehouse.options)
    assert dccc.run()["load"] is None


@only_postgresql
def test_password_is_used_but_never_stored(dccc, source, warehouse, monkeypatch):
    secret_url = sa.make_url(warehouse.url).set(password=MARKER).render_as_string(False)
    passwords, create_engine = [], sa.create_engine

    def record_password(url, **options):
        passwords.append(url.password)
        return create_engine(url, **options)

    monkeypatch.setattr(sa, "create_engine", record_password)
    monkeypatch.setattr(database_urls, "_registered_urls", {})
    warehouse.execute_sql("CREATE SCHEMA marts")
    options = "--destination", secret_url, "--destination-table", "marts.topics"
    output = dccc("run", source, "--direct", "--k", 3, *options).output
    assert "90 inserted" in output
    assert MARKER not in output + str(dump_store(dccc))

    database_urls._registered_urls.clear()
    dccc.run()
    monkeypatch.setenv("DCCC_DESTINATION_URL", secret_url)
    dccc.run()
    assert (passwords[0], *passwords[-2:]) == (MARKER, None, MARKER)


def test_store_can_be_its_own_destination(dccc, store, source):
    dccc.run(source, "--k", 3, "--destination", store, "--destination-table", "loaded")
    dccc("forget", "billing-0", "--yes")
    assert dccc.execute_sql("SELECT count(*) FROM loaded") == [(89,)]
    error = dccc.run_expecting_error("run", "--direct", "--destination-table", "documents")
    assert "someone else" in error


@only_sqlite
def test_postgresql_store_computes_differences(postgres_url, source, warehouse, monkeypatch):
    dccc = CommandLine(postgres_url)
    dccc.run(source, "--k", 3, *warehouse.options)
    monkeypatch.delattr(DestinationTable, "replace_rows")
    add_documents(source, "new")
    dccc.run("--k", 2)
    warehouse.assert_matches_export(dccc)
    dccc("rollback", "--yes")
    warehouse.assert_matches_export(dccc)


def test_copied_directory_loads_its_own_file(source, tmp_path):
    options = "--destination", "original/warehouse.db", "--destination-table", "topics"
    CommandLine("original/dccc.db").run(source, "--k", 3, *options)
    shutil.copytree("original", "copy")
    receipt = CommandLine("copy/dccc.db").run()["load"]
    assert receipt["destination"] == f"sqlite:///{tmp_path}/copy/warehouse.db"


@only_sqlite
def test_invalid_request_keeps_the_saved_destination(dccc, source, warehouse):
    assert "needs a table" in dccc.run_expecting_error("run", source, *warehouse.options[:2])
    assert "needs a database" in dccc.run_expecting_error("run", source, *warehouse.options[2:])
    dccc.run(source, "--k", 3, *warehouse.options)
    for options in (
        ["--destination", f"mysql://user:{MARKER}@127.0.0.1/db"],
        ["--destination", f"host=127.0.0.1 password={MARKER}"],
        ["--destination", "sqlite://"],
        ["--destination-table", ""],
        ["--destination-table", "x" * 60],
        ["--destination-table", "second", "--k", 500],
    ):
        assert MARKER not in dccc.run_expecting_error("run", "--direct", *options)
    assert dccc.run()["load"]["table"] == "ticket topics"
    assert dccc.run("--destination", "none")["load"] is None
    assert dccc.run()["load"] is None
