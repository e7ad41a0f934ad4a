from pathlib import Path

import pytest

from tests.synthetic_documents import make_documents, write_jsonl


@pytest.fixture(autouse=True)
def _publish_two_runs(dccc):
    dccc.run(write_jsonl(Path("a.jsonl"), make_documents()), "--k", 3)
    dccc.run("--k", 4)


@pytest.mark.both_stores
def test_upstream_lineage_reaches_source_with_cache_reasons(dccc):
    steps = {execution["step"]: execution for execution in dccc.run_json("lineage")["executions"]}

    assert steps["ingest"]["parameters"]["sources"][0]["location"].endswith("a.jsonl")
    assert (steps["vectorize"]["cached"], steps["start"]["cached"]) == (True, False)
    assert "as in run 1" in steps["vectorize"]["reason"]
    assert steps["start"]["reason"] == "parameters changed: k 3 → 4"
    assert "dccc_core/clustering/cdim.py" in steps["cdim-rr"]["code"]
    assert "nltk" in steps["preprocess"]["libraries"]


def test_lineage_down_from_a_digest_reaches_both_runs(dccc):
    digest = dccc.run_json("lineage", "collection")["artifact"]

    down = dccc.run_json("lineage", digest[:8], "--down")["executions"]

    assert [e["run"] for e in down if e["step"] == "publish"] == [1, 2]
    assert "preprocess" not in {execution["step"] for execution in down}


def test_lineage_down_starts_at_the_documents(dccc):
    down = dccc.run_json("lineage", "--down")["executions"]

    assert {"vectorize", "publish"} <= {execution["step"] for execution in down}


def test_diff_against_collected_run_names_cause(dccc):
    dccc("gc", "--yes", "--keep", 1)

    error = dccc.run_expecting_error("diff")
    assert "Run 2 cannot be compared with the previous run" in error
    assert "`dccc gc` removed the results of run 1" in error


def test_tree_and_mermaid_show_each_step(dccc):
    tree, mermaid = dccc("lineage").stdout, dccc("lineage", "--format", "mermaid").stdout

    assert tree.startswith("publish  run 2")
    assert "vectorize  run 2, reused" in tree
    assert mermaid.startswith("flowchart TD")
    assert all(step in tree and step in mermaid for step in ("ingest", "cdim-mdi", "consensus"))


def test_unknown_artifact_lists_the_kinds(dccc):
    assert "model" in dccc.run_expecting_error("lineage", "nonsense")
    assert "no run 9" in dccc.run_expecting_error("lineage", "--run", 9)
