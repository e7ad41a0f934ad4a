"""Merges and splits publish at once, outlast refits and can be undone."""

import pytest

from tests.edits.conftest import TOPICS, FittedCorpus
from tests.synthetic_documents import TOPIC_WORDS, group_by_topic, make_documents
from tests.upkeep.traces import dump_store


@pytest.mark.both_stores
def test_merge_changes_only_its_topics_and_is_covered_by_diff_and_verify(dccc, corpus):
    before = dccc.get_topic_by_id()
    first, second = sorted(map(corpus.get_topic_id, ("delivery", "battery")))
    result = dccc.run_json("merge", second, first, "--name", "Hardware")
    assert (result["edit"], result["changed"]) == (1, 30)
    assert [(t["id"], t["name"], t["size"]) for t in result["topics"]] == [(first, "Hardware", 60)]
    assert dccc.get_topic_by_id() == {i: first if t == second else t for i, t in before.items()}
    assert corpus.predict_topic_id("battery charger") == corpus.predict_topic_id("parcel") == first

    difference = dccc.run_json("diff")
    assert difference["causes"] == ["edit"]
    merged = {"kind": "merged", "topic": second, "other": first, "documents": 30}
    assert merged in difference["events"]
    verification = dccc.run_json("verify")
    assert verification["ok"] and verification["recomputed"] > 3
    assert corpus.update()["mode"] == "none"


def test_merge_outlasts_arrivals_refits_and_a_change_of_k(dccc, corpus):
    retired_id = max(map(corpus.get_topic_id, ("delivery", "battery")))
    [topic] = dccc.run_json(
        "merge", *map(corpus.get_topic_id, ("delivery", "battery")), "--name", "Hardware"
    )["topics"]
    for count, options, mode in [(2, (), "assign"), (10, (), "fit"), (0, ("--k", 7), "fit"),
                                 (0, ("--k", 2), "fit"), (0, ("--k", 4), "fit")]:  # fmt: skip
        corpus.documents += make_documents(TOPICS, each=count, prefix=f"{count}-")
        assert corpus.update(*options)["mode"] == mode
        assert corpus.get_topic_ids("delivery") == corpus.get_topic_ids("battery") == [topic["id"]]
        assert corpus.get_names()[topic["id"]] == "Hardware"
    assert dccc.run_json("verify")["ok"]
    dccc("gc", "--yes", "--keep", 1, "--history", 0)
    assert dccc.run_json("rename", retired_id, "Devices")["id"] == topic["id"]
    assert {d["topic_id"] for d in dccc.run_json("documents", "--topic", retired_id)} == {
        topic["id"]
    }


def test_merge_outlasts_the_replacement_of_all_its_documents(dccc, corpus):
    dccc("merge", *map(corpus.get_topic_id, ("delivery", "battery")))
    newer = make_documents(TOPICS, prefix="new-")
    for documents in (corpus.documents + newer, newer):
        corpus.documents = documents
        assert corpus.update()["mode"] == "fit"
        assert corpus.get_topic_ids("delivery") == corpus.get_topic_ids("battery")


def test_edit_whose_documents_are_gone_is_reported(dccc, corpus):
    dccc("merge", *map(corpus.get_topic_id, ("delivery", "battery")))
    dccc("move", "battery-0", "--to", corpus.get_topic_id("login"))
    corpus.documents = [d for d in corpus.documents if d["label"] in ("billing", "login")]
    notes = " ".join(corpus.update("--k", 2)["notes"])
    assert "Edit 1 (merge) no longer applies" in notes and "Edit 2 no longer applies" in notes


def test_edits_do_not_postpone_a_refit(dccc, corpus):
    corpus.documents += make_documents(TOPICS, each=4, prefix="a-")
    assert corpus.update()["mode"] == "assign"
    dccc("merge", *map(corpus.get_topic_id, ("delivery", "battery")))
    corpus.documents += make_documents(TOPICS, each=4, prefix="b-")
    assert corpus.update()["mode"] == "fit"


def test_split_separates_two_subjects_and_outlasts_refits(dccc):
    corpus = FittedCorpus(dccc, make_documents(TOPICS[:2]), "--k", 1)
    corpus.documents += make_documents(TOPICS[:2], each=2, prefix="a-")
    corpus.update()
    stored = dump_store(dccc)
    preview = dccc.run_json("split", 1, "--dry-run")["topics"]
    assert dump_store(dccc) == stored
    topics = dccc.run_json("split", 1)["topics"]
    assert [(t["id"], t["size"]) for t in topics] == [(t["id"], t["size"]) for t in preview]
    expected = {label: corpus.get_topic_ids(label) for label in TOPICS[:2]}
    assert sorted(expected.values()) == [[1], [2]]
    assert [corpus.predict_topic_id(TOPIC_WORDS["battery"])] == expected["battery"]
    for prefix, options in [("b-", ()), ("c-", ("--k", 3))]:
        corpus.documents += make_documents(TOPICS[:2], each=10, prefix=prefix)
        assert corpus.update(*options)["mode"] == "fit"
        assert {label: corpus.get_topic_ids(label) for label in expected} == expected


@pytest.mark.parametrize("is_refitted", [False, True])
def test_undo_restores_topics_ids_and_names(dccc, corpus, is_refitted):
    before, names = dccc.get_topic_by_id(), corpus.get_names()
    dccc("merge", *map(corpus.get_topic_id, ("delivery", "battery")), "--name", "Hardware")
    dccc("split", corpus.get_topic_id("login"))
    if is_refitted:
        corpus.update("--refit")
    dccc("gc", "--yes", "--keep", 1)
    dccc("edits", "--undo", 1)
    assert len(corpus.get_topic_ids("login")) == 2 and "Hardware" not in corpus.get_names().values()
    dccc("edits", "--undo", 2)
    assert dccc.get_topic_by_id() == before and corpus.get_names().keys() == names.keys()
    assert [edit["undone"] for edit in dccc.run_json("edits")] == [True, True]
    corpus.update("--refit")
    assert group_by_topic(dccc.get_topic_by_id()) == group_by_topic(before)


def test_rollback_restores_the_edits_of_its_run(dccc, corpus):
    before, names = dccc.get_topic_by_id(), corpus.get_names()
    run_id = dccc.run_json("merge", 1, 2, "--name", "Both")["run"]
    dccc("rollback", "--yes")
    assert (dccc.run_json("edits"), corpus.get_names()) == ([], names)
    corpus.update("--refit")
    assert dccc.get_topic_by_id() == before
    dccc("rollback", run_id, "--yes")
    assert len(dccc.run_json("edits")) == 1 and corpus.get_names()[1] == "Both"


def test_invalid_edits_change_nothing(dccc, corpus):
    dccc("rename", 3, "Third")
    dccc("merge", 1, 2)
    dccc("split", 1)
    stored = dump_store(dccc)
    for arguments, message in [
        (("merge", 1), "at least two different topics"),
        (("merge", 1, 2), "these are all topic 1"),
        (("merge", 1, 99), "no topic '99'"),
        (("merge", 1, 4, "--name", "third"), "already named"),
        (("split", 3, "--into", 1), "2 to 100 parts"),
        (("split", 3, "--into", 50), "cannot be split into 50 parts"),
        (("move", "nobody", "--to", 1), "no document 'nobody'"),
        (("move", "login-0", "--to", "Unknown"), "no topic 'Unknown'"),
        (("move", "login-0", "--to", 99, "--new"), "no topic '99'"),
        (("move", "login-0"), "--to TOPIC"),
        (("edits", "--undo", 0), "no edit 0"),
        (("edits", "--undo", 1), "Undo edit 2 first"),
    ]:
        assert message in dccc.run_expecting_error(*arguments)
    assert dump_store(dccc) == stored


def test_parent_edits_outlast_refits_and_regrouping(dccc):
    corpus = FittedCorpus(dccc, make_documents(tuple(TOPIC_WORDS)), "--k", 5, "--parents", 3)

    def get_parents():
        return {topic["id"]: topic["parent_id"] for topic in dccc.run_json("topics")}

    assignments, original = dccc.get_topic_by_id(), get_parents()
    first, second, third = sorted(set(original.values()))
    [merged] = dccc.run_json("merge", first, second, "--name", "Upper")["topics"]
    assert set(get_parents().values()) == {merged["id"], third}
    parts = [part["id"] for part in dccc.run_json("split", "Upper")["topics"]]
    assert set(get_parents().values()) == {*parts, third}
    moved_id = next(i for i, parent_id in get_parents().items() if parent_id == parts[0])
    dccc("move", moved_id, "--to", third)
    expected = get_parents()
    assert expected[moved_id] == third and dccc.get_topic_by_id() == assignments
    for options in [("--refit",), ("--parents", 2)]:
        corpus.update(*options)
        assert get_parents() == expected
    assert "no longer applies" in corpus.update("--parents", "none")["notes"][0]
    corpus.update("--parents", 3)
    assert dccc.run_json("verify")["ok"]
    for number in (3, 2, 1):
        dccc("edits", "--undo", number)
    assert group_by_topic(get_parents()) == group_by_topic(original)
