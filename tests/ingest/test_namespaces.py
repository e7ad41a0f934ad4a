"""Unrelated tables with the same ids, and overlapping exports of one table."""

import zipfile
from pathlib import Path

import pytest

from tests.ingest.exports import get_counts, make_texts, write_table

TICKETS, REVIEWS = make_texts(30), make_texts(30, seed=1)


@pytest.mark.parametrize(
    ("runs", "text_column"),
    [
        ([["in"]], "text"),
        ([["in/a.csv", "in/b.csv"]], "body"),
        ([["in/b.csv"], ["in/a.csv"]], "text"),
    ],
)
def test_unrelated_tables_keep_all_rows_and_stable_ids(dccc, runs, text_column):
    write_table("in/a.csv", TICKETS, modified=1000)
    write_table("in/b.csv", REVIEWS, modified=2000, text_column=text_column)
    for sources in runs:
        dccc.run(*sources, "--k", 3)
    ids = set(dccc.get_topic_by_id())
    assert ids == {f"{prefix}{number}" for prefix in ("", "a.csv#") for number in range(1, 31)}

    write_table("in/a.csv", TICKETS, modified=4000)
    write_table("in/b.csv", REVIEWS, modified=3000, text_column=text_column)

    assert get_counts(dccc.run(), "new", "changed", "skipped", "missing") == (0, 0, 0, 0)
    assert set(dccc.get_topic_by_id()) == ids


@pytest.mark.both_stores
def test_later_exports_update_their_own_table_and_respect_forget(dccc):
    write_table("in/a.csv", TICKETS, modified=1000)
    write_table("in/b.csv", REVIEWS, modified=2000)
    dccc.run("in", "--k", 3)
    assert "a.csv" in dccc("explain", "a.csv#20").stdout
    assert "b.csv" in dccc("explain", "20").stdout
    dccc("forget", "a.csv#20", "21", "--yes")
    edited = [f"{text} solved" for text in TICKETS[15:]]
    write_table("in/a2.csv", [*edited, "parcel depot"], first_id=16, modified=3000)
    write_table("in/b2.csv", [*REVIEWS[15:], "battery plug"], first_id=16, modified=4000)

    assert get_counts(dccc.run(), "new", "changed") == (2, 14)
    ids = set(dccc.get_topic_by_id())
    assert {"20", "a.csv#21", "31", "a.csv#31"} <= ids
    assert len(ids) == 60


def test_table_that_grows_into_another_keeps_its_earlier_ids(dccc):
    write_table("in/a.csv", TICKETS[:20])
    write_table("in/b.csv", REVIEWS, first_id=21)
    dccc.run("in", "--k", 3)
    ids = set(dccc.get_topic_by_id())

    for new_count in 10, 0:
        write_table("in/a.csv", TICKETS)
        assert get_counts(dccc.run(), "new", "changed", "missing") == (new_count, 0, 0)
    assert ids < set(dccc.get_topic_by_id())


def test_templated_tables_in_one_archive_are_unrelated(dccc):
    with zipfile.ZipFile("all.zip", "w") as archive:
        for name in "parcel", "battery", "invoice":
            texts = [f"customer {n} reports a problem with the {name} today" for n in range(10)]
            archive.write(write_table(f"{name}.csv", texts))

    assert dccc.run("all.zip", "--k", 3)["size"] == 30


def test_single_collision_between_different_columns_keeps_both_rows(dccc):
    write_table("in/a.csv", TICKETS)
    write_table("in/b.csv", REVIEWS, first_id=30, text_column="review")

    assert dccc.run("in", "--k", 3)["size"] == 60


def test_dry_run_resolves_ids_like_a_run(dccc):
    write_table("in/a.csv", TICKETS, modified=1000)
    write_table("in/b.csv", ["parcel rewritten", *TICKETS[1:]], modified=3000)
    write_table("in/c.csv", REVIEWS, modified=2000)

    [preview] = dccc.run_json("run", "in", "--dry-run")["sources"]

    assert not Path(dccc.store).exists()
    assert preview["examples"][0]["text"] == "parcel rewritten"
    assert preview["documents"] == dccc.run("in", "--k", 3)["size"] == 60
    assert list(preview["skipped"]) == [skip["reason"] for skip in dccc.run_json("skipped")]
