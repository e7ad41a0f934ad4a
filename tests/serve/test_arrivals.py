"""Documents arrive, and `dccc serve` publishes them automatically."""

import json
import re
import subprocess
import time
import uuid
from datetime import UTC, datetime, timedelta

from tests.conftest import ROOT
from tests.serve.conftest import backdate_file, build_environment, wait_until
from tests.synthetic_documents import make_documents, write_jsonl

KILL_IN_MEMBER = """
import os, dccc_core.clustering.members
dccc_core.clustering.members.run_member = lambda *_: os.kill(os.getpid(), 9)
"""


def list_state_names(serve, deployment):
    return sorted(run["state_name"] for run in serve.list_flow_runs(deployment))


def test_500_files_in_new_directory_trigger_one_run(serve):
    update = serve.wait_for_deployment("update", "default")
    assert serve.list_flow_runs(update) == []  # the store's own files, in `inbox`, triggered no run
    [trigger] = serve.list_automations(update)
    staged = serve.directory / "staged"
    staged.mkdir()
    for document in make_documents(each=167)[:500]:
        path = staged / f"{document['id']}.txt"
        path.write_text(document["text"])
        backdate_file(path)
    staged.rename(serve.directory / "later")

    serve.wait_for_corpus_size("default", 500)

    assert len(serve.dccc.run_json("topics")) == 3
    wait_until(lambda: "Completed update of default: run 1: fit, 500 new" in serve.log.read_text())
    assert list_state_names(serve, update) == ["Completed"]
    assert not (ROOT / serve.home.name).exists()
    [schedule] = wait_until(lambda: serve.wait_for_deployment("update", "default")["schedules"])
    assert schedule["active"]
    assert schedule["schedule"]["cron"] == "0 3 29 2 *"
    assert schedule["schedule"]["timezone"] == "Europe/Berlin"
    assert serve.wait_for_deployment("update", "default")["parameters"] == update["parameters"]
    # Events would be lost while a trigger was being replaced.
    assert [automation["id"] for automation in serve.list_automations(update)] == [trigger["id"]]


def test_growing_and_renamed_files_are_read_once_when_complete(serve):
    directory = serve.add_corpus("slow")
    part = backdate_file(
        write_jsonl(directory / "moved.jsonl.part", make_documents(each=1, prefix="moved"))
    )
    with (directory / "growing.jsonl").open("w") as growing:
        for document in make_documents(each=4, prefix="growing"):
            line = json.dumps(document) + "\n"
            for half in line[:20], line[20:]:
                growing.write(half)
                growing.flush()
                time.sleep(0.08)
        part.rename(directory / "moved.jsonl")
    backdate_file(directory / "growing.jsonl")

    serve.wait_for_corpus_size("slow", 90 + 3 + 12)

    latest, _ = serve.dccc.run_json("runs", "--corpus", "slow")
    assert (latest["mode"], latest["documents"]["new"]) == ("assign", 15)
    assert serve.dccc.run_json("skipped", "--corpus", "slow") == []
    assert len(serve.list_flow_runs(serve.wait_for_deployment("update", "slow"))) == 1


def test_event_burst_triggers_one_run_for_name_with_glob_characters(serve):
    serve.add_corpus("tickets [EU]")
    update = serve.wait_for_deployment("update", "tickets [EU]")
    event = {
        "event": "dccc.documents.arrived",
        "resource": {"prefect.resource.id": "dccc.corpus.tickets [EU]"},
        "occurred": datetime.now(UTC).isoformat(),
    }
    serve.post("/events", [event | {"id": str(uuid.uuid4())} for _ in range(20)])

    assert (
        serve.wait_for_final_state(wait_until(lambda: serve.list_flow_runs(update))[0]["id"])[
            "name"
        ]
        == "Completed"
    )
    assert list_state_names(serve, update) == ["Completed"]


def test_documented_curl_example_posts_event(serve):
    [script] = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/deployments.md").read_text(), re.S)
    script = script.replace("http://127.0.0.1:4200/api", serve.api_url)
    script = script.replace("~/.prefect", str(serve.home)).replace("corpus.default", "corpus.curl")

    subprocess.run(
        ["sh", "-c", script], check=True, env=build_environment(serve.home, no_proxy="*")
    )

    body = {"filter": {"resource": {"id": ["dccc.corpus.curl"]}}}
    assert serve.wait_until(lambda: serve.post("/events/filter", body)["events"])


def test_twelve_overdue_runs_are_merged_into_one(serve):
    serve.add_corpus("missed")
    update = serve.wait_for_deployment("update", "missed")
    run_ids = []
    with serve.suspend_process():
        for hours in range(1, 13):
            scheduled_time = (datetime.now(UTC) - timedelta(hours=hours)).isoformat()
            state = {"type": "SCHEDULED", "state_details": {"scheduled_time": scheduled_time}}
            run_ids.append(serve.start_run(update, state=state))

    assert (
        sorted(serve.wait_for_final_state(run_id)["name"] for run_id in run_ids)
        == ["Completed"] + ["Merged"] * 11
    )
    assert (
        serve.wait_for_deployment("update", "missed")["global_concurrency_limit"]["active_slots"]
        == 0
    )


def test_killed_run_is_marked_crashed_and_resumed(serve):
    source = backdate_file(write_jsonl(serve.directory / "killed.jsonl", make_documents()))
    arguments = "run", source, "--k", 3, "--corpus", "killed"
    serve.dccc.spawn(
        *arguments, before=KILL_IN_MEMBER, env=build_environment(serve.home)
    ).communicate()

    serve.wait_for_corpus_size("killed", 90)

    [(flow_run_id,)] = serve.dccc.execute_sql(
        "SELECT prefect_run_id FROM runs WHERE status = 'crashed'"
    )
    assert serve.wait_for_final_state(flow_run_id)["name"] == "Crashed"
