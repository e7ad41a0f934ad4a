import signal
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from storage.maintenance import vacuum
from storage.migrate import open_database
from tests.synthetic_documents import group_by_topic, make_documents, write_jsonl
from tests.upkeep.traces import IDS, MARKER, SECRETS, dump_store, find_traces


@pytest.fixture
def marked(dccc):
    """The marker is in texts, ids, labels and a topic's name."""
    documents = make_documents(["delivery"], 10) + make_documents(["battery", "billing"], 40)
    write_jsonl(Path("inbox/first.jsonl"), documents + SECRETS)
    dccc.run("inbox", "--k", 3)
    return documents


def get_counts(result):
    return [result["documents"][kind] for kind in ("read", "new", "unchanged", "skipped")]


@pytest.mark.both_stores
def test_forgotten_word_is_erased_and_not_reingested(dccc, marked, arrive):
    edited = {**SECRETS[0], "text": f"{MARKER} tracking"}
    blank = {"id": IDS[1], "text": ""}
    write_jsonl(Path("inbox/second.jsonl"), [edited, blank, *make_documents(each=1, prefix="b")])
    dccc.run()
    arrive("third", 10)
    places = {"disk", "shard", "word-counts", "vocabulary", "descriptions", "labels", "intake"}
    assert find_traces(MARKER, dccc.store) >= places | {"documents", "fit_topics", "skips"}

    result = dccc.run_json("forget", *IDS, "--yes")

    assert find_traces(MARKER, dccc.store) == set()
    assert (result["forgotten"], result["refit"]["size"]) == (20, 123)
    assert dccc.run_json("verify")["ok"]
    assert len(dccc.run_json("export", "--run", 1)) == 90
    unread = dccc.run()
    for path in Path("inbox").iterdir():
        path.write_text(path.read_text() + "\n")
    reread = dccc.run()
    assert get_counts(unread) == get_counts(reread) == [145, 0, 123, 22]
    assert (unread["mode"], reread["mode"]) == ("none", "none")
    assert find_traces(MARKER, dccc.store) == set()


def test_topics_keep_their_ids_and_names_unless_a_name_has_an_erased_word(dccc, marked):
    before = dccc.get_topic_by_id()
    dccc("rename", before["billing-0"], "Money")
    names = {topic["id"]: topic["name"] for topic in dccc.run_json("topics")}
    assert MARKER in names.pop(before[IDS[0]]).lower()

    dccc("forget", *IDS, "--yes")

    assert dccc.get_topic_by_id() == {key: topic for key, topic in before.items() if key not in IDS}
    after = {topic["id"]: topic["name"] for topic in dccc.run_json("topics")}
    assert set(after.pop(before[IDS[0]]).lower().split()) - {"and"} < {
        word for document in marked for word in document["text"].split()
    }
    assert after == names
    assert "`dccc forget` removed" in dccc.run_expecting_error("rollback", "--yes")
    assert "`dccc forget` removed" in dccc.run_expecting_error("verify", 1)


def test_phrase_is_erased_from_names_although_its_words_remain(dccc):
    phrase = f"{MARKER} quillon"
    erased = make_documents(["delivery"], 20, prefix="erased-")
    remaining = make_documents(["battery", "billing"], 30)
    for document in erased:
        document["text"] = f"{phrase.title()}. " * 5 + document["text"]
    remaining[0]["text"] += f" {MARKER}"
    remaining[1]["text"] += " quillon"
    dccc.run(write_jsonl(Path("inbox/first.jsonl"), erased + remaining), "--k", 3)
    assert find_traces(phrase, dccc.store) >= {"fit_topics", "descriptions"}

    dccc("forget", *(document["id"] for document in erased), "--yes")

    assert find_traces(phrase, dccc.store) == set()


@pytest.mark.parametrize("kind", ["folder", "archive", "named files"])
def test_file_name_used_as_id_is_erased(dccc, kind):
    files = {f"{d['id']}.txt": d["text"] for d in make_documents(each=5) + SECRETS[:1]}
    Path("inbox").mkdir()
    with zipfile.ZipFile("all.zip", "w") as archive:
        for name, text in files.items():
            Path("inbox", name).write_text(text)
            archive.writestr(name, text)
    sources = {"folder": ["inbox"], "archive": ["all.zip"]}.get(kind) or Path("inbox").iterdir()
    dccc.run(*sources, "--k", 3)

    dccc("forget", f"{IDS[0]}.txt", "--yes")

    expected = [15, 0, 15, 0] if kind == "named files" else [16, 0, 15, 1]
    assert get_counts(dccc.run()) == expected
    Path("all.zip").touch()
    Path("inbox", f"{IDS[0]}.txt").write_bytes(b"\0\1\2" * 50)
    assert get_counts(dccc.run()) == expected
    assert find_traces(MARKER, dccc.store) == set()


def test_unknown_id_or_no_confirmation_erases_nothing(dccc, published):
    before = dump_store(dccc)

    assert "no document 'nobody'" in dccc.run_expecting_error(
        "forget", "billing-0", "nobody", "--yes"
    )
    assert "--yes" in dccc.run_expecting_error("forget", "billing-0")
    dccc("forget", "billing-0", input="n\n", code=1)

    assert dump_store(dccc) == before


def test_force_erases_document_without_record(dccc, published):
    write_jsonl(Path("inbox/second.jsonl"), [SECRETS[0], *make_documents(each=2, prefix="b")])
    dccc.run()
    write_jsonl(Path("inbox/second.jsonl"), make_documents(each=2, prefix="b"))
    dccc.run("--mirror")
    dccc("gc", "--yes", "--keep", 1)
    assert "shard" in find_traces(MARKER, dccc.store)

    assert "--force" in dccc.run_expecting_error("forget", IDS[0], "--yes")
    dccc("forget", IDS[0], "--yes", "--force")

    assert find_traces(MARKER, dccc.store) == set()


def test_force_does_not_claim_to_have_erased_a_mistyped_id(dccc, published):
    output = dccc("forget", "inbox/typo", "--yes", "--force").stdout

    assert "Documents erased: 0." in output
    assert "No document has the id 'inbox/typo'" in output


def test_forget_needs_no_source_and_reports_duplicates(dccc, published):
    write_jsonl(Path("inbox/copy.jsonl"), [{**published[0], "id": "copy"}])
    dccc.run()
    dccc("rollback", "--yes")
    Path("inbox").rename("elsewhere")

    result = dccc.run_json("forget", published[0]["id"], "--yes")

    assert "'copy'" in result["notes"][0]
    assert set(dccc.get_topic_by_id()) == {"copy", *(document["id"] for document in published[1:])}


def test_erasure_persists_when_too_few_documents_remain(dccc):
    pair = make_documents(["billing"], each=2)
    write_jsonl(Path("inbox/first.jsonl"), pair + SECRETS)
    dccc.run("inbox", "--k", 3)

    result = dccc.run_json("forget", *IDS, "--yes")

    assert result["refit"] is None
    assert "K is 3" in result["notes"][0]
    assert find_traces(MARKER, dccc.store) == set()
    assert (
        sum(topic["size"] for topic in dccc.run_json("topics")) == len(dccc.run_json("export")) == 2
    )
    assert dccc.run("--k", 1)["mode"] == "fit"


def test_erasure_persists_when_refit_fails(dccc, marked, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("flows.steps.describe.describe_clusters", lambda *_: 1 / 0)
        dccc("forget", *IDS, "--yes")

    assert find_traces(MARKER, dccc.store) == set()
    assert dccc.run()["reason"] == "documents were forgotten"


def test_corpus_accepts_documents_after_all_are_forgotten(dccc, arrive):
    write_jsonl(Path("inbox/first.jsonl"), SECRETS)
    dccc.run("inbox", "--k", 1)

    assert "No document is left" in dccc("forget", *IDS, "--yes").stdout

    assert find_traces(MARKER, dccc.store) == set()
    assert "no topics yet" in dccc.run_expecting_error("topics")
    dccc("gc", "--yes")
    assert arrive("later", 10)["size"] == 30


def test_forget_killed_after_its_transaction_is_finished_by_repeating_it(dccc, marked):
    kill = "import os, flows.upkeep.forget as m\n"
    kill += "m.purge_deleted_data = lambda *_: os.kill(os.getpid(), 9)"
    process = dccc.spawn("forget", *IDS, "--yes", before=kill)
    _, errors = process.communicate()
    assert process.returncode == -signal.SIGKILL, errors
    assert len(dccc.run_json("export")) == 90

    dccc("forget", *IDS, "--yes")

    assert find_traces(MARKER, dccc.store) == set()
    assert group_by_topic(dccc.get_topic_by_id()) == group_by_topic(
        {d["id"]: d["label"] for d in marked}
    )
    assert dccc.run_json("verify")["ok"]


@pytest.mark.both_stores
def test_reader_that_keeps_old_pages_is_reported(dccc, marked, monkeypatch):
    with closing(open_database(dccc.store)) as database:
        with monkeypatch.context() as patch, database.read() as reader:
            patch.setattr(vacuum, "READER_TIMEOUT_SECONDS", 0.2)
            reader.exec_driver_sql("SELECT count(*) FROM corpora").all()
            assert "A reader of" in dccc("forget", *IDS, "--yes", code=1).stderr
            assert find_traces(MARKER, dccc.store) == {"disk"}

        assert dccc.run_json("forget", *IDS)["already_forgotten"] == 20
        assert find_traces(MARKER, dccc.store) == set()
