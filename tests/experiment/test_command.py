import csv
from pathlib import Path

import pytest

from tests.synthetic_documents import make_documents, write_jsonl

EXPERIMENT = ("experiment", "corpora", "--direct", "--seeds")


@pytest.fixture
def directory():
    """Tickets of three themes, a matrix of two classes, and a README."""
    unlabelled = {"id": "stray", "text": "parcel courier"}
    write_jsonl(Path("corpora/tickets.jsonl"), [*make_documents(), unlabelled])
    rows = [f"1 {n} 2 1" for n in range(1, 7)] + ["3 1 4 2", "3 2 4 1"]
    Path("corpora/tiny.mat").write_text("\n".join(["8 4 16", *rows]) + "\n")
    Path("corpora/tiny.mat.rclass").write_text("a\n" * 6 + "b\n" * 2)
    Path("corpora/README.md").write_text("Two corpora.")
    return Path("corpora")


def read_csv(name):
    with Path("experiment", name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def list_computed_steps(result):
    return {step["name"] for step in result["steps"] if not step["cached"]}


def test_tables_and_figure_are_written(dccc, directory):
    printed = dccc(*EXPERIMENT, 2)

    tiny, tickets = read_csv("table1.csv")
    assert list(tiny.values())[:4] == ["tiny", "8", "4", "2"]
    # Precision (6 * 6/8 + 2 * 2/8) / 8 = 5/8, and recall 1.
    assert float(tiny["F of one cluster"]) == pytest.approx(10 / 13)
    assert (tickets["Documents"], tickets["K"], tickets["Records left out"]) == ("90", "3", "1")
    # The themes share no topic word, so the ensemble must part them whatever the seed.
    for name in ("table2", "table3", "nmi"):
        assert [row["Corpus"] for row in read_csv(f"{name}.csv")] == ["tiny", "tickets", "Mean"]
        line = Path(f"experiment/{name}.md").read_text("utf-8").splitlines()[-2]
        assert line.startswith("| tickets |") and line.endswith("| 1.000 ± 0.000 |")
    assert len(read_csv("scores.csv")) == 2 * 8 * 2  # corpora, methods, seeds
    assert Path("experiment/figure4.png").read_bytes().startswith(b"\x89PNG")
    assert "HierLink" in printed.stdout
    assert printed.stderr.strip().endswith(": README.md")


def test_scores_are_those_of_a_run_with_the_same_seed(dccc, directory):
    dccc(*EXPERIMENT, 2)
    run = dccc.run(write_jsonl(Path("a.jsonl"), make_documents()), "--k=3", "--method=paper")

    scores = {(row["corpus"], row["method"], row["seed"]): row for row in read_csv("scores.csv")}
    for measure in ("bcubed_f", "nmi", "accuracy"):
        expected = pytest.approx(run["metrics"][measure])
        assert float(scores["tickets", "DCCC", "0"][measure]) == expected


@pytest.mark.both_stores
def test_rerun_computes_only_the_corpus_that_changed(dccc, directory):
    first, second = dccc.run_json(*EXPERIMENT, 1), dccc.run_json(*EXPERIMENT, 1)
    assert list_computed_steps(second) == set()
    assert second["tables"] == first["tables"]

    (directory / "tiny.mat.rclass").write_text("a\n" * 4 + "b\n" * 4)
    third = dccc.run_json(*EXPERIMENT, 1)
    assert list_computed_steps(third) == {"read-tiny", "paper-tiny", "ensemble-tiny", "publish"}

    lineage = dccc.run_json("lineage", "--run", third["run"])
    steps = {execution["step"]: execution for execution in lineage["executions"]}
    assert steps.keys() == {step["name"] for step in first["steps"]}
    assert steps["read-tickets"]["parameters"]["path"].endswith("tickets.jsonl")


def test_published_topics_and_saved_sources_stay(dccc, directory):
    own = write_jsonl(Path("own.jsonl"), make_documents(("login", "garden")))
    dccc.run(own, "--k=2")
    before = dccc.run_json("export"), dccc.run_json("topics"), dccc.run_json("lineage")

    dccc(*EXPERIMENT, 1)

    assert (dccc.run_json("export"), dccc.run_json("topics"), dccc.run_json("lineage")) == before
    assert [run["mode"] for run in dccc.run_json("runs")] == ["experiment", "fit"]
    after = dccc.run()
    assert (after["mode"], after["size"], after["k"]) == ("none", 60, 2)


def test_corpus_name_stays_text(dccc):
    name = '=A1|![x](y)<b>"$\\z$ 工单'
    write_jsonl(Path(f"corpora/{name}.jsonl"), make_documents(each=5))
    dccc(*EXPERIMENT, 1)

    assert read_csv("table2.csv")[0]["Corpus"] == f"'{name}"
    header, _, row = Path("experiment/table1.md").read_text("utf-8").splitlines()[2:]
    assert row.count("|") == header.count("|")
    assert not set(row) & set("[]<>")
    assert "<b>" not in dccc("lineage", "--run=1", "--format=mermaid").stdout


def make_labelled_documents(**changes):
    return [
        document | {key: change(document) for key, change in changes.items()}
        for document in make_documents(each=70)
    ]


@pytest.mark.parametrize(
    ("documents", "cause"),
    [
        (make_labelled_documents(label=lambda _: None), "fewer than two classes"),
        (make_labelled_documents(label=lambda _: "same"), "fewer than two classes"),
        (make_labelled_documents(label=lambda document: document["id"]), "210 classes"),
        (make_labelled_documents(text=lambda _: "the and of"), "None of the 210 documents"),
        (make_labelled_documents(text=lambda _: "parcel courier"), "K is 3"),
    ],
)
def test_unusable_corpus_is_named_and_nothing_is_kept(dccc, documents, cause):
    write_jsonl(Path("corpora/unusable.jsonl"), documents)
    message = dccc.run_expecting_error(*EXPERIMENT, 1)
    assert "unusable" in message and cause in message
    assert dccc.execute_sql("SELECT id FROM runs") == []
    assert not Path("experiment").exists()


def test_empty_directory_is_rejected_before_store_creation(dccc, store):
    assert "is not a directory" in dccc.run_expecting_error(*EXPERIMENT, 1)
    Path("corpora").mkdir()
    Path("corpora/README.md").write_text("Nothing yet.")
    assert "has no corpus" in dccc.run_expecting_error(*EXPERIMENT, 1)
    assert not Path(store).exists()


def test_two_files_of_one_name_are_refused(dccc, directory):
    (directory / "tickets.csv").write_text("text,label\n")
    assert "name the same corpus" in dccc.run_expecting_error(*EXPERIMENT, 1)


def test_tables_are_not_written_among_the_corpora(dccc, directory):
    assert "another directory" in dccc.run_expecting_error(*EXPERIMENT, 1, "-o", directory)


def test_bare_run_after_experiments_says_that_no_sources_are_saved(dccc, directory):
    dccc(*EXPERIMENT, 1)
    assert "no saved sources" in dccc.run_expecting_error("run")
