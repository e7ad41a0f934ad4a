import logging
from pathlib import Path

import pytest

from tests.alerts.conftest import SECRET
from tests.alerts.dated_documents import OPTIONS, make_week, write_history, write_week
from tests.synthetic_documents import write_jsonl
from tests.upkeep.traces import MARKER, find_traces


def list_events(result):
    return [event["event"].removeprefix("dccc.") for event in result["events"]]


@pytest.fixture
def spiking_topic(dccc):
    """A fitted history, and a spike that the next run reads. Return the spiking topic's id."""
    write_history()
    assert list_events(dccc.run("inbox", *OPTIONS)) == ["run.published"]
    write_week(12, battery=63)
    return dccc.get_topic_by_id()["w0-battery-0"]


@pytest.mark.both_stores
def test_spike_is_reported_once_per_period(receiver, dccc, spiking_topic):
    _, event = dccc.run()["events"]

    assert (event["event"], event["topic_id"]) == ("dccc.topic.spiked", spiking_topic)
    assert (event["observed"], event["expected"]) == (63, 21)
    [message] = receiver.messages
    assert event["topic_name"] in message["message"] and "63 documents" in message["message"]

    assert dccc.run()["events"] == []
    write_jsonl(Path("inbox/late.jsonl"), make_week(13, "late")[::7])  # the period moves by a day
    result = dccc.run()
    assert result["trends"][0]["spike"] and list_events(result) == ["run.published"]
    assert list_events(dccc.run("--refit")) == ["run.published"]

    write_week(13)
    dccc.run()
    write_week(14, battery=70)
    assert "topic.spiked" in list_events(dccc.run())
    assert receiver.titles == [f"dccc: topic {spiking_topic} spiked"] * 2


def test_failed_delivery_is_retried_for_that_target_only(
    start_receiver, dccc, spiking_topic, caplog
):
    broken, working = start_receiver(), start_receiver()
    broken.status = 500
    caplog.set_level(logging.DEBUG)

    output = dccc("run", "--direct").output
    assert "not delivered to URL 1 of DCCC_NOTIFY_URL" in output
    assert dccc.run()["warnings"]
    broken.status = 200
    retry = dccc.run()
    dccc.run()

    assert (retry["mode"], retry["warnings"]) == ("none", [])
    assert len(broken.messages) == len(working.messages) == 1
    assert SECRET not in output + caplog.text and not find_traces(SECRET, dccc.store)


def test_invalid_url_is_a_warning_without_the_url(dccc, monkeypatch, caplog):
    monkeypatch.setenv("DCCC_NOTIFY_URL", f"no-such-service://{SECRET}")
    write_week(0)

    output = dccc("run", "inbox", *OPTIONS, "--direct").output

    assert "not a valid Apprise URL" in output and SECRET not in output + caplog.text


def test_next_run_reports_events_of_interrupted_run(receiver, dccc, spiking_topic, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("flows.runs.alerting.collect_events", interrupt)
        dccc("run", "--direct", code=1)
    result = dccc.run()

    assert result["mode"] == "none"
    assert list_events(result) == ["run.published", "topic.spiked"]
    assert len(receiver.messages) == 1


def test_failure_is_reported_once_until_a_run_succeeds(receiver, dccc):
    write_week(0)
    dccc.run("inbox", *OPTIONS)
    for expected_count in 1, 2:
        Path("inbox").rename("moved")
        for _ in range(2):
            dccc.run_expecting_error("run", "--direct")
        assert receiver.titles == ["dccc: run failed"] * expected_count
        Path("moved").rename("inbox")
        dccc.run()

    assert "inbox" in receiver.messages[0]["message"]


def test_failure_without_a_store_is_reported_once(receiver, dccc):
    for _ in range(2):
        dccc.run_expecting_error("run", "inbox")  # fails before Prefect starts
    assert receiver.titles == ["dccc: run failed"]

    write_week(0)
    dccc.run("inbox", *OPTIONS)
    assert not list(Path("state").rglob("failed-*"))


def test_topic_name_cannot_mention_link_or_tag(receiver, dccc, spiking_topic):
    dccc("rename", spiking_topic, "<!channel> @here [a](https://b.example) www.c.example")

    dccc.run()

    [message] = receiver.messages
    assert "channel" in message["message"]
    assert not any(part in message["message"] for part in ("<", "@here", "](", "://", "www."))


def test_forget_erases_pending_text_and_keeps_the_alert(receiver, dccc):
    documents = [d for week in range(4) for d in make_week(week, battery=21 + 42 * (week == 3))]
    marked = [document for document in documents if document["label"] == "battery"]
    for document in marked:
        document["text"] = f"{MARKER} {document['text']} {MARKER} {MARKER}"
    receiver.status = 500
    dccc.run(write_jsonl(Path("a.jsonl"), documents), *OPTIONS)
    assert "alerts" in find_traces(MARKER, dccc.store)

    dccc("forget", *(document["id"] for document in marked), "--yes")
    assert not find_traces(MARKER, dccc.store)
    receiver.status = 200
    dccc.run()

    [message] = receiver.messages
    assert "63 documents" in message["message"] and MARKER not in str(message)


def test_gc_erases_expired_alert(receiver, dccc, spiking_topic):
    dccc("rename", spiking_topic, MARKER)
    receiver.status = 500
    dccc.run()
    dccc("rename", spiking_topic, "other")
    dccc.execute_sql("UPDATE alerts SET created_at = created_at - 8 * 86400")
    assert "alerts" in find_traces(MARKER, dccc.store)

    dccc("gc", "--yes")
    receiver.status = 200
    dccc.run()

    assert not find_traces(MARKER, dccc.store) and not receiver.messages
