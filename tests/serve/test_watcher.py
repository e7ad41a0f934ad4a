"""When the watcher triggers a run."""

import pytest

from flows.serve import watcher as watcher_module
from flows.serve.watcher import Watcher
from flows.sources.catalog import locate
from storage.corpus import open_corpus
from tests.serve.conftest import SETTLE_SECONDS, backdate_file
from tests.synthetic_documents import make_documents, write_jsonl


def write_new_file(path):
    return backdate_file(write_jsonl(path, make_documents(each=1, prefix=path.name)))


@pytest.fixture
def store(tmp_path):
    return str(tmp_path / "in" / "dccc.db")


@pytest.fixture
def poll_changes(dccc, tmp_path):
    """Yield a function that detects and acknowledges changes in an ingested directory."""
    backdate_file(write_jsonl(tmp_path / "in" / "first.jsonl", make_documents()))
    dccc.run(tmp_path / "in", "--k", 3)
    with open_corpus(dccc.store, "default") as corpus:
        watcher = Watcher(corpus.database.file, SETTLE_SECONDS)

        def poll_changes(source=tmp_path / "in"):
            if has_changes := watcher.detect_changes([locate(source)], corpus):
                watcher.acknowledge_changes()
            return has_changes

        yield poll_changes


def test_store_files_and_partial_downloads_are_ignored(poll_changes, dccc, tmp_path):
    dccc.run("--refit")
    write_new_file(tmp_path / "in" / "next.jsonl.part")
    for path in (tmp_path / "in").glob("dccc.db*"):
        backdate_file(path)
    assert not poll_changes()


def test_added_edited_and_removed_files_trigger_once(poll_changes, dccc, tmp_path):
    path = write_new_file(tmp_path / "in" / "deep" / "next.jsonl")
    assert [poll_changes(), poll_changes()] == [True, False]
    dccc.run()
    assert not poll_changes()
    backdate_file(write_jsonl(path, make_documents(each=2, prefix="edited")))
    assert [poll_changes(), poll_changes()] == [True, False]
    path.unlink()
    assert [poll_changes(), poll_changes()] == [True, False]


def test_ingested_file_is_ignored(poll_changes, dccc, tmp_path):
    write_new_file(tmp_path / "in" / "next.jsonl")
    dccc.run()
    assert not poll_changes()


def test_complete_files_wait_for_growing_file_until_max_delay(poll_changes, tmp_path, monkeypatch):
    write_new_file(tmp_path / "in" / "done.jsonl")
    write_jsonl(tmp_path / "in" / "growing.jsonl", make_documents(each=1))
    assert not poll_changes()
    monkeypatch.setattr(watcher_module, "MAX_BATCH_DELAY_SECONDS", -1)
    assert [poll_changes(), poll_changes()] == [True, False]
    backdate_file(tmp_path / "in" / "growing.jsonl")
    assert poll_changes()


def test_glob_is_watched_before_its_directory_exists(poll_changes, tmp_path):
    pattern = tmp_path / "exports" / "*.jsonl"
    assert not poll_changes(pattern)
    write_new_file(tmp_path / "exports" / "other.txt")
    assert not poll_changes(pattern)
    write_new_file(tmp_path / "exports" / "monday.jsonl")
    assert poll_changes(pattern)
