"""Parsing only the appended rows gives the same index as parsing the whole file."""

import csv
import io
import json
from pathlib import Path

import pytest

from flows.sources import appended
from flows.sources.tabular import tables
from tests.synthetic_documents import make_documents


def format_jsonl(documents, _):
    return "".join(json.dumps(document) + "\n" for document in documents)


def format_csv(documents, with_header):
    text = io.StringIO()
    writer = csv.DictWriter(text, ["id", "text", "label"])
    writer.writerows([{name: name for name in writer.fieldnames}] * with_header + documents)
    return text.getvalue()


def get_index(dccc, corpus):
    corpus_filter = f"corpus_id = (SELECT id FROM corpora WHERE name = '{corpus}')"
    rows = f"SELECT id, text_hash, place FROM documents WHERE {corpus_filter} ORDER BY number"
    return dccc.execute_sql(rows), dccc.run_json("skipped", "--corpus", corpus)


@pytest.fixture
def parsed_ids(monkeypatch):
    """Record the ids of the rows that the readers parse."""
    ids, document = [], tables.build_document
    monkeypatch.setattr(appended, "MIN_BYTES", 0)
    monkeypatch.setattr(
        tables, "build_document", lambda *cells: ids.append(cells[0]) or document(*cells)
    )
    return ids


@pytest.mark.parametrize(("name", "write"), [("a.jsonl", format_jsonl), ("a.csv", format_csv)])
def test_only_appended_rows_are_parsed(dccc, parsed_ids, name, write):
    edge_cases = [{"id": "blank", "text": ""}, {"id": "lines", "text": "parcel\ncourier\rcafé"}]
    appended_rows = [*make_documents(each=1, prefix="new-"), {"id": "battery-0", "text": "twice"}]
    Path(name).write_bytes(write(make_documents() + edge_cases, True).encode())
    dccc.run(name, "--k", 3)
    with Path(name).open("ab") as file:
        file.write(write(appended_rows, False).encode())
    parsed_ids.clear()

    counts = dccc.run()["documents"]

    assert parsed_ids == [document["id"] for document in appended_rows]
    assert counts.items() >= {"read": 96, "new": 3, "unchanged": 91, "skipped": 2}.items()
    assert counts["missing"] == 0
    dccc.run(name, "--k", 3, "--corpus", "whole")
    assert get_index(dccc, "default") == get_index(dccc, "whole")


def test_edit_before_checkpoint_is_detected(dccc, parsed_ids):
    Path("a.jsonl").write_text(format_jsonl(make_documents(), True))
    dccc.run("a.jsonl", "--k", 3)
    edited = Path("a.jsonl").read_text().replace("parcel", "pallet", 1)
    Path("a.jsonl").write_text(edited + format_jsonl(make_documents(each=1, prefix="new-"), False))

    assert dccc.run()["documents"].items() >= {"new": 3, "changed": 1}.items()


def test_partial_row_is_read_when_complete(dccc, parsed_ids):
    text = format_jsonl(make_documents(), True)
    Path("a.jsonl").write_text(text[:-30])
    dccc.run("a.jsonl", "--k", 3)
    Path("a.jsonl").write_text(text)

    assert dccc.run()["documents"].items() >= {"new": 1, "skipped": 0, "read": 90}.items()
