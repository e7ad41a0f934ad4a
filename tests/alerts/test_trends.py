from pathlib import Path

import numpy as np
import pytest

from flows.api import open_store
from flows.queries import trends
from tests.alerts.dated_documents import OPTIONS, make_week, write_history, write_week
from tests.synthetic_documents import make_documents, write_jsonl


@pytest.mark.both_stores
def test_tripled_topic_is_the_only_spike(dccc):
    write_history()
    dccc.run("inbox", *OPTIONS)
    write_week(12, battery=63)
    dccc.run()

    spike, *others = dccc.run_json("trends")

    assert spike["topic_id"] == dccc.get_topic_by_id()["w12-battery-0"]
    assert (spike["observed"], spike["expected"], spike["spike"]) == (63, 21, True)
    assert (spike["start"], spike["end"]) == (
        "2025-05-26T00:00:00+00:00",
        "2025-06-02T00:00:00+00:00",
    )
    assert spike["series"] == [21] * 11 + [63]
    assert [example["id"][:11] for example in spike["examples"]] == ["w12-battery"] * 3
    assert [(row["observed"], row["expected"], row["spike"]) for row in others] == [
        (21, 21, False)
    ] * 2
    assert not any(row["spike"] for row in dccc.run_json("trends", "--run", 1))
    assert spike["examples"][0]["id"] in dccc("trends").stdout

    by_channel = dccc.run_json("trends", "--by", "channel")
    assert len(by_channel) == 6
    assert [(r["value"], r["observed"], r["expected"]) for r in by_channel if r["spike"]] == [
        ("chat", 52, 10)
    ]
    with open_store(dccc.store) as store:
        assert [row.observed for row in store.trends(period="1d")] == [9, 3, 3]


def test_weekday_pattern_and_misdated_document_are_not_spikes(dccc):
    documents = [
        document | ({"time": documents[0]["time"]} if document["label"] == "billing" else {})
        for documents in map(make_week, range(4))
        for document in documents
    ]
    documents = [d for d in documents if d["time"] < "2025-03-25"]  # ends on a Monday
    documents[0]["time"] = "2026-03-03"
    dccc.run(write_jsonl(Path("a.jsonl"), documents), *OPTIONS)

    rows = dccc.run_json("trends", "--period", "1d")

    assert sorted(row["observed"] for row in rows) == [3, 3, 21]
    assert all(row["expected"] == pytest.approx(row["observed"], rel=0.1) for row in rows)
    assert "after 2025-03-24 are ignored" in dccc("trends").stderr


def test_first_period_has_no_expected_count(dccc):
    write_week(0)
    dccc.run("inbox", *OPTIONS)

    assert [(row["expected"], row["spike"]) for row in dccc.run_json("trends")] == [
        (None, False)
    ] * 3
    assert "no expected count" in dccc("trends").stderr
    assert "channel" in dccc.run_expecting_error("trends", "--by", "region")


def test_corpus_without_times_names_the_option(dccc):
    dccc.run(write_jsonl(Path("a.jsonl"), make_documents()), "--k", 3)

    assert "--time COLUMN" in dccc.run_expecting_error("trends")


def test_rare_column_value_is_forecast_over_all_periods():
    counts = np.zeros((2, 3, 13), np.intp)  # values, topics, periods with the latest first
    counts[0] = 50
    counts[1, 0, 5] = 1

    _, rare = trends._forecast_values(counts, n_tests=6)

    assert rare.expected[0] == pytest.approx(1 / 12, rel=0.2)
