"""Rows whose ids change because of an edit, a new reader version or new options."""

import random
from pathlib import Path

import pytest

from tests.ingest.exports import get_counts, get_ids_by_line, make_texts, write_csv, write_texts

TEXTS = make_texts(30)


def edit_row(texts, index):
    return [*texts[:index], f"{texts[index]} urgent", *texts[index + 1 :]]


@pytest.fixture
def ids(dccc):
    """Run on TEXTS without an id column, and return the ids by line number."""
    dccc.run(write_texts("in/t.csv", TEXTS, 1000).parent, "--k", 3)
    return get_ids_by_line(dccc)


@pytest.mark.both_stores
def test_edited_row_keeps_its_id_through_later_reads(dccc, ids):
    texts = TEXTS
    for index in 0, 12, 12, 29:
        texts = edit_row(texts, index)
        write_texts("in/t.csv", texts)
        assert get_counts(dccc.run(), "new", "changed", "missing") == (0, 1, 0)
    write_texts("in/t.csv", random.Random(0).sample(edit_row(texts, 5), 30))

    assert get_counts(dccc.run(), "new", "changed", "missing") == (0, 1, 0)
    assert set(dccc.get_topic_by_id()) == set(ids.values())


def test_edited_row_in_next_export_is_counted_once(dccc, ids):
    write_texts("in/u.csv", [*edit_row(TEXTS, 20)[10:], "parcel depot"], 2000)
    assert get_counts(dccc.run(), "new", "changed") == (1, 1)

    write_texts("in/t.csv", TEXTS, 1001)
    assert get_counts(dccc.run(), "new", "changed") == (0, 0)


def test_edited_row_in_two_exports_of_one_run_is_counted_once(dccc):
    write_texts("in/t.csv", TEXTS[:25], 1000)
    write_texts("in/u.csv", edit_row(TEXTS, 20)[10:], 2000)
    assert dccc.run("in", "--k", 3)["size"] == 30

    write_texts("in/t.csv", TEXTS[:25], 1001)
    assert get_counts(dccc.run(), "new", "changed") == (0, 0)


def test_edited_row_and_its_restored_original_are_two_documents(dccc, ids):
    write_texts("in/t.csv", edit_row(TEXTS, 3))
    dccc.run()
    for _ in range(2):
        write_texts("in/t.csv", [*edit_row(TEXTS, 3), TEXTS[3]])
        assert dccc.run()["size"] == 31


@pytest.mark.parametrize("shift", [1, 10, 30])
def test_rows_that_left_a_rolling_export_are_kept(dccc, shift):
    texts = [f"{TEXTS[n % 2 * 20]} on host{n}" for n in range(60)]
    dccc.run(write_texts("t.csv", texts[:30]), "--k", 2)
    write_texts("t.csv", texts[shift : 30 + shift])

    assert get_counts(dccc.run(), "new", "changed", "missing") == (shift, 0, shift)


def test_forgotten_row_stays_out_after_edits(dccc, ids):
    write_texts("in/t.csv", edit_row(TEXTS, 3))
    dccc.run()
    dccc("forget", ids[5], ids[12], "--yes")
    texts = edit_row(edit_row(TEXTS, 3), 10)

    for rows in texts[1:], texts[::-1]:
        write_texts("in/t.csv", rows)
        assert get_counts(dccc.run(), "new", "skipped") == (0, 2)
    assert ids[5].encode() not in Path(dccc.store).read_bytes()


@pytest.mark.parametrize("new_rows", [[], ["parcel depot"]], ids=["same file", "grown file"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["--text", "body"], ["--text", "body,extra"]),
        (["--text", "body"], ["--id", "code"]),
        (["--text", "body", "--id", "code"], ["--id", "extra"]),
    ],
    ids=["new content ids", "content to column", "column to column"],
)
def test_changed_id_rule_doubles_and_restores_nothing(dccc, before, after, new_rows):
    def write_rows(texts):
        rows = [[text, f"c{n % 7}x{n}", f"e{n}"] for n, text in enumerate(texts)]
        return write_csv("t.csv", ["body", "code", "extra"], rows)

    dccc.run(write_rows(TEXTS), *before, "--k", 3)
    dccc("forget", get_ids_by_line(dccc)[9], "--yes")

    result = dccc.run(write_rows(TEXTS + new_rows), *after)

    assert get_counts(result, "new", "skipped", "missing") == (len(new_rows), 1, 0)
    assert result["size"] == 29 + len(new_rows)
    write_rows(TEXTS + new_rows)
    assert get_counts(dccc.run(), "new", "changed", "skipped") == (0, 0, 1)


def test_row_forgotten_by_the_first_release_stays_out_when_its_id_changes(dccc):
    path = write_csv("t.csv", ["body", "extra"], [[text, "again"] for text in TEXTS])
    dccc.run(path, "--text", "body", "--k", 3)
    dccc("forget", get_ids_by_line(dccc)[31], "--yes")
    dccc.execute_sql("UPDATE skips SET reason = 'it was erased by `dccc forget`'")

    result = dccc.run(path, "--text", "body,extra")

    assert get_counts(result, "new", "changed", "skipped") == (0, 29, 1)
