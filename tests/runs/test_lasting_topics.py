from pathlib import Path

import pytest

from tests.synthetic_documents import TOPIC_WORDS, make_documents, write_jsonl

INBOX = Path("inbox")


@pytest.fixture
def first(dccc):
    write_jsonl(INBOX / "first.jsonl", make_documents(each=40))
    dccc.run(INBOX)
    return dccc.get_topic_by_id()


def get_topic_names(dccc):
    return {topic["id"]: topic["name"] for topic in dccc.run_json("topics")}


@pytest.mark.both_stores
def test_large_new_topic_gets_new_id_and_existing_ids_persist(dccc, first):
    dccc("rename", first["battery-0"], "Power problems")
    before = get_topic_names(dccc)
    write_jsonl(INBOX / "second.jsonl", make_documents(["login"], each=70))

    result = dccc.run()

    after = dccc.get_topic_by_id()
    assert (result["mode"], result["k"]) == ("fit", 4)
    assert after.items() >= first.items()
    assert {after[f"login-{number}"] for number in range(70)} == {4}
    assert get_topic_names(dccc).items() >= before.items()
    assert get_topic_names(dccc)[first["battery-0"]] == "Power problems"
    diff = dccc.run_json("diff")
    assert [event["kind"] for event in diff["events"]] == ["continued"] * 3 + ["new"]
    assert (diff["causes"], diff["documents"]["added"]) == (["data"], 70)


def test_refit_that_changes_content_replaces_default_name_and_warns_of_user_name(dccc, first):
    dccc("rename", first["battery-0"], "Power problems")
    dccc("rename", first["billing-0"], "Money")
    before = get_topic_names(dccc)
    replacements = make_documents(["login", "garden", "billing"], each=40)
    documents = make_documents(each=40)
    for document, replacement in zip(documents, replacements, strict=True):
        document["text"] = replacement["text"]
    write_jsonl(INBOX / "first.jsonl", documents)

    result = dccc.run("--refit")

    assert dccc.get_topic_by_id() == first
    names = get_topic_names(dccc)
    delivery_name = names.pop(first["delivery-0"])
    assert set(delivery_name.lower().split()) - {"and"} <= set(TOPIC_WORDS["login"].split())
    assert names.items() <= before.items()
    [note] = [note for note in result["notes"] if "may no longer fit" in note]
    assert "'Power problems'" in note


def test_small_new_topic_triggers_drift_refit(dccc):
    write_jsonl(INBOX / "first.jsonl", make_documents(each=200))
    dccc.run(INBOX)
    write_jsonl(INBOX / "second.jsonl", make_documents(["garden"], each=60))

    result = dccc.run()

    assert (result["mode"], result["k"]) == ("fit", 4)
    assert result["reason"].startswith("drift")


def test_id_of_a_merged_topic_is_never_used_again(dccc, first):
    dccc.run("--k", 2)
    diff = dccc.run_json("diff")
    [gone] = [event for event in diff["events"] if event["kind"] in ("merged", "retired")]
    assert diff["causes"] == ["settings"]
    assert {move["id"] for move in diff["moved"]} == {
        key for key, topic in first.items() if topic == gone["topic"]
    }
    assert "k auto → 2" in dccc("diff").stdout

    dccc.run("--k", 3)

    assert set(get_topic_names(dccc)) == {1, 2, 3, 4} - {gone["topic"]}


def test_rename_refuses_unknown_topics_and_taken_names(dccc, first):
    dccc("rename", 1, "Parcels")

    assert "already named" in dccc.run_expecting_error("rename", 2, "parcels")
    assert "no topic '9'" in dccc.run_expecting_error("rename", 9, "Other")
    assert dccc.execute_sql(
        "SELECT DISTINCT topic_name FROM current_assignments WHERE topic_id = 1"
    ) == [("Parcels",)]


@pytest.mark.both_stores
def test_rollback_persists_until_data_changes(dccc, first):
    dccc.run("--k", 2)

    dccc("rollback", "--yes")

    assert dccc.get_topic_by_id() == first
    assert dccc.execute_sql("SELECT DISTINCT run_id FROM current_assignments") == [(1,)]
    assert (dccc.run()["mode"], dccc.run()["k"]) == ("none", 3)
    write_jsonl(INBOX / "second.jsonl", make_documents(each=1, prefix="new-"))
    result = dccc.run()
    assert (result["mode"], result["k"], result["size"]) == ("assign", 3, 123)


def test_diff_after_a_rollback_shows_what_the_rollback_changed(dccc, first):
    dccc.run("--k", 2)
    moved = dccc.run_json("diff")["documents"]["moved"]
    assert "hidden" not in dccc("rollback", "--yes").stdout
    dccc.run()

    diff = dccc.run_json("diff")

    assert (diff["old_run"], diff["new_run"], diff["causes"]) == (2, 1, ["request"])
    assert diff["documents"]["moved"] == moved > 0
    assert diff == dccc.run_json("diff", 3)
    assert "Reason:" not in dccc("diff", 2, 1).stdout


def test_diff_over_several_runs_gives_the_causes_of_all(dccc, first):
    dccc.run("--k", 2)
    write_jsonl(INBOX / "second.jsonl", make_documents(each=1, prefix="new-"))
    assert dccc.run()["mode"] == "assign"

    diff = dccc.run_json("diff", 1, 3)

    assert diff["causes"] == ["settings", "data"]
    assert diff["reason"] == "settings changed: k auto → 2"


def test_rollback_survives_repeated_command_but_not_new_settings(dccc, first):
    dccc.run("--k", 2)
    dccc("rollback", "--yes")

    assert dccc.run("--k", 2)["mode"] == "none"
    assert dccc.run("--k", 4)["mode"] == "fit"


def test_rollback_hides_later_arrivals_without_losing_them(dccc, first):
    write_jsonl(INBOX / "second.jsonl", make_documents(each=1, prefix="b"))
    dccc.run()
    assert "are hidden" in dccc("rollback", input="y\n").stdout
    assert (dccc.run()["mode"], dccc.get_topic_by_id()) == ("none", first)

    write_jsonl(INBOX / "third.jsonl", make_documents(each=1, prefix="c"))
    dccc.run()

    assert len(dccc.get_topic_by_id()) == 126


def test_rollback_needs_an_earlier_run_and_a_confirmation(dccc, first):
    assert "no earlier run" in dccc.run_expecting_error("rollback", "--yes")
    dccc.run("--k", 2)

    assert "--yes" in dccc.run_expecting_error("rollback")
    dccc("rollback", input="n\n", code=1)
    assert len(dccc.run_json("topics")) == 2
