"""Parent topics through the command line, the views, the Python API and upkeep."""

import random
from pathlib import Path

import pytest

from flows.api import open_store
from tests.synthetic_documents import TOPIC_WORDS, group_by_topic, write_jsonl
from tests.upkeep.traces import MARKER, find_traces

PARENTS = ("delivery", "billing", "garden")


def make_nested_documents(parents=PARENTS, count=20, prefix=""):
    """Return `count` documents for each of two topics per parent, which share six words."""
    rng, documents = random.Random(prefix), []
    for parent in parents:
        words = TOPIC_WORDS.get(parent, " ".join(MARKER + c * 2 for c in "bcdfghjklmnp")).split()
        for child in range(2):
            for index in range(count):
                text = rng.choices(words[:6], k=4) + rng.choices(words[6 + 3 * child :][:3], k=8)
                documents.append(
                    {"id": f"{parent}-{child}-{prefix}{index}", "text": " ".join(text)}
                )
    return documents


@pytest.fixture
def source(dccc):
    path = write_jsonl(Path("source/first.jsonl"), make_nested_documents())
    assert dccc.run(path.parent, "--k", 6, "--parents", 3)["parents"] == 3
    return path.parent


def get_parent_by_document(dccc):
    return dict(dccc.execute_sql("SELECT id, parent_id FROM current_assignments"))


def get_parent_names(dccc):
    return {parent["id"]: parent["name"] for parent in dccc.run_json("topics", "--tree")}


@pytest.mark.both_stores
def test_every_interface_shows_the_same_parents(dccc, source):
    topics, tree = dccc.run_json("topics"), dccc.run_json("topics", "--tree")
    parent_by_document = get_parent_by_document(dccc)

    expected = {document_id: document_id.split("-")[0] for document_id in parent_by_document}
    assert group_by_topic(parent_by_document) == group_by_topic(expected)
    rows = {(topic["id"], topic["parent_id"], topic["parent_name"]) for topic in topics}
    assert rows == {(t["id"], p["id"], p["name"]) for p in tree for t in p["topics"]}
    view = dccc.execute_sql("SELECT id, parent_id, parent_name FROM current_topics")
    assert rows == set(map(tuple, view))
    assert [parent["size"] for parent in tree] == [40, 40, 40]
    for key in ("id", "name"):
        assert len({topic[key] for topic in topics + tree}) == 9
    with open_store(dccc.store) as store:
        assert [parent.name for parent in store.parents()] == [p["name"] for p in tree]
    assert dccc("topics", "--tree").stdout.count("└─ ") == 3
    dccc("report", "-o", "report.html")
    assert all(f'id="parent-{p["id"]}"' in Path("report.html").read_text() for p in tree)


def test_changing_parents_keeps_topics_and_can_be_rolled_back(dccc, source):
    write_jsonl(source / "second.jsonl", make_nested_documents(count=1, prefix="new"))
    assert dccc.run()["mode"] == "assign"
    assignments, names = dccc.get_topic_by_id(), get_parent_names(dccc)

    result = dccc.run("--parents", 2)

    assert (result["mode"], result["parents"]) == ("assign", 2)
    assert dccc.get_topic_by_id() == assignments
    assert dccc.run()["mode"] == "none"
    difference = dccc.run_json("diff")
    assert (difference["documents"]["moved"], len(difference["parent_changes"])) == (0, 2)
    assert len(difference["parent_events"]) == 3
    assert "to parent" in dccc("diff").stdout
    dccc("rollback", "--yes")
    assert get_parent_names(dccc) == names
    assert dccc.run("--parents", "none")["parents"] == 0
    assert set(get_parent_by_document(dccc).values()) == {None}
    assert dccc.get_topic_by_id() == assignments


def test_parent_ids_and_user_names_survive_refit_and_gc(dccc, source):
    parent_by_document = get_parent_by_document(dccc)
    parent_id = parent_by_document["garden-0-0"]
    assert dccc.run_json("rename", parent_id, "Outdoors")["name"] == "Outdoors"
    other_id = parent_by_document["billing-0-0"]
    assert "already named" in dccc.run_expecting_error("rename", other_id, "outdoors")
    write_jsonl(source / "second.jsonl", make_nested_documents(prefix="new"))

    assert dccc.run()["mode"] == "fit"
    dccc("gc", "--keep", 1, "--yes")

    assert parent_by_document.items() <= get_parent_by_document(dccc).items()
    assert get_parent_names(dccc)[parent_id] == "Outdoors"
    assert dccc.execute_sql("SELECT DISTINCT run_id FROM run_parents") == [(2,)]
    assert dccc.run_json("verify")["ok"]
    dccc.execute_sql(f"UPDATE topic_sizes SET parent_id = {parent_id}")
    assert [p["subject"] for p in dccc.run_json("verify", code=1)["problems"]] == ["parents"]


def test_forget_erases_names_and_terms_of_parents(dccc):
    secrets = make_nested_documents(["secret"])
    path = write_jsonl(Path("source.jsonl"), make_nested_documents(PARENTS[:2]) + secrets)
    dccc.run(path, "--k", 6, "--parents", 3)
    assert {"run_parents", "parents"} <= find_traces(MARKER, dccc.store)

    dccc("forget", *(document["id"] for document in secrets), "--yes")

    assert find_traces(MARKER, dccc.store) == set()


@pytest.mark.parametrize("value", ["0", "many", "7"])
def test_invalid_parent_count_is_refused(dccc, value):
    path = write_jsonl(Path("source.jsonl"), make_nested_documents())

    error = dccc.run_expecting_error("run", "--direct", path, "--k", 6, "--parents", value)

    assert "--parents" in error and value in error


def test_more_parents_than_topics_gives_one_level_and_a_note(dccc):
    result = dccc.run(write_jsonl(Path("source.jsonl"), make_nested_documents()), "--parents", 50)

    assert result["parents"] == 0
    assert any("50 were requested" in note for note in result["notes"])


def test_k_range_bounds_fits_and_refits(dccc):
    path = write_jsonl(Path("source/first.jsonl"), make_nested_documents())
    assert 2 <= dccc.run(path.parent, "--k", "2-3")["k"] <= 3
    write_jsonl(path.with_name("second.jsonl"), make_nested_documents(["login"]))

    result = dccc.run()

    assert result["mode"] == "fit" and 2 <= result["k"] <= 3
    assert dccc.run_json("verify")["ok"]
    assert "MIN <= MAX" in dccc.run_expecting_error("run", "--direct", "--k", "5-2")
