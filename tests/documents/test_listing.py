"""`dccc documents`: filters, paging, search and similarity."""

from pathlib import Path

import numpy as np
import pytest

from flows.ingest import shards
from storage.artifacts.blobs import load_artifact, save_artifact
from storage.artifacts.codec import encode_artifact
from storage.artifacts.field_reads import open_fields
from storage.corpus import open_corpus
from storage.documents.snapshots import Shard
from tests.synthetic_documents import make_documents, write_jsonl


@pytest.mark.both_stores
def test_filters_select_the_expected_rows(dccc, tickets, list_ids):
    def select_ids(predicate):
        return [
            row["id"]
            for row in sorted(tickets, key=lambda row: row["created"])[::-1]
            if predicate(row)
        ]

    topic_by_id = dccc.get_topic_by_id()
    topic = dccc.run_json("topics")[0]
    expected = select_ids(lambda row: topic_by_id[row["id"]] == topic["id"])
    assert list_ids("--topic", topic["id"]) == list_ids("--topic", topic["name"]) == expected
    assert list_ids("--topic", "unassigned") == select_ids(lambda r: not topic_by_id[r["id"]])
    for plan in "pro", 'a "b" 100%', "", "PRO":
        assert list_ids("--where", f"Plan={plan}") == select_ids(lambda r, p=plan: r["plan"] == p)
    assert list_ids(
        "--where", "plan=pro", "--where", "plan=", "--where", "channel=chat"
    ) == select_ids(lambda row: row["plan"] in ("pro", "") and row["channel"] == "chat")
    assert list_ids("--since", "2025-03-02", "--until", "2025-03-03") == select_ids(
        lambda row: row["created"][8:10] in ("02", "03")
    )
    assert list_ids("--until", "2025-03-01T12:59+01:00") == []
    assert list_ids("--offset", 10, "--limit", 5) == select_ids(lambda _: True)[10:15]
    assert set(list_ids("--search", "battery", "--where", "plan=pro")) == set(
        select_ids(lambda row: "battery" in row["text"] and row["plan"] == "pro")
    )


def test_entry_has_the_documented_fields(dccc, tickets):
    [entry] = dccc.run_json("documents", "--search", "4821")

    assert list(entry) == ["id", "topic_id", "topic_name", "confidence", "time", "metadata", "text"]
    assert entry["time"] == "2025-03-08T12:00:00+00:00"
    assert entry["metadata"] == {"plan": None, "channel": "email"}
    assert entry["text"] == tickets[91]["text"]
    result = dccc("documents", "--limit", 2)
    assert len(result.stdout.splitlines()) == 3
    assert "1 to 2 of 95 documents" in result.stderr


def test_search_matches_inflections_chinese_numbers_and_phrases(tickets, list_ids):
    for query, expected in {
        "delayed Courier": ["inflected"],
        "the delays for a parcel": ["inflected"],
        "退款": ["chinese"],
        "重複扣款": ["chinese"],
        "卡": ["chinese"],
        "errors 4821": ["code"],
        "paypal": ["code"],
        "PayPal": ["code"],
        "getUserName": ["code"],
        "482": [],
        '"reset  failed"': ["code"],
        '"failed reset"': [],
        "delay battery": [],
        "were": ["inflected"],
        '"(a+ \\ [é"': [],
    }.items():
        assert list_ids("--search", query) == expected, query


def test_search_for_stored_spellings_imports_neither_nltk_nor_scipy(dccc, tickets):
    block_imports = "import sys; sys.modules['nltk'] = sys.modules['scipy'] = None"

    output, errors = dccc.spawn(
        "documents", "--search", "the delaying", before=block_imports
    ).communicate()

    assert "inflected" in output, errors


def test_similar_documents_share_the_subject(tickets, list_ids):
    similar = list_ids("--similar-to", "battery-0")

    assert "battery-0" not in similar
    assert all(document_id.startswith("battery") for document_id in similar[:15])
    assert list_ids("--similar-to", "empty") == []


def test_search_follows_edits_compaction_gc_and_forget(dccc, list_ids, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_DOCUMENTS", 8)
    rows = make_documents()
    rows[0]["text"] += " zebra"
    rows[7]["text"] += " zebras"
    write_jsonl(Path("a.jsonl"), rows)
    dccc.run("a.jsonl", "--k", 3)
    # Three dead rows of eight have the first shard rewritten, without a refit.
    rows[0]["text"] = rows[0]["text"].replace("zebra", "giraffe")
    write_jsonl(Path("a.jsonl"), rows[:1] + rows[3:])
    assert dccc.run("--mirror")["mode"] == "assign"

    assert sorted(list_ids("--search", "zebra", "--run", 1)) == ["delivery-0", "delivery-7"]
    dccc("gc", "--keep", 1, "--yes")
    assert list_ids("--search", "zebra") == ["delivery-7"]
    assert list_ids("--search", "giraffe") == ["delivery-0"]
    dccc("forget", "delivery-7", "--yes")
    assert list_ids("--search", "zebra") == []
    earlier = dccc.run_json("documents", "--run", 2, "--limit", 100)
    assert {row["id"]: row["text"] for row in earlier} == {
        row["id"]: row["text"] for row in rows[:1] + rows[3:7] + rows[8:]
    }


def test_invalid_filters_name_the_cause(dccc, tickets):
    for arguments, expected in [
        (("--topic", "99"), "no topic '99'"),
        (("--where", "plan"), "COLUMN=VALUE"),
        (("--where", "tier=1"), "plan, channel"),
        (("--since", "03/04/2025"), "2025-03-31"),
        (("--since", "2025-03-02", "--until", "2025-03-01"), "after until"),
        (("--search", " "), "1 to 1,000 characters"),
        (("--similar-to", "nothing\udcff"), "no document 'nothing"),
    ]:
        assert expected in dccc.run_expecting_error("documents", *arguments)


def test_texts_are_read_across_frames_and_chunks(dccc, store, tickets):
    rng = np.random.default_rng(0)
    texts = [f"{row}é" * rng.integers(0, 20_000) for row in range(150)] + ["", "长" * 1_500_000]
    with open_corpus(store, "default") as corpus:
        digest = save_artifact(corpus, 1, encode_artifact(Shard(texts, False)))
        rows = rng.permutation(len(texts))

        with open_fields(corpus, digest) as reader:
            assert reader.read_string_rows("texts", rows) == [texts[row] for row in rows]
        assert load_artifact(corpus, digest, Shard).texts == texts
