"""A directory that holds a SQLite store and its sources is moved or copied."""

import json
import shutil
from pathlib import Path

import pytest

from tests.conftest import CommandLine
from tests.ingest.exports import get_counts, make_texts, write_csv, write_table

TEXTS = make_texts(20)


def write_tickets(path, texts):
    return write_csv(path, ["key", "a", "b"], [[f"k{n}", t, t] for n, t in enumerate(texts)])


def remove_store_directories(dccc):
    """Reduce the saved sources to the keys of a store without relocation records."""
    for run_id, sources in dccc.execute_sql("SELECT id, sources FROM runs WHERE sources NOT NULL"):
        values = [
            {key: value for key, value in source.items() if key != "store_directory"}
            for source in json.loads(sources) or []
        ]
        dccc.execute_sql(f"UPDATE runs SET sources = '{json.dumps(values)}' WHERE id = {run_id}")


@pytest.mark.parametrize("store_name", ["dccc.db", "store/dccc.db"])
@pytest.mark.parametrize("is_legacy", [False, True], ids=["recorded", "inferred"])
@pytest.mark.parametrize("transfer", [shutil.move, shutil.copytree])
def test_relocated_project_reads_its_own_files(transfer, is_legacy, store_name):
    original = CommandLine(f"old/{store_name}")
    original.run(write_tickets("old/t.csv", TEXTS), "--id", "key", "--text", "a", "--k", 3)
    original("forget", "k3", "--yes")
    if is_legacy:
        remove_store_directories(original)
    transfer("old", "new")
    dccc = CommandLine(f"new/{store_name}")

    assert dccc.run_json("run", "--dry-run")["sources"][0]["source"].endswith("new/t.csv")
    assert dccc.run("new/t.csv")["size"] == 19
    write_tickets("new/t.csv", [*TEXTS, "parcel depot"])
    assert get_counts(dccc.run(), "read", "new", "skipped", "missing") == (21, 1, 1, 0)


@pytest.mark.parametrize("transfer", [shutil.move, shutil.copytree])
@pytest.mark.parametrize("source", ["old", "old/*.csv"])
def test_directory_and_glob_sources_are_relocated(source, transfer):
    write_table("old/t.csv", TEXTS)
    CommandLine("old/dccc.db").run(source, "--k", 3)
    transfer("old", "new")
    write_table("new/t.csv", [*TEXTS, "parcel depot"])

    assert CommandLine("new/dccc.db").run()["size"] == 21


def test_full_path_ids_survive_two_moves():
    for index, text in enumerate(TEXTS):
        path = Path("one", "ab"[index % 2], f"{index // 2}.txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    dccc = CommandLine("one/dccc.db")
    dccc.run("one/a", "one/b", "--k", 3)
    dccc("forget", max(key for key in dccc.get_topic_by_id() if key.startswith("/")), "--yes")
    ids = set(dccc.get_topic_by_id())

    for former, current in ("one", "two"), ("two", "three"):
        shutil.move(former, current)
        dccc = CommandLine(f"{current}/dccc.db")
        assert get_counts(dccc.run(), "new", "changed", "missing") == (0, 0, 0)
        assert set(dccc.get_topic_by_id()) == ids


@pytest.mark.parametrize("source", ["old/t.csv", "old", "old/*.csv"])
def test_store_moved_alone_keeps_its_sources(source):
    write_table("old/t.csv", TEXTS)
    CommandLine("old/dccc.db").run(source, "--k", 3)
    Path("new").mkdir()
    shutil.move("old/dccc.db", "new")
    write_table("old/t.csv", [*TEXTS, "parcel depot"])

    assert CommandLine("new/dccc.db").run()["size"] == 21
