import os
from pathlib import Path

import pytest

from dccc_core.errors import InputError
from flows.cli import prefect_session
from storage.schema import metadata
from tests.synthetic_documents import make_documents, write_jsonl


def get_store_contents(dccc):
    return {name: dccc.execute_sql(f"SELECT count(*) FROM {name}") for name in metadata.tables} | {
        "builds": None,  # shared by all corpora, and says nothing of any
        "export": dccc.run_json("export"),
    }


@pytest.mark.both_stores
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere.csv"], "nowhere.csv"),
        (["more.jsonl", "--text", "body"], "'body'"),
        (["more.jsonl", "--k", "5000"], "5000"),
        (["--k", "0"], "got 0"),
        (["--k", "many"], "'many'"),
        (["--language", "klingon"], "klingon"),
        (["--text", "body"], "Name the source"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_the_store_as_it_was(dccc, arguments, cause):
    dccc.run(write_jsonl(Path("a.jsonl"), make_documents()), "--k", 3)
    write_jsonl(Path("more.jsonl"), make_documents(prefix="more-"))
    before = get_store_contents(dccc)

    assert cause in dccc.run_expecting_error("run", "--direct", *arguments)

    assert get_store_contents(dccc) == before
    assert dccc.run()["mode"] == "none"


def test_missing_file_creates_no_store(dccc):
    dccc.run_expecting_error("run", "nowhere.csv")
    assert not Path(dccc.store).exists()


@pytest.mark.parametrize(
    ("texts", "cause"),
    [([], "is empty"), ([" ", ""], "skipped"), (["the and", "of the", "🙂"], "stop word")],
)
def test_corpus_without_words_is_refused(dccc, texts, cause):
    source = write_jsonl(Path("a.jsonl"), [{"id": n, "text": t} for n, t in enumerate(texts)])

    assert cause in dccc.run_expecting_error("run", "--direct", source)
    assert dccc.execute_sql("SELECT * FROM corpora") == []


def test_published_run_stays_when_every_text_turns_into_stop_words(dccc):
    documents = make_documents()
    dccc.run(write_jsonl(Path("a.jsonl"), documents), "--k", 3)
    before = dccc.get_topic_by_id()
    write_jsonl(Path("a.jsonl"), [document | {"text": "the and"} for document in documents])

    assert "stop word" in dccc.run_expecting_error("run", "--direct")
    assert dccc.get_topic_by_id() == before


@pytest.mark.parametrize("count", [2, 5])
def test_tiny_corpus_has_no_empty_topic(dccc, count):
    dccc.run(write_jsonl(Path("a.jsonl"), make_documents(["battery"], each=count)))

    sizes = [topic["size"] for topic in dccc.run_json("topics")]
    assert sum(sizes) == count
    assert all(sizes)


@pytest.mark.parametrize("command", ["run", "topics", "runs", "export", "lineage", "diff"])
def test_commands_without_a_store_say_how_to_start(dccc, command):
    assert "dccc run SOURCE" in dccc.run_expecting_error(command)


@pytest.fixture
def no_server(monkeypatch):
    def raise_input_error(store):
        raise InputError("a server would start")

    monkeypatch.setattr(prefect_session, "open_prefect_session", raise_input_error)


@pytest.mark.parametrize("command", ["run", "serve"])
@pytest.mark.parametrize("option", ["--text", "--id"])
def test_a_wrong_column_is_refused_before_a_server_starts(dccc, no_server, command, option):
    source = write_jsonl(Path("a.jsonl"), make_documents(each=1))
    os.utime(source, (0, 0))

    assert "no column 'body'" in dccc.run_expecting_error(command, source, option, "body")
    assert not Path(dccc.store).exists()


def test_column_check_uses_saved_options(dccc, no_server):
    rows = [
        {"a": document["text"], "b": document["text"], "key": document["id"]}
        for document in make_documents()
    ]
    source = write_jsonl(Path("a.jsonl"), rows)
    assert "no obvious text column" in dccc.run_expecting_error("run", source)
    dccc.run(source, "--text", "a", "--k", 3)

    assert "a server would start" in dccc.run_expecting_error("run", source, "--id", "key")


def test_name_that_is_not_valid_text_is_refused_like_any_unknown_one(dccc):
    dccc.run(write_jsonl(Path("a.jsonl"), make_documents()), "--k", 3)

    assert "Its corpora are: default." in dccc.run_expecting_error("topics", "--corpus", "\udcff")
    assert "There is no artifact" in dccc.run_expecting_error("lineage", "\udcff")


@pytest.mark.parametrize("mode", ["--direct", "--dry-run"])
def test_option_without_effect_is_refused(dccc, mode):
    Path("notes.txt").write_text("parcel courier")

    assert "--text" in dccc.run_expecting_error("run", mode, "notes.txt", "--text", "body")
    assert not Path(dccc.store).exists()
