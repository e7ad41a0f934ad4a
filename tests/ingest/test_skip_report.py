"""The warnings and the list of skips in a run's result."""

from tests.ingest.exports import make_texts, write_table


def test_large_skipped_share_is_reported_once(dccc):
    result = dccc.run(write_table("t.csv", make_texts(30) + [""] * 30), "--k", 3)

    [warning] = result["warnings"]
    assert "t.csv: 30 of 60 records (50%)" in warning
    assert "blank" in warning
    assert len(result["skips"]) == 20
    assert not dccc.run()["warnings"]


def test_only_new_skips_are_listed(dccc):
    texts = [*make_texts(30), ""]
    dccc.run(write_table("t.csv", texts), "--k", 3)

    result = dccc.run(write_table("t.csv", [*texts, ""]))

    assert not result["warnings"]
    assert [(skip["file"], skip["location"]) for skip in result["skips"]] == [("t.csv", "line 33")]


def test_unreadable_file_is_listed_before_skipped_rows(dccc):
    directory = write_table("in/t.csv", make_texts(30) + [""] * 30, modified=2**31).parent
    (directory / "broken.docx").write_text("not a Word file")

    assert dccc.run(directory, "--k", 3)["skips"][0]["file"] == "broken.docx"
