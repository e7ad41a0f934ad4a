import resource
import signal
import sqlite3
import subprocess
import threading
from pathlib import Path

import pytest

from tests.synthetic_documents import group_by_topic, make_documents, write_jsonl

INBOX = Path("inbox")
STEPS = "ingest preprocess vectorize start cdim-rr cdim-mdi consensus dtwc-train dtwc-predict"

# Kills the process after the step, inside the transaction that records it.
KILL_AT = """
import os, signal
from storage.lineage import executions
record = executions.record_execution
def record_and_die(connection, corpus, run_id, spec, *rest):
    record(connection, corpus, run_id, spec, *rest)
    if spec.step == step:
        os.kill(os.getpid(), signal.SIGKILL)
executions.record_execution = record_and_die
"""
# Loads the libraries once. For each step on its input it forks a run, and prints how that ended.
FORK_FOR_EACH_STEP = """
import os, sys
import flows.cli.run, flows.runs.fit, flows.runs.publish, flows.runs.update
from dccc_core.linalg.matrices import as_counts, sum_rows
sum_rows(as_counts([[1]]))
while (step := sys.stdin.readline().strip()) and (child := os.fork()):
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
if not step:
    sys.exit()
"""
VIEW = "SELECT run_id, count(*), count(DISTINCT topic_id) FROM current_assignments GROUP BY run_id"


@pytest.fixture
def documents(dccc):
    """One run is published, and enough has arrived since for a refit."""
    first, second = make_documents(), make_documents(each=20, prefix="new-")
    write_jsonl(INBOX / "first.jsonl", first)
    dccc.run(INBOX, "--k", 3)
    write_jsonl(INBOX / "second.jsonl", second)
    return first + second


@pytest.mark.both_stores
def test_kill_at_every_step_leaves_the_old_run_and_the_next_resumes(dccc, documents):
    steps = [*STEPS.split(), "evaluate", "publish"]
    options = {"before": FORK_FOR_EACH_STEP + KILL_AT, "stdin": subprocess.PIPE, "stderr": None}
    with dccc.spawn("run", "--direct", **options) as runs:
        for step in steps:
            print(step, file=runs.stdin, flush=True)
            assert runs.stdout.readline() == f"{-signal.SIGKILL}\n", step
            assert dccc.execute_sql(VIEW) == [(1, 90, 3)]
            assert dccc.execute_sql("SELECT count(*) FROM documents") == [(90,)]

    result = dccc.run()

    assert {step["name"] for step in result["steps"] if not step["cached"]} == {"publish"}
    assert result["documents"]["new"] == 60
    assert group_by_topic(dccc.get_topic_by_id()) == group_by_topic(
        {d["id"]: d["label"] for d in documents}
    )
    statuses = [run["status"] for run in dccc.run_json("runs")]
    assert statuses == ["finished", *["crashed"] * len(steps), "finished"]


def test_killed_first_run_resumes_without_arguments(dccc):
    source = write_jsonl(Path("a.jsonl"), make_documents())
    dccc.spawn("run", source, "--direct", "--k", 3, before=f"step = 'start'{KILL_AT}").communicate()

    assert "no topics yet" in dccc.run_expecting_error("topics")
    assert (dccc.run()["mode"], len(dccc.run_json("topics"))) == ("fit", 3)


@pytest.mark.both_stores
def test_two_runs_at_once_do_the_work_once_while_a_reader_sees_whole_runs(dccc, documents):
    seen, done = set(), threading.Event()

    def poll_view():
        while not done.wait(0.01):
            seen.add(tuple(map(tuple, dccc.execute_sql(VIEW))))

    reader = threading.Thread(target=poll_view)
    reader.start()
    processes = [dccc.spawn("run", "--direct") for _ in range(2)]
    outputs = [process.communicate() for process in processes]
    done.set()
    reader.join()

    assert [process.returncode for process in processes] == [0, 0], outputs
    assert [run["mode"] for run in dccc.run_json("runs")] == ["none", "fit", "fit"]
    assert ((1, 90, 3),) in seen
    assert seen <= {((1, 90, 3),), ((2, 150, 3),)}


def test_full_disk_leaves_the_published_run_and_the_next_resumes(dccc, documents):
    write_jsonl(INBOX / "third.jsonl", make_documents(each=3000, prefix="many-"))
    # The journal may grow a little, as on a disk that is nearly full.
    limit = 200_000

    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    process = dccc.spawn("run", "--direct", preexec_fn=limit_file_size)
    _, errors = process.communicate()

    assert (process.returncode, "Traceback" in errors) == (1, False)
    assert "The database failed" in errors
    assert dccc.execute_sql(VIEW) == [(1, 90, 3)]
    assert dccc.run()["size"] == 9150
    assert sqlite3.connect(dccc.store).execute("PRAGMA integrity_check").fetchall() == [("ok",)]
