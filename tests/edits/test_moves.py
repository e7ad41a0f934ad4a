"""Moved documents stay where they were put, and the classifier learns from them."""

import csv
import random
from pathlib import Path

import pytest
import xlsxwriter

from tests.edits.conftest import TOPICS, FittedCorpus
from tests.synthetic_documents import TOPIC_WORDS, make_documents
from tests.upkeep.traces import IDS, MARKER, SECRETS, find_traces


def make_subtopic(count, label="drones"):
    """Return delivery documents that also share words of their own."""
    rng, words = random.Random(0), ["drone", "rotor", "airspace", "landing", "pilot"]
    return [
        {
            "id": f"{label}-{number}",
            "text": " ".join(rng.sample(words, 4) + rng.sample(TOPIC_WORDS["delivery"].split(), 4)),
            "label": label,
        }
        for number in range(count)
    ]


def write_rows(path, rows):
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def list_user_topics(corpus):
    return {
        i: row["topic_id"] for i, row in corpus.get_rows().items() if row["decided_by"] == "user"
    }


def test_moved_document_stays_through_new_versions_and_refits(dccc, corpus):
    before, target = dccc.get_topic_by_id(), corpus.get_topic_id("login")
    dccc("move", "delivery-0", "--to", target)
    assert dccc.get_topic_by_id() == before | {"delivery-0": target}
    explanation = dccc.run_json("explain", "delivery-0")
    assert (explanation["decided_by"], explanation["confidence"]) == ("user", 1)
    assert "Edit 1" in explanation["notes"][0] and explanation["chain"]
    assert explanation["history"][-1]["event"] == "user edit"

    corpus.documents[0]["text"] += " parcel"
    for options, mode in [((), "assign"), (("--refit",), "fit"), (("--k", 6), "fit")]:
        assert corpus.update(*options)["mode"] == mode
        assert list_user_topics(corpus) == {"delivery-0": target}
    assert dccc.run_json("verify")["ok"]
    dccc("edits", "--undo", 1)
    assert list_user_topics(corpus) == {} and dccc.get_topic_by_id()["delivery-0"] != target


def test_moved_document_follows_a_merge_and_stays_in_a_split(dccc, corpus):
    dccc("move", "delivery-0", "--to", corpus.get_topic_id("login"))
    dccc("rename", corpus.get_topic_id("billing"), "Accounts")
    [merged] = dccc.run_json("merge", corpus.get_topic_id("login"), "accounts")["topics"]
    assert merged["name"] == "Accounts"
    dccc("split", "Accounts")
    for options in [(), ("--refit",)]:
        corpus.update(*options)
        assert list_user_topics(corpus) == {"delivery-0": merged["id"]}


def test_repeated_moves_do_not_reassign_a_topic_that_they_merely_resemble(dccc, corpus):
    before, target = dccc.get_topic_by_id(), corpus.get_topic_id("login")
    for document_id in ["delivery-0", "delivery-1", *["battery-0"] * 4]:
        dccc("move", document_id, "--to", target)
    changed = {i for i, topic_id in dccc.get_topic_by_id().items() if topic_id != before[i]}
    assert changed >= {"delivery-0", "delivery-1", "battery-0"} and len(changed) <= 4


@pytest.mark.parametrize("target", ["existing", "new"])
def test_similar_documents_and_predict_follow_corrections(dccc, target):
    corpus = FittedCorpus(dccc, make_documents(TOPICS, each=80) + make_subtopic(24), "--k", 4)
    before = dccc.get_topic_by_id()
    assert corpus.get_topic_ids("drones") == corpus.get_topic_ids("delivery")
    options = [corpus.get_topic_id("battery")] if target == "existing" else ["Drones", "--new"]
    result = dccc.run_json("move", *(f"drones-{n}" for n in range(8)), "--to", *options)
    topic_id = result["topics"][0]["id"]
    assert result["followed"] >= 12
    for options in [(), ("--refit",)]:
        corpus.update(*options)
        changed = {i: topic for i, topic in dccc.get_topic_by_id().items() if topic != before[i]}
        assert len(changed) >= 20 and all(i.startswith("drones") for i in changed)
        assert {corpus.predict_topic_id("drone pilot landing parcel"), *changed.values()} == {
            topic_id
        }
    dccc("edits", "--undo", 1)
    assert dccc.get_topic_by_id() == before


def test_new_topic_may_consist_of_words_that_are_newer_than_the_fit(dccc, corpus):
    corpus.documents += [
        {"id": f"pet-{n}", "text": f"puppy leash kennel {word}", "label": "pets"}
        for n, word in enumerate(["collar", "collar bark", "bark", "vet", "vet collar"])
    ]
    assert corpus.update()["mode"] == "assign"
    [topic] = dccc.run_json("move", "pet-0", "pet-1", "--to", "Pets", "--new")["topics"]
    assert corpus.get_topic_ids("pets") == [topic["id"]] and "puppy" in topic["terms"]
    corpus.documents.append({"id": "pet-9", "text": "my puppy", "label": "pets"})
    assert corpus.update()["mode"] == "assign"
    assert corpus.get_topic_ids("pets") == [topic["id"]] and dccc.run_json("verify")["ok"]


def test_only_the_changed_rows_of_an_export_are_moved(dccc):
    documents = make_documents(TOPICS)
    documents[0]["id"] = "=formula"
    corpus = FittedCorpus(dccc, documents, "--k", 4)
    login, billing = map(corpus.get_topic_id, ("login", "billing"))
    dccc("export", "-o", "export.csv")
    assert "moves no document" in dccc.run_expecting_error("move", "--from", "export.csv")
    with Path("export.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.reader(file))
    rows[1][1], rows[2][2] = login, corpus.get_names()[billing]
    # The export is now stale: neither change may count as a move.
    dccc("rename", corpus.get_topic_id("battery"), "Power")
    dccc("move", "battery-0", "--to", login)
    dccc("move", "--from", write_rows("edited.csv", rows))
    assert list_user_topics(corpus) == {
        "=formula": login,
        "delivery-1": billing,
        "battery-0": login,
    }

    rows[1][2] = rows[2][2]
    assert "line 2" in dccc.run_expecting_error("move", "--from", write_rows("both.csv", rows))


def test_moves_and_names_are_read_from_a_workbook_and_a_csv_file(dccc, corpus):
    names = write_rows("names.csv", [("topic_id", "name"), (1, "One"), (2, "Two"), (3, "")])
    dccc("rename", "--from", names)
    dccc("rename", "--from", write_rows("swap.csv", [("id", "name"), (1, "Two"), (2, "One")]))
    clash = write_rows("clash.csv", [("id", "name"), (4, "Four"), (3, "One")])
    assert "already named" in dccc.run_expecting_error("rename", "--from", clash)
    names = corpus.get_names()
    assert (names[1], names[2]) == ("Two", "One") and names[4] != "Four"

    rows = [("ID", "Topic"), ("login-0", 3), ("login-1", "one"), ("login-2", "")]
    with xlsxwriter.Workbook("moves.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)
    dccc("move", "--from", "moves.xlsx")
    assert list_user_topics(corpus) == {"login-0": 3, "login-1": 2}
    assert "column id" in dccc.run_expecting_error("move", "--from", "names.csv")


@pytest.mark.both_stores
def test_forget_leaves_no_trace_of_edited_documents_and_keeps_the_other_edits(dccc):
    corpus = FittedCorpus(dccc, make_documents(TOPICS) + SECRETS, "--k", 4)
    target = corpus.get_topic_id("login")
    dccc("move", *IDS[:2], "billing-0", "--to", target)
    dccc("move", *IDS[2:6], "--to", "Private", "--new")
    dccc("split", corpus.get_topic_id("battery"))
    dccc("forget", *IDS, "--yes")
    assert find_traces(MARKER, dccc.store) == set()
    assert list_user_topics(corpus) == {"billing-0": target}
    assert len(corpus.get_topic_ids("battery")) > 1 and dccc.run_json("verify")["ok"]
