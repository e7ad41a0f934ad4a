import csv

import pytest

from tests.synthetic_documents import make_documents, write_jsonl

TEXTS = ["my parcel and its courier", "The batteries drain", "refund the invoice"]


@pytest.fixture
def expected(dccc, tmp_path):
    """The topic ids that TEXTS belong in."""
    dccc.run(write_jsonl(tmp_path / "tickets.jsonl", make_documents()), "--k", 3)
    topic_by_id = dccc.get_topic_by_id()
    return [topic_by_id[f"{label}-0"] for label in ("delivery", "battery", "billing")]


def list_topic_ids(predictions):
    return [prediction["topic_id"] for prediction in predictions]


def test_text_files_and_standard_input_get_the_same_topics(dccc, expected, tmp_path):
    (tmp_path / "mail").mkdir()
    for index, text in enumerate(TEXTS):
        (tmp_path / "mail" / f"{index}.txt").write_text(text.replace(" ", "\n"))
    rows = write_jsonl(tmp_path / "new.jsonl", [{"id": t[:2], "text": t} for t in TEXTS])
    piped = dccc.run_json("predict", input="\r\n\r\n".join(TEXTS).encode("utf-16"))
    assert [prediction["id"] for prediction in piped] == ["1", "3", "5"]
    assert list_topic_ids(piped) == list_topic_ids(dccc.run_json("predict", *TEXTS)) == expected
    assert list_topic_ids(dccc.run_json("predict", rows, "mail")) == expected * 2


def test_prediction_is_independent_of_batch_and_stores_nothing(dccc, expected):
    tables = [
        name for (name,) in dccc.execute_sql("SELECT name FROM sqlite_master WHERE type = 'table'")
    ]
    before = [dccc.execute_sql(f"SELECT * FROM {table}") for table in tables]
    texts = [*TEXTS, "parcel battery", "invoice battery courier"]
    for text, batch_prediction in zip(texts, dccc.run_json("predict", *texts), strict=True):
        assert dccc.run_json("predict", text) == [batch_prediction | {"id": "1"}]
    assert [dccc.execute_sql(f"SELECT * FROM {table}") for table in tables] == before


def test_prediction_matches_next_incremental_update(dccc, expected, tmp_path):
    path = write_jsonl(tmp_path / "new.jsonl", [{"id": "x", "text": "parcel battery plug"}])
    [predicted] = dccc.run_json("predict", path)
    assert dccc.run(path)["mode"] == "assign"
    stored = dccc.run_json("export")[-1]
    assert all(predicted[key] == stored[key] for key in ("id", "topic_name", "confidence"))


def test_unknown_words_are_unassigned(dccc, expected):
    assert (
        list_topic_ids(dccc.run_json("predict", "zebra xylophone", "", "🙂 42", "word " * 100))
        == [None] * 4
    )
    assert "(unassigned)" in dccc("predict", "zebra").stdout


def test_missing_file_and_empty_input_are_refused_and_blank_row_is_reported(
    dccc, expected, tmp_path
):
    for name in "tickets.csv", "tickets.xls", "deck.pptx", "inbox/", "./inbox", "/no/inbox":
        assert "does not exist" in dccc.run_expecting_error("predict", name)
    assert (
        len(dccc.run_json("predict", "and/or", "I cannot open a.pdf", "https://example.org/")) == 3
    )
    assert "holds no text" in dccc("predict", input="\n", code=2).stderr
    path = write_jsonl(tmp_path / "new.jsonl", [{"text": "parcel"}, {"text": ""}])
    assert "line 2: its text is blank" in dccc("predict", path).stderr


def test_table_is_read_with_saved_columns(dccc, tmp_path):
    def write_csv(name, rows):
        with (tmp_path / name).open("w", newline="") as file:
            csv.writer(file).writerows([("ref", "subject", "text"), *rows])
        return name

    old = write_csv("old.csv", [(d["id"], d["text"], "x") for d in make_documents()])
    dccc.run(old, "--k", 3, "--id", "ref", "--text", "subject")
    topic_by_id, new = dccc.get_topic_by_id(), write_csv("new.csv", [("n1", "parcel", "battery")])
    [prediction] = dccc.run_json("predict", new)
    assert (prediction["id"], prediction["topic_id"]) == ("n1", topic_by_id["delivery-0"])
    assert list_topic_ids(dccc.run_json("predict", new, "--text", "text")) == [
        topic_by_id["battery-0"]
    ]
    other = write_jsonl(tmp_path / "other.jsonl", [{"text": "invoice"}])
    assert list_topic_ids(dccc.run_json("predict", other)) == [topic_by_id["billing-0"]]
