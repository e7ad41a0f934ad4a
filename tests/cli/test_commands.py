import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

from flows.cli.main import COMMANDS
from flows.cli.main import dccc as command_line
from flows.cli.run_summary import print_result
from tests.synthetic_documents import make_documents, write_jsonl

ROOT = Path(__file__).resolve().parents[2]
SLOW_LIBRARIES = {"prefect", "sklearn", "numba", "nltk", "scipy"}


def list_imported_modules(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "flows.cli.main", *arguments]
    process = subprocess.run(command, capture_output=True, text=True, check=True, cwd=ROOT)
    return {line.split("|")[-1].strip() for line in process.stderr.splitlines()}


def test_help_imports_no_slow_library():
    assert not list_imported_modules("--help") & (SLOW_LIBRARIES | {"sqlalchemy", "numpy"})


def test_noop_run_and_topics_import_no_slow_library(dccc):
    dccc.run(write_jsonl(Path("a.jsonl"), make_documents()), "--k", 3)

    assert not list_imported_modules("run", "--direct", "--store", dccc.store) & SLOW_LIBRARIES
    assert not list_imported_modules("topics", "--store", dccc.store) & SLOW_LIBRARIES


@pytest.mark.parametrize("name", COMMANDS)
def test_command_and_its_options_are_documented(name):
    page = (ROOT / "docs" / "cli.md").read_text()
    shared, *sections = re.split(r"^## ", page, flags=re.MULTILINE)
    [section] = [text for text in sections if text.startswith(f"`dccc {name}`")]
    command = command_line.get_command(None, name)
    options = [p for p in command.params if isinstance(p, click.Option) and not p.hidden]

    assert {"--store", "--corpus"} <= {flag for option in options for flag in option.opts}
    for option in options:
        assert any(re.search(f"{flag}\\b", shared + section) for flag in option.opts), option.opts


def test_demo_clusters_match_subpackages(dccc):
    result = dccc.run_json("demo", "--direct")

    assert result["size"] > 1000
    assert result["metrics"]["nmi"] > 0.5
    # A subprocess has a different hash seed.
    assert "had nothing to do" in dccc.spawn("demo", "--direct").communicate()[0]


def test_demo_refuses_corpus_with_other_sources(dccc):
    dccc.run(write_jsonl(Path("a.jsonl"), make_documents()), "--k", 3)

    assert "--corpus demo" in dccc.run_expecting_error("demo", "--direct")


def test_run_prints_counts_language_and_scores(dccc):
    output = dccc("run", write_jsonl(Path("a.jsonl"), make_documents()), "--direct").stdout

    assert all(
        words in output for words in ("90 new", "BCubed F 1.000", "english", "chosen automatically")
    )


def test_dry_run_shows_columns_and_documents_and_writes_nothing(dccc):
    Path("a.csv").write_text("Ticket;Body\n7;My parcel is late\n8;\n")

    output = dccc("run", "a.csv", "--id", "ticket", "--text", "body", "--dry-run").stdout

    assert "id = Ticket, text = Body" in output
    assert "Documents: 1. Skipped: 1." in output
    assert "[7] My parcel is late" in output
    assert list(Path().iterdir()) == [Path("a.csv")]


def test_dry_run_counts_row_shared_by_two_files_once(dccc):
    Path("in").mkdir()
    Path("in/monday.csv").write_text("id,text\n1,late parcel\n")
    Path("in/tuesday.csv").write_text("id,text\n1,late parcel\n2,hot battery\n")

    assert "Documents: 2. Skipped: 0." in dccc("run", "in", "--dry-run").stdout


def test_dry_run_counts_same_file_name_in_two_directories(dccc):
    for year in "2023", "2024":
        Path(year).mkdir()
        Path(year, "notes.txt").write_text(f"notes of {year}")

    assert dccc("run", "2023", "2024", "--dry-run").stdout.count("Documents: 1. Skipped: 0.") == 2


def test_warnings_are_first_lines_of_run_summary(dccc, capsys):
    result = dccc.run(write_jsonl(Path("a.jsonl"), make_documents()), "--k", 3)

    print_result(str(dccc.store), result | {"warnings": ["Half was skipped."]})

    assert capsys.readouterr().out.startswith("Warning: Half was skipped.\nRun 1")
