"""Documents that vanish, and ids that occur twice."""

import os
import shutil
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from storage.artifacts.blobs import load_artifact
from storage.corpus import open_corpus
from storage.documents.snapshots import Shard, Snapshot
from storage.runs import get_published_run
from tests.synthetic_documents import make_documents, write_jsonl

INBOX = Path("inbox")


def write_export(path, documents, modified):
    os.utime(write_jsonl(path, documents), (modified, modified))


@pytest.fixture
def documents(dccc):
    documents = make_documents()
    write_export(INBOX / "first.jsonl", documents, 1000)
    dccc.run(INBOX, "--k", 3)
    return documents


@pytest.mark.both_stores
def test_vanished_documents_are_kept_until_a_run_mirrors(dccc, documents):
    write_jsonl(INBOX / "first.jsonl", documents[5:])

    result = dccc.run()
    assert (result["mode"], result["documents"]["missing"], result["size"]) == ("none", 5, 90)
    assert "--mirror" in result["notes"][0]
    assert dccc.run()["documents"]["missing"] == 5

    mirrored = dccc.run("--mirror")
    assert (mirrored["documents"]["removed"], len(dccc.get_topic_by_id())) == (5, 85)
    assert dccc.run()["documents"]["missing"] == 0


def test_restored_document_is_not_missing(dccc, documents):
    write_jsonl(INBOX / "first.jsonl", documents[5:])
    dccc.run()
    write_jsonl(INBOX / "first.jsonl", documents)

    assert dccc.run()["documents"].items() >= {"missing": 0, "unchanged": 90}.items()
    assert dccc.run("--mirror")["documents"]["removed"] == 0


def test_renamed_file_changes_nothing(dccc, documents):
    (INBOX / "first.jsonl").rename(INBOX / "renamed.jsonl")

    result = dccc.run("--mirror")

    assert (result["mode"], result["documents"]["removed"]) == ("none", 0)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda file: shutil.rmtree(file.parent), "inbox"),
        (lambda file: file.unlink(), "more than half"),
        (lambda file: file.write_text("".join(file.read_text().splitlines(True)[:9])), "half"),
        (lambda file: file.write_bytes(file.read_bytes()[:-1000]), "cannot be read whole"),
    ],
    ids=["directory missing", "directory emptied", "most rows lost", "cut short"],
)
def test_mirror_refuses_suspicious_removal(dccc, documents, damage, cause):
    damage(INBOX / "first.jsonl")

    assert cause in dccc.run_expecting_error("run", "--direct", "--mirror")
    assert len(dccc.get_topic_by_id()) == 90


def test_missing_source_is_an_error_unless_there_is_other_work(dccc, documents):
    shutil.rmtree(INBOX)

    assert "inbox" in dccc.run_expecting_error("run", "--direct")
    result = dccc.run("--k", 2)
    assert (result["k"], result["size"]) == (2, 90)
    assert "inbox" in result["notes"][0]


def test_unreadable_saved_source_does_not_block_others(dccc, documents):
    dccc.run(write_jsonl(Path("side.jsonl"), make_documents(each=1, prefix="s")), "--text", "text")
    write_jsonl(Path("side.jsonl"), [{"id": 1, "other": "column"}])
    write_jsonl(INBOX / "second.jsonl", make_documents(each=1, prefix="new-"))

    assert dccc.run()["documents"].items() >= {"new": 3, "skipped": 1}.items()
    assert "'text'" in dccc.run_json("skipped")[0]["reason"]


def test_replaced_source_can_be_mirrored_away(dccc, documents):
    other = write_jsonl(Path("other.jsonl"), make_documents(each=10, prefix="other-"))

    result = dccc.run(other, "--replace-sources", "--mirror")

    assert (result["documents"]["removed"], result["size"]) == (90, 30)
    assert dccc.run()["documents"]["read"] == 30


def test_id_twice_in_a_file_is_reported_and_overwrites_nothing(dccc, documents):
    duplicate = {"id": "delivery-0", "text": "battery charger"}
    write_jsonl(INBOX / "first.jsonl", [*documents, duplicate])

    result = dccc.run()

    assert result["documents"].items() >= {"read": 91, "skipped": 1, "changed": 0}.items()
    assert "share an id" in result["notes"][0]
    assert [(skip["id"], skip["place"]) for skip in dccc.run_json("skipped")] == [
        ("delivery-0", "line 91")
    ]


def test_newer_export_takes_over_an_id_until_it_is_deleted(dccc, documents):
    write_export(INBOX / "second.jsonl", [{"id": "delivery-0", "text": "battery charger"}], 2000)

    result = dccc.run()
    assert result["documents"].items() >= {"read": 91, "changed": 1, "skipped": 1}.items()
    assert "second.jsonl" in dccc.run_json("skipped")[0]["reason"]

    (INBOX / "second.jsonl").unlink()
    result = dccc.run()
    assert result["documents"].items() >= {"changed": 1, "skipped": 0, "missing": 0}.items()


def load_stored_texts(dccc, name):
    with open_corpus(dccc.store, name) as corpus, corpus.database.read() as connection:
        snapshot = load_artifact(
            corpus, get_published_run(connection, corpus).outputs["snapshot"], Snapshot
        )
        shard_texts = [
            load_artifact(corpus, shard.digest, Shard).texts[row]
            for shard, rows in snapshot.list_rows_since()
            for row in rows
        ]
    texts = dict(zip(snapshot.numbers.tolist(), shard_texts, strict=True))
    rows = (
        f"SELECT id, number FROM documents WHERE corpus_id = {corpus.id} AND retired_run_id IS NULL"
    )
    return {key: texts[number] for key, number in dccc.execute_sql(rows)}


files = st.dictionaries(st.sampled_from("wxyz"), st.sampled_from(["parcel", "battery", "refund"]))
edits = st.lists(st.tuples(st.sampled_from("abc"), st.none() | files), min_size=2, max_size=5)


@settings(max_examples=20, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(edits)
def test_mirrored_corpus_is_always_the_newest_text_of_each_id(dccc, edits):
    name = uuid.uuid4().hex
    base = make_documents(each=10)
    write_export(Path(name) / "base.jsonl", base, 1)
    on_disk = {}
    for modified, (file, texts) in enumerate(edits, 2):
        path = Path(name) / f"{file}.jsonl"
        on_disk.pop(file, None)
        path.unlink(missing_ok=True)
        if texts:
            on_disk[file] = texts
            write_export(path, [{"id": key, "text": text} for key, text in texts.items()], modified)

        counts = dccc.run(name, "--corpus", name, "--k", 3, "--mirror")["documents"]

        expected = {document["id"]: document["text"] for document in base}
        for texts in on_disk.values():
            expected |= texts
        assert load_stored_texts(dccc, name) == expected
        assert counts["read"] == len(base) + sum(map(len, on_disk.values()))
