"""Runs with --train-label and --categories, `dccc calibrate`, and confidence in a store."""

import json
from pathlib import Path

import pytest

from flows.api import open_store
from tests.synthetic_documents import TOPIC_WORDS, make_documents, write_jsonl
from tests.upkeep.traces import MARKER, find_traces

SOURCE = Path("tickets.jsonl")
QUEUES = {f"{topic}-{n}": topic.title() for topic in ("delivery", "billing") for n in range(5)}
OPTIONS = SOURCE, "--k", 3, "--train-label", "queue"


def write_tickets(queues=QUEUES, extra=(), each=30):
    documents = [*make_documents(each=each), *extra]
    write_jsonl(SOURCE, [row | {"queue": queues.get(row["id"], "")} for row in documents])


def get_rows(dccc):
    return {row["id"]: row for row in dccc.run_json("export")}


def get_topic_ids(dccc):
    return {topic["name"]: topic["id"] for topic in dccc.run_json("topics")}


def list_names(dccc, prefix):
    return {row["topic_name"] for key, row in get_rows(dccc).items() if key.startswith(prefix)}


@pytest.mark.both_stores
def test_train_labels_name_their_topics_and_the_rest_forms_its_own(dccc):
    write_tickets(QUEUES | {"billing-5": " BILLING "})
    result = dccc.run(*OPTIONS)

    assert (result["k"], result["categories"], result["train_labels"]) == (3, 2, 11)
    assert (result["scored"], result["metrics"]["accuracy"]) == (79, 1)
    assert (list_names(dccc, "billing"), list_names(dccc, "delivery")) == (
        {"Billing"},
        {"Delivery"},
    )
    by_user = {key for key, row in get_rows(dccc).items() if row["decided_by"] == "user"}
    assert by_user == {*QUEUES, "billing-5"}
    assert dccc.run_json("predict", "refund my invoice")[0]["topic_name"] == "Billing"
    assert dccc.run_json("explain", "billing-0")["decided_by"] == "user"
    assert dccc.run()["mode"] == "none"
    dccc("verify")
    dccc("report")
    assert "By a user" in Path("dccc-report.html").read_text()


def test_range_of_k_bounds_the_topics_beside_the_categories(dccc):
    write_tickets()

    assert dccc.run(SOURCE, "--train-label", "queue", "--k", "2-6")["k"] == 3
    assert dccc.run("--k", "1-2")["k"] == 2
    # The documents have three topics, so a fourth stays empty.
    assert "3 topics instead of the 4 to 6 requested" in " ".join(dccc.run("--k", "4-6")["notes"])
    dccc("verify")


def test_reference_labels_do_not_reach_a_steered_fit(dccc):
    write_tickets()
    dccc.run(*OPTIONS)
    SOURCE.write_text(SOURCE.read_text().replace('"label": "battery"', '"label": "billing"'))

    assert dccc.run()["mode"] == "assign"
    steps = {step["name"]: step for step in dccc.run("--refit")["steps"]}
    assert steps["steer"]["cached"]


def test_labeled_arrival_keeps_its_category_without_a_refit(dccc):
    write_tickets()
    dccc.run(*OPTIONS)
    write_tickets(QUEUES | {"new": "Billing"}, [{"id": "new", "text": TOPIC_WORDS["delivery"]}])

    assert dccc.run()["mode"] == "assign"
    row = get_rows(dccc)["new"]
    assert (row["topic_name"], row["decided_by"], row["confidence"]) == ("Billing", "user", 1)
    dccc("verify")


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"billing-0": "Delivery"}, "train labels changed: 1"),
        ({"billing-0": ""}, "train labels changed: 1"),
        ({"new-0": "Power"}, "the train labels have a new category"),
        ({"new-0": "Billing", "new-1": "Billing"}, "train labels were added since the last fit: 2"),
    ],
)
def test_changed_train_labels_cause_a_refit_that_keeps_ids_and_names(dccc, changes, reason):
    write_tickets()
    dccc.run(*OPTIONS)
    dccc("rename", "Delivery", "Shipping")
    before = get_topic_ids(dccc)
    extra = [{"id": key, "text": TOPIC_WORDS["battery"]} for key in changes if "new" in key]
    write_tickets(QUEUES | changes, extra)
    result = dccc.run()

    assert (result["mode"], result["reason"]) == ("fit", reason)
    after, rows = get_topic_ids(dccc), get_rows(dccc)
    assert (after["Billing"], after["Shipping"]) == (before["Billing"], before["Shipping"])
    for key, queue in changes.items():
        assert (rows[key]["decided_by"] == "user") == bool(queue)


def test_category_keeps_its_id_when_its_documents_change_and_rollback_restores_them(dccc):
    write_tickets()
    dccc.run(*OPTIONS)
    topic_ids, topic_by_id = get_topic_ids(dccc), dccc.get_topic_by_id()
    swapped = {"Billing": "Delivery", "Delivery": "Billing"}
    write_tickets({key: swapped[queue] for key, queue in QUEUES.items()})
    dccc.run()

    assert get_topic_ids(dccc) == topic_ids
    assert list_names(dccc, "billing") == {"Delivery"}
    assert dccc.run_json("diff")["documents"]["moved"] == 60
    dccc("rollback", "--yes")
    assert dccc.run()["mode"] == "none"
    assert dccc.get_topic_by_id() == topic_by_id


def test_edits_and_categories_apply_together(dccc):
    queues = QUEUES | {f"battery-{n}": "Battery" for n in range(5)}
    write_tickets(queues)
    dccc.run(*OPTIONS)
    delivery_id = get_topic_ids(dccc)["Delivery"]
    dccc("merge", "Battery", "Billing")
    dccc("move", "billing-9", "--to", "Delivery")
    topic_ids = get_topic_ids(dccc)
    [merged] = topic_ids.keys() - {"Delivery"}
    assert merged in ("Battery", "Billing") and topic_ids["Delivery"] == delivery_id

    new_queues = {"new-0": "Billing", "new-1": "Battery"}
    extra = [{"id": key, "text": TOPIC_WORDS["delivery"]} for key in new_queues]
    write_tickets(queues | new_queues, extra)
    for arguments, mode in ((), "assign"), (("--refit",), "fit"):
        assert dccc.run(*arguments)["mode"] == mode
        assert get_topic_ids(dccc) == topic_ids
        assert list_names(dccc, "new") == {merged}
        assert get_rows(dccc)["billing-9"]["topic_name"] == "Delivery"
    dccc("verify")
    dccc("edits", "--undo", 1)
    assert get_topic_ids(dccc).keys() == {"Battery", "Billing", "Delivery"}


def test_train_labels_can_be_added_to_a_corpus_and_removed(dccc):
    write_tickets()
    dccc.run(SOURCE, "--k", 3)
    topic_by_id = dccc.get_topic_by_id()
    dccc("rename", topic_by_id["billing-0"], "Money")
    dccc.run(*OPTIONS)

    assert get_topic_ids(dccc)["Delivery"] == topic_by_id["delivery-0"]
    assert list_names(dccc, "billing") == {"Billing"}
    assert dccc.run(SOURCE, "--train-label", "")["categories"] == 0
    assert "user" not in {row["decided_by"] for row in get_rows(dccc).values()}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.csv", 'name,keywords,example\nMoney,"invoice, refund",\nPower,,My charger cable\n'),
        ("c.tsv", "Category\tKeywords\nMoney\tinvoice\nPower\tcharger\nMoney\trefund\n"),
        ("c.json", '{"Money": ["invoice", "refund"], "Power": {"examples": ["My charger"]}}'),
        ("c.json", '[{"name": "Money", "keywords": "invoice"}, {"name": "Power", "text": "plug"}]'),
        ("c.jsonl", '{"name": "Money", "keywords": ["tax"]}\n{"name": "Power", "text": "plug"}\n'),
        ("c.txt", "Money: invoice, refund\n\nPower: charger\n"),
    ],
)
def test_categories_file_names_topics(dccc, name, content):
    write_tickets()
    Path(name).write_text(content)

    assert dccc.run(SOURCE, "--k", 3, "--categories", name)["categories"] == 2
    assert (list_names(dccc, "billing"), list_names(dccc, "battery")) == ({"Money"}, {"Power"})


def test_keyword_used_in_passing_names_no_topic(dccc):
    extra = [{"id": str(n), "text": f"{TOPIC_WORDS['battery'][n * 8 :]} lawn"} for n in range(2)]
    write_tickets(extra=extra)
    Path("c.txt").write_text("Money: invoice\nGarden: lawn\n")
    result = dccc.run(SOURCE, "--k", 3, "--categories", "c.txt")

    assert (result["k"], result["categories"]) == (3, 1)
    assert "'Garden'" in " ".join(result["notes"])


def test_categories_file_is_saved_and_its_changes_are_noticed(dccc, monkeypatch, tmp_path):
    write_tickets()
    file = tmp_path / "categories.txt"
    file.write_text("Money: invoice\nLegal: lawsuit\n")
    assert "'Legal'" in " ".join(dccc.run(SOURCE, "--k", 3, "--categories", file.name)["notes"])
    monkeypatch.chdir(tmp_path / "store")

    assert dccc.run()["mode"] == "none"
    file.write_text("Money: invoice\nPower: charger\n")
    assert dccc.run()["reason"] == "the categories file changed"
    file.unlink()
    assert dccc.run("--refit")["categories"] == 2
    dccc("verify")
    assert dccc.run("--categories", "")["categories"] == 0


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.csv", None, "does not exist"),
        ("c.yaml", "Money: invoice", "must be .csv"),
        ("c.csv", "title,words\nMoney,invoice\n", "has no column 'name'"),
        ("c.json", "{", "is not valid JSON"),
        ("c.json", "[]", "must define 1 to 1,000 categories"),
        ("c.json", '[{"keywords": ["invoice"]}]', "without a name"),
        ("c.txt", "Legal: lawsuit", "No name, keyword or example"),
    ],
)
def test_invalid_categories_file_is_refused(dccc, name, content, message):
    write_tickets()
    if content:
        Path(name).write_text(content)

    assert message in dccc.run_expecting_error("run", "--direct", SOURCE, "--categories", name)


@pytest.mark.both_stores
def test_forget_erases_a_category_that_only_the_erased_documents_had(dccc, store):
    write_tickets(QUEUES | {"battery-0": MARKER})
    dccc.run(*OPTIONS)
    topic_ids = get_topic_ids(dccc)
    assert {"documents", "steering", "fit_topics"} <= find_traces(MARKER, store)
    dccc("forget", "battery-0", "--yes")

    assert find_traces(MARKER, store) == set()
    assert get_topic_ids(dccc)["Billing"] == topic_ids["Billing"]


def test_gc_erases_replaced_train_labels_and_examples(dccc, store):
    file = Path("categories.json")
    for word in MARKER, "Power", "Energy":
        write_tickets(QUEUES | {"battery-0": word})
        file.write_text(json.dumps({"Billing": {"examples": [f"{word} invoice"]}}))
        dccc.run(*OPTIONS, "--categories", file)
    dccc("gc", "--keep", 1, "--history", 1, "--yes")

    assert find_traces(MARKER, store) - {"disk"} == set()
    dccc("verify")


def test_calibrate_uses_only_documents_that_did_not_train(dccc, store):
    documents = make_documents(each=40)
    queues = {row["id"]: row["label"] for row in documents if not row["id"].endswith("0")}
    write_tickets(queues, each=40)
    dccc.run(*OPTIONS)
    result = dccc.run_json("calibrate", "--precision", 0.9)

    assert (result["basis"], result["documents"]) == ("cross-validation", 108)
    assert result["coverage"] == result["estimated_precision"] == 1
    assert f"{result['threshold']:g} or more" in dccc("calibrate").stdout
    assert "precision must be above 0" in dccc.run_expecting_error("calibrate", "--precision", 90)
    write_tickets(each=40)
    dccc.run()
    with open_store(store) as opened:
        result = opened.calibrate(0.9)
    assert (result.basis, result.documents) == ("labels", 110)


def test_calibrate_needs_known_classes(dccc):
    write_jsonl(SOURCE, [{"id": row["id"], "text": row["text"]} for row in make_documents()])
    dccc.run(SOURCE, "--k", 3)

    assert "--train-label" in dccc.run_expecting_error("calibrate")


def test_one_known_word_gives_low_confidence_in_a_fit_an_update_and_predict(dccc):
    texts = "Herons picnicked on the river bank", "My beloved spaniel bit the driver"
    write_tickets(extra=[{"id": "fitted", "text": texts[0]}])
    dccc.run(SOURCE, "--k", 3)
    write_jsonl(Path("new.jsonl"), [{"id": "added", "text": texts[1]}])
    assert dccc.run("new.jsonl")["mode"] == "assign"
    rows = get_rows(dccc)

    assert max(rows["fitted"]["confidence"], rows["added"]["confidence"]) < 0.1
    assert rows["billing-0"]["confidence"] > 0.9
    off_topic, on_topic = dccc.run_json("predict", texts[1], "The driver has my parcel")
    assert off_topic["confidence"] == rows["added"]["confidence"]
    assert on_topic["confidence"] > 0.9


def test_secondary_topic_is_stored_and_predicted(dccc):
    text = "courier parcel depot tracking shipment and invoice refund tax payment"
    write_tickets(extra=[{"id": "both", "text": text}])
    dccc.run(*OPTIONS)
    topic_ids = get_topic_ids(dccc)
    query = "SELECT topic_id, secondary_topic_id FROM assignments WHERE secondary_topic_id > 0"

    [stored] = dccc.execute_sql(query)
    assert set(stored) == {topic_ids["Billing"], topic_ids["Delivery"]}
    [prediction] = dccc.run_json("predict", text)
    assert (prediction["topic_id"], prediction["secondary_id"]) == tuple(stored)
