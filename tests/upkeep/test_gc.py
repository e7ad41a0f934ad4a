import signal
from pathlib import Path

import pytest

from tests.synthetic_documents import make_documents, write_jsonl
from tests.upkeep.traces import dump_store, find_traces

STORED = "SELECT digest FROM artifacts WHERE manifest IS NOT NULL"
KILL_IN = """
import os, signal, {0} as module
module.{1} = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
"""


def list_computed_steps(result):
    return {step["name"] for step in result["steps"] if not step["cached"]}


@pytest.mark.both_stores
def test_gc_keeps_published_run_its_fit_and_rollback_target(dccc, published, arrive):
    modes = [arrive("a", 10), arrive("b"), arrive("c"), dccc.run(), arrive("d")]
    assert [run["mode"] for run in modes] == ["fit", "assign", "assign", "none", "assign"]
    now, before, topics = (
        dccc.run_json("export"),
        dccc.run_json("export", "--run", 4),
        dccc.run_json("topics"),
    )

    result = dccc.run_json("gc", "--yes")

    assert (result["kept_runs"], result["freed_runs"]) == ([2, 4, 6], [1, 3])
    assert result["bytes_after"] < result["bytes_before"]
    assert [run["run"] for run in dccc.run_json("runs")] == [6, 4, 3, 2, 1]
    assert dccc.execute_sql("SELECT DISTINCT fit_run_id FROM assignments") == [(2,)]
    assert (dccc.run_json("export"), dccc.run_json("topics")) == (now, topics)
    assert dccc.run_json("verify")["ok"]
    assert dccc.run_json("gc", "--dry-run")["artifacts"] == 0
    dccc("rollback", "--yes")
    assert dccc.run_json("export") == before


def test_collected_run_is_reported_and_keeps_lineage_within_history(dccc, published, arrive):
    for name in "abc":
        arrive(name, 15)
    dccc("gc", "--yes", "--history", 3)

    for question in (["export", "--run", 2], ["topics", "--run", 2], ["diff", 2, 4], ["verify", 2]):
        assert "Run 2 was garbage-collected" in dccc.run_expecting_error(*question)
    assert "`dccc gc` removed" in dccc.run_expecting_error("rollback", 2, "--yes")
    made = [
        link for e in dccc.run_json("lineage", "--run", 2)["executions"] for link in e["outputs"]
    ]
    assert {link["stored"] for link in made if link["kind"] == "model"} == {False}
    assert "`dccc gc` removed the results of run 1" in dccc.run_expecting_error(
        "lineage", "--run", 1
    )


def test_dry_run_and_a_refusal_change_nothing(dccc, published, arrive):
    arrive("a", 10)
    before = dump_store(dccc)

    preview = dccc.run_json("gc", "--keep", 1, "--dry-run")
    assert "the results of 1 run," in dccc("gc", "--keep", 1, input="n\n", code=1).stderr
    assert "--yes" in dccc.run_expecting_error("gc", "--keep", 1)

    assert dump_store(dccc) == before
    stored = len(dccc.execute_sql(STORED))
    dccc("gc", "--keep", 1, input="y\n")
    assert stored - len(dccc.execute_sql(STORED)) == preview["artifacts"] > 0


def test_step_cache_outlives_collected_runs(dccc, published, arrive):
    arrive("a")
    arrive("b")
    dccc.run("--seed", 1)
    dccc("gc", "--yes", "--keep", 1, "--history", 0)

    assert list_computed_steps(dccc.run("--refit")) == {"publish"}
    assert "preprocess" not in list_computed_steps(dccc.run("--seed", 2))


def test_documents_that_came_after_a_restored_run_survive(dccc, published, arrive):
    arrive("a")
    arrive("b")
    dccc("rollback", 1, "--yes")
    dccc("gc", "--yes", "--keep", 1, "--history", 0)

    assert dccc.run()["mode"] == "none"
    assert arrive("c")["size"] == 99
    assert dccc.run_json("verify")["ok"]


def test_records_do_not_grow_with_the_number_of_runs(dccc, published):
    def count_rows_after_edits(numbers):
        for number in numbers:
            note = {"id": "note", "text": f"parcel courier {'depot ' * number}"}
            write_jsonl(Path("inbox/note.jsonl"), [note])
            assert dccc.run()["documents"]["unchanged"] == 90
            dccc.run()
        dccc("gc", "--yes", "--history", 2)
        return {name: len(rows) for name, rows in dump_store(dccc).items()}

    early, late = count_rows_after_edits(range(4)), count_rows_after_edits(range(4, 8))

    # A few artifacts of one run may happen to equal those of another.
    assert abs(late.pop("artifacts") - early.pop("artifacts")) < 5
    assert late == early


def test_gc_deletes_removed_document_and_file_from_index(dccc, published, arrive):
    arrive("quokka")
    Path("inbox/quokka.jsonl").unlink()
    dccc.run("--mirror")
    dccc("gc", "--yes", "--keep", 1)

    assert find_traces("quokka", dccc.store).isdisjoint({"documents", "files", "shard"})


def test_gc_collects_crashed_runs_and_is_crash_safe(dccc, published):
    def kill_command(module, function, *command):
        process = dccc.spawn(*command, before=KILL_IN.format(module, function))
        _, errors = process.communicate()
        assert process.returncode == -signal.SIGKILL, errors

    stored = set(dccc.execute_sql(STORED))
    write_jsonl(Path("inbox/more.jsonl"), make_documents(each=10, prefix="more-"))
    kill_command("flows.runs.update", "execute_plan", "run", "--direct", "--seed", 5)
    assert set(dccc.execute_sql(STORED)) > stored
    crashed = dump_store(dccc)
    kill_command("storage.maintenance.gc", "remove_payloads", "gc", "--yes")
    assert dump_store(dccc) == crashed

    dccc("gc", "--yes")

    assert set(dccc.execute_sql(STORED)) == stored
    assert dccc.run()["documents"]["new"] == 30
    assert dccc.run_json("runs")[0]["settings"]["seed"] == 5


def test_gc_does_not_change_other_corpora(dccc, published):
    dccc.run("inbox", "--k", 3, "--corpus", "other")
    dccc.run("--k", 2, "--corpus", "other")
    dccc.run("--k", 2)

    assert dccc.run_json("gc", "--yes", "--keep", 1, "--history", 0)["freed_runs"] == [1]
    assert dccc.run_json("verify", 2, "--corpus", "other")["ok"]
