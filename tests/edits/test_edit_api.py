"""The functions behind the edit commands: stale callers, contention, crashes and imports."""

from pathlib import Path

import pytest

from flows.queries.results import load_results
from flows.queries.review import list_review_items
from flows.queries.runs import get_published_run
from flows.runs.edits.apply import apply_edit
from flows.runs.edits.requests import AddTopic, Merge, Move, Split, Undo
from flows.runs.lifecycle import lock_corpus
from storage.corpus import open_corpus
from storage.errors import CorpusBusyError, EditConflictError
from tests.edits.conftest import TOPICS
from tests.synthetic_documents import make_documents

CRASH_BEFORE_COMMIT = """
import os
import flows.runs.publish
flows.runs.publish.move_head = lambda *_: os._exit(9)
"""
REPORT_IMPORTS = """
import atexit, sys
atexit.register(lambda: print({"prefect", "nltk", "sklearn"} & set(sys.modules), file=sys.stderr))
"""


def test_stale_request_is_applied_only_if_its_topics_are_unchanged(dccc, store, corpus):
    apply_edit(store, "default", Merge([1, 2]), expected_run=1)
    for request in (Move({"login-0": 2}), Split(1), Merge([1, 3]), Undo(1)):
        with pytest.raises(EditConflictError, match="changed since run 1"):
            apply_edit(store, "default", request, expected_run=1)
    result = apply_edit(store, "default", Move({"login-0": 3}), expected_run=1)
    dccc("rollback", "--yes")
    with pytest.raises(EditConflictError):
        apply_edit(store, "default", Move({"login-0": 3}), expected_run=result.run)


def test_edit_need_not_wait_for_a_running_run(store, corpus):
    with lock_corpus(store, "default"), pytest.raises(CorpusBusyError):
        apply_edit(store, "default", Merge([1, 2]), wait=False)


def test_added_topic_pins_no_document_and_outlasts_a_refit(store, corpus):
    corpus.documents += make_documents(["garden"], each=8)
    corpus.update()
    result = apply_edit(store, "default", AddTopic([f"garden-{n}" for n in range(5)]))
    for options in [(), ("--refit",)]:
        corpus.update(*options)
        assert corpus.get_topic_ids("garden") == [result.topics[0].id]
        assert "user" not in {row["decided_by"] for row in corpus.get_rows().values()}


def test_edit_after_a_rollback_includes_the_newer_documents(dccc, corpus):
    corpus.documents += make_documents(TOPICS, each=1, prefix="new-")
    corpus.update()
    dccc("rollback", "--yes")
    dccc("merge", 1, 2)
    assert len(corpus.get_rows()) == 124 and dccc.run_json("verify")["ok"]


def test_crashed_edit_changes_nothing_and_a_finished_one_loads_no_slow_library(dccc, corpus):
    before, names = dccc.get_topic_by_id(), corpus.get_names()
    with dccc.spawn("merge", 1, 2, "--name", "Both", before=CRASH_BEFORE_COMMIT) as process:
        assert process.wait() == 9
    assert (dccc.get_topic_by_id(), corpus.get_names(), dccc.run_json("edits")) == (
        before,
        names,
        [],
    )
    assert corpus.update()["mode"] == "none"
    _, errors = dccc.spawn("merge", 1, 2, before=REPORT_IMPORTS).communicate()
    assert errors.strip() == "set()" and len(corpus.get_names()) == 3


def test_review_list_omits_decided_documents_and_the_report_counts_them(dccc, store, corpus):
    corpus.documents.append({"id": "mixed", "text": "parcel courier battery charger", "label": ""})
    corpus.update()

    def list_review_ids():
        with open_corpus(store, "default") as opened:
            results = load_results(opened, get_published_run(opened))
            return [item.excerpt.id for item in list_review_items(results, 5)]

    assert list_review_ids()[0] == "mixed"
    dccc("move", "mixed", "--to", corpus.get_topic_id("battery"))
    assert len(ids := list_review_ids()) == 5 and "mixed" not in ids
    dccc("report", "-o", "report.html")
    assert "By a user" in Path("report.html").read_text()
