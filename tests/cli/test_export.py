import csv
import json
import os
import shutil
from pathlib import Path

import pytest
from pyarrow import parquet

from tests.synthetic_documents import make_documents, write_jsonl

COLUMNS = ["id", "topic_id", "topic_name", "confidence", "decided_by", "run_id"]
SPECIAL_IDS = ["café", "=SUM(A1)", "@cmd", "-2+3", "-7", 'a,"b"', "x;=1+1;y", "\x1b[31m[red]"]


@pytest.fixture(autouse=True)
def _publish_run(dccc):
    special_documents = [
        {"id": document_id, "text": "parcel courier depot"} for document_id in SPECIAL_IDS
    ]
    dccc.run(write_jsonl(Path("a.jsonl"), make_documents() + special_documents), "--k", 3)


@pytest.mark.both_stores
def test_every_format_matches_sql_view(dccc):
    view = dccc.execute_sql(f"SELECT {', '.join(COLUMNS)} FROM current_assignments")
    dccc("export", "-o", "out.jsonl")
    dccc("export", "-o", "out.parquet")

    lines = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert lines == parquet.read_table("out.parquet").to_pylist() == dccc.run_json("export")
    assert {tuple(line[name] for name in COLUMNS) for line in lines} == set(map(tuple, view))


def test_csv_keeps_accents_and_escapes_formulas(dccc):
    dccc("rename", 1, "=HYPERLINK(1)")
    dccc("export", "-o", "out.csv")

    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbfid,")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    ids = [row["id"] for row in rows[90:97]]
    assert ids == ["café", "'=SUM(A1)", "'@cmd", "'-2+3", "-7", 'a,"b"', "x;'=1+1;y"]
    assert rows[90]["topic_name"] == "'=HYPERLINK(1)"


def test_piped_csv_has_no_byte_order_mark(dccc):
    output, _ = dccc.spawn("export").communicate()

    assert output.splitlines()[0] == ",".join(COLUMNS)


def test_export_never_replaces_the_store_or_a_source(dccc):
    assert "is the store" in dccc.run_expecting_error("export", "-o", dccc.store)
    assert "sources" in dccc.run_expecting_error("export", "-o", "a.jsonl")
    assert "cannot be written" in dccc.run_expecting_error("export", "-o", "nowhere/out.csv")


def test_export_never_replaces_another_corpus_source_or_a_database(dccc):
    dccc.run(write_jsonl(Path("b.jsonl"), make_documents()), "--k", 3, "--corpus", "other")
    shutil.copy(dccc.store, "backup.db")

    assert "sources of corpus 'other'" in dccc.run_expecting_error("export", "-o", "b.jsonl")
    assert "is a database" in dccc.run_expecting_error("export", "-o", "backup.db")
    assert "is the store" in dccc.run_expecting_error("export", "-o", f"{dccc.store}-wal")


def test_terminal_output_escapes_controls_and_ignores_markup(dccc):
    dccc("rename", 1, "[red]alert[/red]")
    write_jsonl(Path("a.jsonl"), [*make_documents(), {"id": "\x1b[2Jgone", "text": ""}])
    dccc.run()

    assert "[red]alert[/red]" in dccc("topics").stdout
    assert "\\x1b[2Jgone" in dccc("skipped").stdout


def test_unsupported_output_suffix_is_refused(dccc):
    assert ".csv" in dccc.run_expecting_error("export", "-o", "topics.xls")
    assert ".csv" in dccc.run_expecting_error("export", "-o", "topics.csv.gz")
    assert ".html" in dccc.run_expecting_error("report", "-o", "topics.pdf")
    dccc("export", "-o", "topics.ndjson")
    assert Path("topics.ndjson").read_text().startswith('{"id"')


def test_dash_writes_to_standard_output(dccc):
    assert dccc("export", "-o", "-").stdout == dccc("export").stdout
    assert "<!doctype html>" in dccc("report", "-o", "-").stdout
    assert not Path("-").exists()


def test_closed_pipe_prints_no_error(dccc, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    reader, writer = os.pipe()
    os.close(reader)

    with os.fdopen(writer) as closed:
        assert dccc.spawn("topics", stdout=closed).communicate()[1] == ""


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_full_disk_on_standard_output_prints_one_error(dccc, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)

    with Path("/dev/full").open("w") as full:
        process = dccc.spawn("topics", stdout=full)

    [line] = process.communicate()[1].splitlines()
    assert (process.returncode, line[:6]) == (1, "Error:")


def test_json_is_valid_in_non_utf8_encoding(dccc, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")

    output, _ = dccc.spawn("rename", 1, "Café 😀", "--json").communicate()

    assert json.loads(output)["name"] == "Café 😀"


def test_overwritten_file_keeps_permissions(dccc):
    Path("out.csv").touch(mode=0o600)

    dccc("export", "-o", "out.csv")

    assert Path("out.csv").stat().st_mode & 0o777 == 0o600
