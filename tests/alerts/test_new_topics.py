from pathlib import Path

import pytest

from tests.synthetic_documents import make_documents, write_jsonl
from tests.upkeep.traces import MARKER, find_traces


def write_arrival(name, n_garden):
    """Write 60 ordinary documents and `n_garden` of a new topic, whose ids are returned."""
    garden = make_documents(["garden"], n_garden, prefix=name)
    for document in garden:
        document["text"] += f" {MARKER}"
    write_jsonl(Path("inbox", f"{name}.jsonl"), make_documents(each=20, prefix=name) + garden)
    return {document["id"] for document in garden}


def fit_corpus(dccc, *options):
    write_jsonl(Path("inbox/first.jsonl"), make_documents(each=600))
    result = dccc.run("inbox", *options)
    assert [event["event"] for event in result["events"]] == ["dccc.run.published"]
    return dccc.get_topic_by_id()


def list_members(dccc, topic_id):
    return {i for i, topic in dccc.get_topic_by_id().items() if topic == topic_id}


@pytest.mark.both_stores
def test_topic_of_several_small_arrivals_is_added_and_lasts(receiver, dccc):
    before = fit_corpus(dccc)
    garden_ids = write_arrival("a", 6)
    assert dccc.run()["k"] == 3
    garden_ids |= write_arrival("b", 6)

    result = dccc.run()

    _, event = result["events"]
    assert (event["event"], event["size"], result["k"]) == ("dccc.topic.created", 12, 4)
    assert MARKER in event["terms"]
    assert list_members(dccc, event["topic_id"]) == garden_ids
    assert dccc.get_topic_by_id().items() >= before.items()
    assert receiver.titles == [f"dccc: new topic {event['topic_id']}"]
    dccc("verify")

    garden_ids |= write_arrival("c", 15)
    for options in (), ("--refit",):
        assert len(dccc.run(*options)["events"]) == 1
        assert list_members(dccc, event["topic_id"]) == garden_ids

    dccc("forget", *garden_ids, "--yes")
    assert not find_traces(MARKER, dccc.store)


def test_undone_topic_is_not_added_again(dccc):
    fit_corpus(dccc)
    write_arrival("a", 12)
    assert dccc.run()["k"] == 4

    dccc("edits", "--undo", 1)
    write_arrival("b", 1)

    assert dccc.run()["k"] == 3


def test_refit_reports_the_new_topic_once(dccc):
    fit_corpus(dccc)
    garden_ids = write_arrival("a", 15)
    write_jsonl(Path("inbox/large.jsonl"), make_documents(each=200, prefix="large"))

    result = dccc.run()

    _, event = result["events"]
    assert (result["mode"], result["k"]) == ("fit", 4)
    assert list_members(dccc, event["topic_id"]) == garden_ids


def test_given_k_reports_the_candidate_once(receiver, dccc):
    fit_corpus(dccc, "--k", 3)
    garden_ids = write_arrival("a", 12)

    result = dccc.run()

    [candidate] = result["candidates"]
    assert (result["k"], set(candidate["document_ids"])) == (3, garden_ids)
    assert result["events"][1]["event"] == "dccc.topic.suggested"
    garden_ids |= write_arrival("b", 2)
    assert "Possible new topic" in dccc("run", "--direct").stdout
    [message] = receiver.messages
    assert MARKER in message["message"]

    dccc("forget", *garden_ids, "--yes")
    assert not find_traces(MARKER, dccc.store)
