import gzip
import os
import subprocess
import sys

import pytest

from dccc_core.errors import InputError
from flows.sources.catalog import list_partitions, locate
from flows.sources.records import SourceNotFoundError
from tests.sources.samples import build_zip, read_items, read_skips, read_texts, write_file


def test_files_are_named_by_their_path_within_the_source(tmp_path, monkeypatch):
    write_file(tmp_path / "docs/a.txt", "one")
    write_file(tmp_path / "docs/sub [1]/b.md.gz", gzip.compress(b"two"))
    monkeypatch.chdir(tmp_path)
    assert locate("docs").location == str(tmp_path / "docs")
    assert read_texts(read_items("docs")) == {"a.txt": "one", "sub [1]/b.md.gz": "two"}
    assert read_texts(read_items("docs/**/*.gz")) == {"sub [1]/b.md.gz": "two"}
    assert read_texts(read_items("docs/sub [1]")) == {"b.md.gz": "two"}


@pytest.mark.parametrize("pattern", ["", "**/*"])
def test_hidden_temporary_and_output_files_are_ignored(tmp_path, pattern):
    names = [".hidden.txt", ".git/a.txt", "a.txt.part", "~$a.docx", "a.txt~", "a.mat.rclass"]
    names += [f"store{end}" for end in ("", "-wal", "-shm", "-lock-1a", "-serve/log.txt")]
    names += ["_delta_log/0.json", "_SUCCESS", "_committed_123", "_started_1", "a_$folder$"]
    for name in [*names, "_posts/_index.md", "store-notes.txt"]:
        write_file(tmp_path / name, "words")
    write_file(
        tmp_path / "out.csv", "id,topic_id,topic_name,confidence,decided_by,run_id\n1,2,a b,1,c,1"
    )
    write_file(tmp_path / "report.html", '<meta name="generator" content="dccc"><p>Topics')
    items = read_items(tmp_path / pattern, ignore=[tmp_path / "store"])
    assert [item.id for item in items] == ["_posts/_index.md", "store-notes.txt"]


def test_unusable_files_are_skipped(tmp_path):
    write_file(tmp_path / "blank.txt", " \n")
    write_file(tmp_path / "photo.jpg", b"\xff\xd8")
    (tmp_path / "dangling.txt").symlink_to("nowhere")
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.txt")
    assert len(read_skips(read_items(tmp_path))) == 5


def test_a_file_name_that_is_not_utf8_gives_a_storable_id(tmp_path):
    write_file(tmp_path / os.fsdecode(b"caf\xe9.txt"), "words")
    assert read_texts(read_items(tmp_path)) == {r"caf\xe9.txt": "words"}


@pytest.mark.parametrize("name", ["gone", "gone/*.txt", "*.txt"])
def test_an_absent_source_is_missing_not_empty(tmp_path, name):
    with pytest.raises(SourceNotFoundError):
        read_items(tmp_path / name)


def test_a_fresh_file_is_busy_and_an_edit_changes_its_fingerprint(tmp_path):
    path = write_file(tmp_path / "a.txt", "one")
    [fresh] = list_partitions(locate(path), ignore=(), settle_seconds=3600)
    os.utime(write_file(path, "two"), (1e9, 1e9))
    [settled] = list_partitions(locate(path), ignore=(), settle_seconds=3600)
    assert (fresh.busy, settled.busy) == (True, False)
    assert fresh.fingerprint != settled.fingerprint


def test_archive_is_read_like_a_directory(tmp_path):
    members = {
        "docs/a.txt": "one",
        "__MACOSX/docs/._a.txt": "junk",
        "inner.zip": build_zip({"b.txt": "two"}),
        "rows.csv": "id,text\n7,three\n8,\n",
        "broken.docx": "not Word",
    }
    path = write_file(tmp_path / "all.zip", build_zip(members))
    assert read_texts(read_items(path)) == {
        "docs/a.txt": "one",
        "inner.zip/b.txt": "two",
        "7": "three",
    }
    assert [skip.location for skip in read_skips(read_items(path))] == [
        "rows.csv, line 3",
        "broken.docx",
    ]
    assert list(read_texts(read_items(tmp_path))) == [
        "all.zip/docs/a.txt",
        "all.zip/inner.zip/b.txt",
        "7",
    ]


def test_truncated_gzip_is_marked_unreadable(tmp_path):
    rows = "".join(f'{{"id": {n}, "text": "{"word " * 100}"}}\n' for n in range(5000))
    *documents, skip = read_items(
        write_file(tmp_path / "a.jsonl.gz", gzip.compress(rows.encode())[:-200])
    )
    assert 0 < len(documents) < 5000
    assert skip.unreadable
    assert "cut short" in skip.reason


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": "t"}, "--table is for databases"),
        ({"encoding": "martian"}, "no text encoding 'martian'"),
        ({"date_order": "ymd"}, "date_order"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        locate("a.csv", **options)


def test_reading_a_csv_file_loads_no_heavy_library(tmp_path):
    script = """import sys
from flows.sources.catalog import list_partitions, locate, read_partition
source = locate(sys.argv[1])
assert list(read_partition(source, list_partitions(source, ignore=())[0]))
print(*sys.modules)"""
    command = [sys.executable, "-c", script, write_file(tmp_path / "a.csv", "text\nwords\n")]
    loaded = set(subprocess.check_output(command, text=True).split())
    assert not loaded & {"scipy", "pyarrow", "sqlalchemy", "pypdfium2", "selectolax"}


def test_zip_member_with_parent_path_is_not_ignored(tmp_path):
    path = write_file(tmp_path / "a.zip", build_zip({"../up.txt": "words", ".hidden.txt": "no"}))
    assert read_texts(read_items(path)) == {"../up.txt": "words"}
