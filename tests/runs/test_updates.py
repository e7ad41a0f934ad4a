from pathlib import Path

import pytest

from tests.synthetic_documents import make_documents, write_jsonl

INBOX = Path("inbox")


def list_computed_steps(result):
    return {step["name"] for step in result["steps"] if not step["cached"]}


@pytest.fixture
def documents(dccc):
    documents = make_documents()
    write_jsonl(INBOX / "first.jsonl", documents)
    dccc.run(INBOX, "--k", 3)
    return documents


@pytest.mark.both_stores
def test_unchanged_rerun_parses_and_computes_nothing(dccc, documents):
    artifacts = dccc.execute_sql("SELECT count(*) FROM artifacts")

    result = dccc.run()

    assert (result["mode"], result["k"], list_computed_steps(result)) == ("none", 3, set())
    assert result["documents"].items() >= {"read": 90, "unchanged": 90, "files_parsed": 0}.items()
    assert dccc.execute_sql("SELECT count(*) FROM artifacts") == artifacts


def test_reordered_file_is_a_noop(dccc, documents):
    artifacts = dccc.execute_sql("SELECT count(*) FROM artifacts")
    write_jsonl(INBOX / "first.jsonl", documents[::-1])

    assert dccc.run()["mode"] == "none"
    assert dccc.execute_sql("SELECT count(*) FROM artifacts") == artifacts
    assert dccc.execute_sql("SELECT place FROM documents WHERE id = 'delivery-0'") == [("line 90",)]


def test_changing_k_reuses_the_text_steps(dccc, documents):
    result = dccc.run("--k", 4)

    assert (result["mode"], result["causes"]) == ("fit", ["settings"])
    assert "k 3 → 4" in result["reason"]
    assert {"cdim-rr", "cdim-mdi"} <= list_computed_steps(result)
    assert not {"ingest", "preprocess", "vectorize"} & list_computed_steps(result)


def test_refit_of_the_same_documents_repeats_the_fit(dccc, documents):
    before = dccc.get_topic_by_id()

    result = dccc.run("--refit")

    assert (result["mode"], list_computed_steps(result)) == ("fit", {"publish"})
    assert dccc.get_topic_by_id() == before


def test_custom_stop_word_reruns_text_steps_and_is_removed_from_terms(dccc, documents):
    result = dccc.run("--stop-words", "parcels")

    assert {"preprocess", "vectorize"} <= list_computed_steps(result)
    assert "parcel" not in {term for topic in dccc.run_json("topics") for term in topic["terms"]}


@pytest.mark.both_stores
def test_small_batch_is_classified_by_published_model(dccc, documents):
    before = dccc.get_topic_by_id()
    unknown = {"id": "unknown", "text": "zebra xylophone"}
    write_jsonl(INBOX / "second.jsonl", [*make_documents(each=1, prefix="new-"), unknown])

    result = dccc.run()

    after = dccc.get_topic_by_id()
    assert result["mode"] == "assign"
    assert result["documents"].items() >= {"new": 4, "unchanged": 90, "files_parsed": 1}.items()
    assert not {"cdim-rr", "consensus", "dtwc-train"} & list_computed_steps(result)
    assert after.items() >= before.items()
    assert (after["new-battery-0"], after["unknown"]) == (before["battery-0"], None)
    assert sum(topic["size"] for topic in dccc.run_json("topics")) == 93


def test_second_arrival_does_not_process_the_first_again(dccc, documents):
    for name in "ab":
        write_jsonl(INBOX / f"{name}.jsonl", make_documents(each=1, prefix=name))
        run = dccc.run()["run"]

    query = f"SELECT cached FROM executions WHERE run_id = {run} AND step = 'preprocess'"
    assert sorted(dccc.execute_sql(query)) == [(False,), (True,)]


def test_accumulated_batches_trigger_refit(dccc, documents):
    modes = []
    for name in "abc":
        write_jsonl(INBOX / f"{name}.jsonl", make_documents(each=2, prefix=name))
        result = dccc.run()
        modes.append(result["mode"])

    assert modes == ["assign", "assign", "fit"]
    assert "20%" in result["reason"]


@pytest.mark.both_stores
def test_edited_document_counts_once_with_a_new_version(dccc, documents):
    documents[0]["text"] = "battery charger voltage cable"
    write_jsonl(INBOX / "first.jsonl", documents)

    result = dccc.run()

    topics = dccc.get_topic_by_id()
    assert result["documents"].items() >= {"read": 90, "changed": 1, "unchanged": 89}.items()
    assert (len(dccc.run_json("export")), topics["delivery-0"]) == (90, topics["battery-0"])
    assert dccc.execute_sql("SELECT count(*) FROM documents WHERE id = 'delivery-0'") == [(2,)]
    assert dccc.get_topic_by_id("--run", 1)["delivery-0"] == topics["delivery-1"]


def test_one_character_in_row_15000_changes_the_snapshot(dccc):
    documents = make_documents(each=5001)
    dccc.run(write_jsonl(Path("big.jsonl"), documents), "--k", 3)
    documents[14_999]["text"] = documents[14_999]["text"][:-1] + "X"
    write_jsonl(Path("big.jsonl"), documents)

    result = dccc.run()

    assert (result["mode"], result["documents"]["changed"]) == ("assign", 1)


def test_new_labels_change_the_scores_and_nothing_else(dccc, documents):
    before = dccc.get_topic_by_id()
    write_jsonl(INBOX / "first.jsonl", [document | {"label": "same"} for document in documents])

    result = dccc.run()

    assert (result["documents"]["unchanged"], dccc.get_topic_by_id()) == (90, before)
    assert result["metrics"]["bcubed_recall"] == pytest.approx(1 / 3)
    assert "cdim-rr" not in list_computed_steps(result)


def test_new_reading_options_read_the_file_again(dccc, documents):
    result = dccc.run(INBOX, "--text", "text,label")

    assert result["documents"]["changed"] == 90


def test_shard_compaction_keeps_predictions(dccc, documents, monkeypatch):
    monkeypatch.setattr("flows.ingest.shards.MAX_SMALL_SHARDS", 3)
    for name in "abcde":
        write_jsonl(INBOX / f"{name}.jsonl", make_documents(each=1, prefix=name))
        result = dccc.run()

    shards = (
        f"SELECT count(*) FROM executions WHERE run_id = {result['run']} AND step = 'preprocess'"
    )
    assert (result["mode"], result["size"], result["metrics"]["accuracy"]) == ("assign", 105, 1)
    assert dccc.execute_sql(shards)[0][0] <= 3
    assert dccc.run("--refit")["metrics"]["accuracy"] == 1


def test_file_still_being_written_waits_for_a_later_run(dccc, documents):
    from flows.engine.runners import DirectRunner
    from flows.runs.update import Request, update_corpus

    write_jsonl(INBOX / "second.jsonl", make_documents(each=1, prefix="new-"))

    early = update_corpus(Request(dccc.store, settle_seconds=600), DirectRunner())

    assert (early["mode"], early["documents"]["files_waiting"]) == ("none", 2)
    assert dccc.run()["documents"]["new"] == 3
