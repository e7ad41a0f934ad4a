"""`dccc export` with more columns, with filters, and as a workbook."""

import csv
import io
from datetime import UTC, datetime
from pathlib import Path

import openpyxl
import pytest
from pyarrow import parquet
from python_calamine import CalamineWorkbook

from flows.rendering import workbook
from flows.rendering.table import Column, Table
from tests.synthetic_documents import TOPIC_WORDS, make_documents, write_jsonl

INCLUDE = "--include", "text,time,metadata"


@pytest.mark.both_stores
def test_every_format_has_the_included_columns(dccc, tickets):
    for suffix in "csv", "parquet", "xlsx":
        dccc("export", *INCLUDE, "-o", f"out.{suffix}")
    rows = dccc.run_json("export", *INCLUDE)

    assert list(rows[0])[6:] == ["time", "plan", "channel", "text"]
    assert [(row["id"], row["time"], row["plan"], row["text"]) for row in rows] == [
        (row["id"], f"{row['created']}+00:00", row["plan"] or None, row["text"].rstrip())
        for row in tickets
    ]
    typed = [row | {"time": datetime.fromisoformat(row["time"])} for row in rows]
    assert parquet.read_table("out.parquet").to_pylist() == typed
    header, *cells = (
        CalamineWorkbook.from_path("out.xlsx")
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    assert header == list(rows[0])
    assert [(row[0], row[6].replace(tzinfo=UTC), row[-1]) for row in cells] == [
        (row["id"], row["time"], row["text"]) for row in typed
    ]
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    assert texts == ["'" * (row["id"] == "formula") + row["text"] for row in rows]


def test_export_takes_the_filters_of_documents(dccc, tickets, list_ids):
    for filters in ("--where", "plan=pro"), ("--similar-to", "billing-0", "--limit", 5):
        assert set(dccc.get_topic_by_id(*filters)) == set(list_ids(*filters))
    result = dccc.run_json("export", "--since", "2030-01-01", "-o", "none.xlsx")
    assert result["documents"] == 0
    assert "got 'texts'" in dccc.run_expecting_error("export", "--include", "texts")


@pytest.mark.both_stores
def test_parent_is_in_the_export_the_view_and_the_topic_filter(dccc, list_ids):
    source = write_jsonl(Path("a.jsonl"), make_documents(tuple(TOPIC_WORDS)))
    dccc.run(source, "--k", 5, "--parents", 2)

    rows = dccc.run_json("export", "--include", "parent")

    view = dccc.execute_sql("SELECT id, parent_id, parent_name FROM current_documents")
    assert {(r["id"], r["parent_id"], r["parent_name"]) for r in rows} == set(map(tuple, view))
    parent_ids = {row["parent_id"] for row in rows}
    assert len(parent_ids) == 2
    for parent_id in parent_ids:
        expected = {row["id"] for row in rows if row["parent_id"] == parent_id}
        assert set(list_ids("--topic", parent_id)) == expected


def test_secondary_topic_matches_predict(dccc):
    text = " ".join(TOPIC_WORDS["delivery"].split()[:6] + TOPIC_WORDS["battery"].split()[:6])
    dccc.run(write_jsonl(Path("a.jsonl"), make_documents()), "--k", 3)
    write_jsonl(Path("a.jsonl"), [*make_documents(), {"id": "both", "text": text}])
    dccc.run()

    *rows, mixed = dccc.run_json("export", "--include", "secondary")

    [expected] = dccc.run_json("predict", text)
    assert mixed["secondary_topic_id"] == expected["secondary_id"] is not None
    assert mixed["secondary_topic_name"] == expected["secondary_name"]
    assert not any(row["secondary_topic_id"] for row in rows)


def test_metadata_column_never_shadows_another(dccc):
    rows = [row | {"Confidence": "high"} for row in make_documents()]
    dccc.run(write_jsonl(Path("a.jsonl"), rows), "--k", 3, "--metadata", "Confidence")

    assert dccc.run_json("export", *INCLUDE)[0]["metadata_Confidence"] == "high"


def test_workbook_stores_every_text_as_a_string():
    texts = [
        "=1+1",
        "{=A1}",
        "007",
        "1e5",
        "http://example.org",
        "<r><t>a & b</t></r>",
        "<r></c></r>",
    ]
    rows = [(text,) for text in (*texts, "😀" * 20_000)]
    file = io.BytesIO()

    warning = workbook.write_xlsx(Table([Column("=a", "text")], len(rows), lambda: [rows]), file)

    *cells, long_cell = openpyxl.load_workbook(file).active["A"]
    assert [(cell.value, cell.data_type) for cell in cells] == [(t, "s") for t in ("=a", *texts)]
    assert long_cell.value == "😀" * 16_383 + "…"
    assert "32,767 characters: 1." in warning


def test_workbook_past_the_row_limit_is_refused(dccc, tickets, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_ROWS", 94)

    assert "the export has 95" in dccc.run_expecting_error("export", "-o", "out.xlsx")
    assert not list(Path().glob("*out.xlsx*"))
