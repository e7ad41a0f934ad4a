import numpy as np
import pytest

from dccc_core.features import transform_counts
from dccc_core.text.merge import project_counts
from dccc_core.text.preprocess import count_words
from flows.api import open_store
from tests.synthetic_documents import make_documents, write_jsonl

MIXED = "Parcels, parcels and a parcel: the courier lost my tracking and my invoice, qwzx"
EDGE_CASES = [
    {"id": "mixed", "text": MIXED},
    {"id": "wordless", "text": "the 12345 and"},
    {"id": "blank", "text": " "},
]


@pytest.fixture
def source(dccc, tmp_path):
    path = write_jsonl(tmp_path / "tickets.jsonl", make_documents() + EDGE_CASES)
    dccc.run(path, "--k", 3)
    return path


def compute_model_scores(store, text):
    with open_store(store) as opened:
        model = opened.model()
    counts, _ = project_counts(count_words([text], model.text), model.vocabulary)
    classifier = model.classifier
    scores = (
        transform_counts(classifier.transform, counts).toarray() @ classifier.weights
        + classifier.bias
    )
    return dict(zip((topic.id for topic in model.topics), scores[0], strict=True))


@pytest.mark.parametrize("method", ["ensemble", "paper"])
def test_contributions_sum_to_model_scores(dccc, store, tmp_path, method):
    dccc.run(
        write_jsonl(tmp_path / "a.jsonl", make_documents() + EDGE_CASES),
        "--k=3",
        "--method",
        method,
    )
    explanation, scores = dccc.run_json("explain", "mixed"), compute_model_scores(store, MIXED)
    for topic, score in ("topic", "score"), ("runner_up", "runner_up_score"):
        added = explanation[score]["bias"] + sum(
            word["contribution"] for word in explanation[score]["words"]
        )
        assert added == pytest.approx(scores[explanation[topic]["id"]], abs=1e-4)
        assert added == pytest.approx(explanation[score]["total"])
    [prediction] = dccc.run_json("predict", MIXED)
    assert explanation["confidence"] == pytest.approx(prediction["confidence"], abs=1e-3)


@pytest.mark.both_stores
def test_explanation_has_assignment_votes_words_and_source(dccc, source):
    explanation, topic_by_id = dccc.run_json("explain", "mixed"), dccc.get_topic_by_id()
    assert explanation["topic"]["id"] == topic_by_id["mixed"] == topic_by_id["delivery-0"]
    assert explanation["runner_up"]["id"] == topic_by_id["billing-0"]
    assert {"cdim-rr", "cdim-mdi"} <= explanation["votes"].keys()
    assert all(vote == explanation["topic"] for vote in explanation["votes"].values())
    assert explanation["decided_by"] == "consensus"
    counts = {word["word"]: word["count"] for word in explanation["score"]["words"]}
    assert counts == {"parcels": 3, "courier": 1, "tracking": 1, "invoice": 1}
    assert explanation["source"] == {"file": str(source), "place": "line 91"}
    steps = [entry["step"] for entry in explanation["chain"]]
    assert steps[:3] == ["ingest", "preprocess", "vectorize"]
    assert steps[-4:] == ["consensus", "dtwc-train", "dtwc-predict", "publish"]


def test_truncated_word_table_sums_to_score(dccc, source, tmp_path):
    text = " ".join(document["text"] for document in make_documents()[::7])
    dccc.run(write_jsonl(tmp_path / "more.jsonl", [{"id": "long", "text": "\x1b[31m" + text}]))
    printed = dccc("explain", "long").stdout
    table = next(block for block in printed.split("\n\n") if block.startswith("word"))
    *parts, total = (list(map(float, line.split()[-2:])) for line in table.splitlines()[1:])
    assert "more)" in table
    assert np.sum(parts, axis=0) == pytest.approx(total, abs=0.01)
    assert "\x1b" not in printed


def test_document_added_after_fit_has_no_votes(dccc, source, tmp_path):
    late = write_jsonl(tmp_path / "late.jsonl", make_documents(["battery"], 1, prefix="late-"))
    assert dccc.run(late)["mode"] == "assign"
    explanation = dccc.run_json("explain", "late-battery-0")
    assert (explanation["decided_by"], explanation["votes"]) == ("classifier", {})
    assert explanation["topic"]["id"] == dccc.get_topic_by_id()["battery-0"]
    steps = ["ingest", "preprocess", "vectorize", "dtwc-predict", "gather", "publish"]
    assert [(entry["run"], entry["step"]) for entry in explanation["chain"]] == [
        (2, step) for step in steps
    ]
    before = dccc.run_json("explain", "late-battery-0", "--run", 1)
    assert (before["status"], before["topic"]) == ("later", None)
    older = [(entry["run"], entry["step"]) for entry in dccc.run_json("explain", "mixed")["chain"]]
    assert older[-4:] == [(1, "dtwc-predict"), (1, "publish"), (2, "gather"), (2, "publish")]


def test_history_records_edit_refit_removal_and_rollback(dccc, source):
    edited = {"id": "mixed", "text": "battery charger voltage"}
    dccc.run(write_jsonl(source, [*make_documents(), edited]))
    dccc.run("--refit")
    dccc.run(write_jsonl(source, make_documents()), "--mirror")
    dccc("rollback", "--yes")
    topic_by_id = dccc.get_topic_by_id()
    delivery, battery = topic_by_id["delivery-0"], topic_by_id["battery-0"]
    history = dccc.run_json("explain", "mixed")["history"]
    assert [
        (entry["run"], entry["event"], entry["placement"]["topic_id"]) for entry in history
    ] == [
        (1, "added", delivery),
        (2, "edited", battery),
        (3, "refitted", battery),
        (4, "removed", None),
        (5, "rolled back", battery),
    ]
    first = dccc.run_json("explain", "mixed", "--run", 1)
    assert (first["topic"]["id"], first["excerpt"]) == (delivery, MIXED)
    assert "run 4 removed it" in dccc("explain", "mixed", "--run", 4).stdout


def test_moved_wordless_document_has_no_votes(dccc, source):
    dccc("move", "wordless", "--to", 1)
    explanation = dccc.run_json("explain", "wordless")
    assert (explanation["topic"]["id"], explanation["decided_by"]) == (1, "user")
    assert not explanation["votes"]


@pytest.mark.both_stores
def test_unassigned_skipped_and_unknown_documents_are_distinguished(dccc, source):
    assert "no word that the model knows" in dccc("explain", "wordless").stdout
    assert dccc.run_json("explain", "wordless")["status"] == "unassigned"
    assert "line 93: its text is blank" in dccc("explain", "blank").stdout
    assert dccc.run_json("explain", "blank")["status"] == "skipped"
    assert "mixed" in dccc.run_expecting_error("explain", "mixd")
    assert "has no document" in dccc.run_expecting_error("explain", "\udcff\0' OR 1=1 --")


def test_explanation_reports_artifacts_deleted_by_forget_and_gc(dccc, source):
    topic = dccc.get_topic_by_id()["battery-0"]
    dccc("forget", "mixed", "--yes")
    assert dccc.run_json("explain", "mixed", "--run", 1)["status"] == "forgotten"
    assert "courier" not in dccc("explain", "mixed").stdout
    after_forget = dccc.run_json("explain", "battery-0", "--run", 1)
    assert (after_forget["topic"]["id"], after_forget["score"]) == (topic, None)
    assert "`dccc forget` removed" in after_forget["notes"][0]

    dccc("gc", "--keep", 1, "--yes")
    assert "`dccc gc` removed" in dccc.run_expecting_error("explain", "battery-0", "--run", 1)
    after_gc = dccc.run_json("explain", "battery-0")
    assert after_gc["score"]["words"]
    assert [entry["event"] for entry in after_gc["history"]] == ["placed"]
