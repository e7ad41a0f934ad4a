"""Metadata columns: stored with each document, versioned, and absent from the fit."""

import json
from pathlib import Path

import pytest

from tests.synthetic_documents import make_documents, write_jsonl
from tests.upkeep.traces import MARKER, find_traces

SOURCE = Path("tickets.jsonl")


def write_tickets(plan="free", day=1):
    """Write 90 tickets. `plan` and `day` apply to the first, whose id is delivery-0."""
    rows = [row | {"Plan": "pro", "created": "2025-03-01"} for row in make_documents()]
    rows[0] |= {"Plan": plan, "created": f"2025-03-{day:02}"}
    write_jsonl(SOURCE, rows)


def query_view(dccc):
    query = "SELECT metadata->>'plan', time FROM current_documents WHERE id = 'delivery-0'"
    [(plan, time)] = dccc.execute_sql(query)
    return plan, str(time)[:10]


@pytest.mark.both_stores
def test_changed_attributes_are_published_without_a_refit_and_follow_a_rollback(dccc):
    write_tickets()
    dccc.run(SOURCE, "--k", 3, "--metadata", "plan", "--time", "created")
    topic_by_id = dccc.get_topic_by_id()
    for plan, day in ("team", 2), ("", 3):
        write_tickets(plan, day)
        result = dccc.run()
        assert (result["mode"], result["reason"]) == ("assign", "only time or metadata changed")
    assert dccc.get_topic_by_id() == topic_by_id
    assert dccc.run()["mode"] == "none"

    for run_id, expected in (1, "free"), (2, "team"), (3, None):
        dccc("rollback", run_id, "--yes")
        assert query_view(dccc) == (expected, f"2025-03-0{run_id}")
    dccc("verify")


def test_metadata_can_be_added_and_cleared_without_a_refit(dccc):
    write_tickets()
    dccc.run(SOURCE, "--k", 3)

    assert dccc.run(SOURCE, "--metadata", "plan")["mode"] == "assign"
    assert query_view(dccc)[0] == "free"
    assert dccc.run(SOURCE, "--metadata", "")["mode"] == "assign"
    assert query_view(dccc)[0] is None


@pytest.mark.both_stores
def test_forget_erases_current_and_superseded_metadata(dccc, store):
    write_tickets(f"{MARKER} one")
    dccc.run(SOURCE, "--k", 3, "--metadata", "plan")
    write_tickets(f"{MARKER} two")
    dccc.run()
    assert {"documents", "superseded_attributes"} <= find_traces(MARKER, store)

    dccc("forget", "delivery-0", "--yes")

    assert find_traces(MARKER, store) == set()


@pytest.mark.both_stores
def test_gc_deletes_metadata_that_no_retained_run_shows(dccc, store):
    write_tickets(MARKER)
    dccc.run(SOURCE, "--k", 3, "--metadata", "plan")
    write_tickets("team")
    dccc.run("--seed", 1)

    dccc("gc", "--keep", 2, "--yes")
    assert "superseded_attributes" in find_traces(MARKER, store)
    dccc("gc", "--keep", 1, "--yes")
    assert find_traces(MARKER, store) - {"disk"} == set()


def test_metadata_column_is_not_inferred_as_text(dccc):
    Path("a.csv").write_text("id,subject,body\n1,Late parcel,Where is it\n2,Refund,Pay me back\n")

    result = dccc.run_json("run", "a.csv", "--dry-run", "--metadata", "subject")

    assert result["sources"][0]["columns"]["a.csv"]["text"] == ["body"]
    assert "no column 'plan'" in dccc.run_expecting_error("run", "a.csv", "--metadata", "plan")


def test_dry_run_suggests_the_creation_date(dccc):
    row = {"text": "late", "phone": "1735689600", "due": "2025-02-01", "Opened at": "3 Jan 2025"}
    SOURCE.write_text(json.dumps(row))

    assert "--time 'Opened at'" in dccc("run", SOURCE, "--dry-run").stdout
    assert "--time" not in dccc("run", SOURCE, "--dry-run", "--time", "due").stdout


def test_export_with_texts_is_read_only_when_it_is_the_source(dccc):
    Path("inbox").mkdir()
    header = "id,topic_id,topic_name,confidence,decided_by,run_id,text"
    Path("inbox/out.csv").write_text(f"{header}\na,1,Parcels,0.9,consensus,1,late parcel\n")

    for source, expected_count in ("inbox", 0), ("inbox/out.csv", 1):
        [preview] = dccc.run_json("run", source, "--dry-run")["sources"]
        assert preview["documents"] == expected_count
