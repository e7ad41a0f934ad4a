"""Two sources whose files have the same names."""

from pathlib import Path

import pytest

from tests.synthetic_documents import make_documents


def write_directory(name):
    Path(name).mkdir()
    for number, document in enumerate(make_documents(each=5, prefix=name)):
        Path(name, f"{number}.txt").write_text(document["text"])


@pytest.fixture
def second_run(dccc):
    write_directory("2023")
    dccc.run("2023", "--k", 3)
    write_directory("2024")
    return dccc.run("2024")


def test_directories_with_equal_file_names_are_both_read(dccc):
    write_directory("2023")
    write_directory("2024")

    assert dccc.run("2023", "2024", "--k", 3)["documents"]["new"] == 30


def test_full_path_id_survives_edits_and_removals(dccc, second_run):
    assert second_run["documents"].items() >= {"new": 15, "changed": 0, "skipped": 0}.items()
    ids = set(dccc.get_topic_by_id())
    assert {"0.txt", str(Path("2024/0.txt").resolve())} <= ids

    Path("2023/0.txt").unlink()
    for name in "2024/0.txt", "2023/1.txt", "2024/1.txt":
        Path(name).write_text(f"parcel courier {name}")
    counts = dccc.run()["documents"]

    assert counts.items() >= {"new": 0, "changed": 3, "missing": 1, "skipped": 0}.items()
    assert set(dccc.get_topic_by_id()) == ids


def test_copied_directory_adds_no_documents(dccc):
    write_directory("2023")
    dccc.run("2023", "--k", 3)
    Path("copy").mkdir()
    for file in Path("2023").iterdir():
        Path("copy", file.name).write_text(file.read_text())

    assert dccc.run("copy")["documents"].items() >= {"new": 0, "skipped": 0}.items()


def test_forget_keeps_other_file_with_same_name(dccc, second_run):
    erased = {"0.txt", str(Path("2024/1.txt").resolve())}
    expected = set(dccc.get_topic_by_id()) - erased

    dccc("forget", *erased, "--yes")
    for file in Path().glob("202?/[01].txt"):
        file.write_text(f"parcel courier {file}")
    counts = dccc.run()["documents"]

    assert counts.items() >= {"new": 0, "changed": 2, "skipped": 2, "missing": 0}.items()
    assert set(dccc.get_topic_by_id()) == expected
    names = {Path(name).parts[-2:] for (name,) in dccc.execute_sql("SELECT name FROM files")}
    assert {("2024", "0.txt"), ("2023", "1.txt")} <= names
    assert names.isdisjoint({("2023", "0.txt"), ("2024", "1.txt")})
