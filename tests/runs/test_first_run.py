import csv
import random
from pathlib import Path

import pytest

from dccc_core import DCCC, TextVectorizer
from tests.synthetic_documents import TOPIC_WORDS, group_by_topic, make_documents, write_jsonl

PAPER_STEPS = "ingest preprocess vectorize cdim-rr cdim-mdi consensus dtwc-train dtwc-predict"


def make_overlapping_documents():
    """Themes that overlap, so that a difference in method would show in the partition."""
    rng = random.Random(1)
    every_word = " ".join(TOPIC_WORDS.values()).split()
    documents = make_documents(TOPIC_WORDS, each=40)
    for document in documents:
        document["text"] = " ".join(document["text"].split()[:4] + rng.choices(every_word, k=6))
    return documents


@pytest.mark.both_stores
def test_first_run_finds_topics_and_counts_every_record(dccc, tmp_path):
    documents = make_documents()
    source = write_jsonl(tmp_path / "tickets.jsonl", [*documents, {"id": "blank", "text": " "}])

    result = dccc.run(source, "--k", 3)

    assert (result["mode"], result["k"], result["language"]) == ("fit", 3, "english")
    assert result["documents"].items() >= {"read": 91, "new": 90, "skipped": 1}.items()
    assert result["metrics"]["bcubed_f"] == pytest.approx(1)
    assert {*PAPER_STEPS.split(), "evaluate", "publish"} <= {s["name"] for s in result["steps"]}
    assert group_by_topic(dccc.get_topic_by_id()) == group_by_topic(
        {d["id"]: d["label"] for d in documents}
    )
    assert [(skip["id"], skip["place"]) for skip in dccc.run_json("skipped")] == [
        ("blank", "line 91")
    ]


@pytest.mark.parametrize("method", ["ensemble", "paper"])
def test_flow_and_estimator_give_the_same_partition(dccc, tmp_path, monkeypatch, method):
    monkeypatch.setattr("flows.ingest.shards.SHARD_DOCUMENTS", 64)
    documents = make_overlapping_documents()
    counts = TextVectorizer().fit_transform([document["text"] for document in documents])
    expected = DCCC(n_clusters=5, method=method, random_state=3).fit_predict(counts)

    source = write_jsonl(tmp_path / "a.jsonl", documents[::-1])
    dccc.run(source, "--k", 5, "--method", method, "--seed", 3)

    ids = [document["id"] for document in documents]
    assert group_by_topic(dccc.get_topic_by_id()) == group_by_topic(
        dict(zip(ids, expected, strict=True))
    )


def test_labels_never_reach_the_fit(dccc, tmp_path):
    documents = make_overlapping_documents()
    unlabelled = [{"id": d["id"], "text": d["text"]} for d in documents]
    dccc.run(write_jsonl(tmp_path / "a.jsonl", documents), "--k", 5)
    result = dccc.run(write_jsonl(tmp_path / "b.jsonl", unlabelled), "--k", 5, "--corpus", "bare")

    assert dccc.get_topic_by_id("--corpus", "bare") == dccc.get_topic_by_id()
    assert set(result["metrics"]) == {"coherence"}


def test_chosen_columns_are_saved_with_the_source(dccc, tmp_path):
    def export_rows(documents):
        with (tmp_path / "export.csv").open("w", newline="") as file:
            rows = [(d["id"], d["text"][:20], d["text"][20:]) for d in documents]
            csv.writer(file).writerows([("ticket", "subject", "details"), *rows])

    export_rows(make_documents())
    dccc.run("export.csv", "--id", "ticket", "--text", "subject,details", "--k", 3)
    export_rows(make_documents() + make_documents(each=1, prefix="late-"))

    assert dccc.run()["documents"].items() >= {"new": 3, "unchanged": 90}.items()
    assert dccc.run("export.csv")["mode"] == "none"


def test_cluto_matrix_is_clustered_and_scored_by_its_classes(dccc, tmp_path):
    rows = [f"{1 + 3 * (n % 2)} {1 + n % 5} {2 + 3 * (n % 2)} {2 + n % 7}" for n in range(20)]
    (tmp_path / "m.mat").write_text("\n".join(["20 6 40", *rows]) + "\n")
    (tmp_path / "m.mat.rclass").write_text("even\nodd\n" * 10)

    result = dccc.run("m.mat", "--k", 2)

    assert result["metrics"]["accuracy"] == 1
    assert result["language"] is None


def test_documents_without_a_usable_word_are_unassigned(dccc, tmp_path):
    odd = [{"id": "stop", "text": "the and of"}, {"id": "emoji", "text": "🙂 🙂"}]
    result = dccc.run(write_jsonl(tmp_path / "a.jsonl", make_documents() + odd), "--k", 3)

    rows = {row["id"]: row for row in dccc.run_json("export")}
    assert result["unassigned"] == 2
    assert (rows["stop"]["topic_id"], rows["emoji"]["decided_by"]) == (None, "unassigned")


@pytest.mark.both_stores
def test_nul_and_lone_surrogates_are_accepted(dccc, tmp_path):
    odd = {"id": "odd", "text": "parcel\0courier \ud800 depot", "label": "deli\0very"}
    dccc.run(write_jsonl(tmp_path / "a.jsonl", [*make_documents(), odd]), "--k", 3)

    topics = dccc.get_topic_by_id()
    assert topics["odd"] == topics["delivery-0"]


@pytest.mark.both_stores
def test_corpora_in_one_store_are_isolated(dccc, tmp_path):
    dccc.run(write_jsonl(tmp_path / "a.jsonl", make_documents()), "--k", 3)
    other = write_jsonl(tmp_path / "b.jsonl", make_documents(["login", "garden"]))
    dccc.run(other, "--k", 2, "--corpus", "b")

    counted = "SELECT corpus, count(*), count(DISTINCT topic_id) FROM current_assignments"
    assert dccc.execute_sql(f"{counted} GROUP BY 1 ORDER BY 1") == [
        ("b", 60, 2),
        ("default", 90, 3),
    ]
    assert dccc.execute_sql("SELECT sum(size) FROM current_topics WHERE corpus = 'b'") == [(60,)]


def test_duplicates_are_counted(dccc):
    replies = [{"id": f"auto-{n}", "text": "your parcel is with our courier"} for n in range(1000)]

    result = dccc.run(write_jsonl(Path("mail.jsonl"), make_documents() + replies), "--k", 3)

    [note] = result["notes"]
    assert (
        f"Topic {dccc.get_topic_by_id()['auto-0']}: 999 of its 1,030 documents are duplicates"
        in note
    )
