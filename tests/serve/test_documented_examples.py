"""Runs the Python examples of the docs, and a load as a flow run, against the shared server."""

import re
import subprocess
import sys

import pytest

from flows.destinations.records import LoadError
from tests.conftest import ROOT
from tests.serve.conftest import TIMEOUT_SECONDS, backdate_file, build_environment
from tests.synthetic_documents import TOPIC_WORDS, make_documents, write_jsonl


def list_examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_python_page_examples_run(active_serve, tmp_path):
    documents = make_documents(tuple(TOPIC_WORDS))
    for document in documents[:30]:
        document["text"] += " lowpass filter"
    documents[0]["id"] = "stats.norm"
    write_jsonl(tmp_path / "dccc-demo.jsonl", documents)
    variables = {}
    for example in list_examples("python.md"):
        exec(example, variables)
    assert variables["frame"]["topic_name"].nunique() == len(variables["topics"]) > 1
    assert variables["result"]["documents"]["new"] == len(documents)
    assert variables["prediction"].topic_name and variables["words"]


def test_repository_with_its_own_flows_package_starts_a_deployment(serve, tmp_path):
    serve.add_corpus("repository")
    deployment = serve.wait_for_deployment("update", "repository")
    source = write_jsonl(tmp_path / "extract.jsonl", make_documents(each=1, prefix="new"))
    [example] = [code for code in list_examples("deployments.md") if "run_deployment" in code]
    (tmp_path / "flows").mkdir()
    (tmp_path / "flows" / "__init__.py").touch()
    (tmp_path / "flows" / "etl.py").write_text(example)
    program = (
        "import sys; from flows.etl import nightly; nightly(*sys.argv[1:])\n"
        "assert 'dccc_core' not in sys.modules"
    )
    arguments = f"cluster-documents/{deployment['name']}", backdate_file(source)
    environment = build_environment(
        serve.home, PREFECT_API_URL=serve.api_url, PREFECT_API_AUTH_STRING=serve.secret
    )

    process = subprocess.run(
        [sys.executable, "-c", program, *arguments],
        env=environment | {"DO_NOT_TRACK": "1"},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )

    assert process.returncode == 0, process.stderr
    assert len(serve.dccc.get_topic_by_id("--corpus", "repository")) == 93
    assert any(run["parent_task_run_id"] for run in serve.list_flow_runs(deployment))


def test_failed_load_fails_the_flow_run_without_its_password(active_serve, dccc, tmp_path):
    from flows.pipeline import cluster_documents

    source = write_jsonl(tmp_path / "tickets.jsonl", make_documents())
    password = "zorblax-password"
    # The socket directory is empty, so the server is unreachable.
    url = f"postgresql://loader:{password}@/analytics?host={tmp_path}"
    with pytest.raises(LoadError, match="Cannot connect") as caught:
        cluster_documents(source, dccc.store, k=3, destination=url, destination_table="topics")

    assert caught.value.result["size"] == len(dccc.get_topic_by_id()) == 90
    [(flow_run_id,)] = dccc.execute_sql("SELECT prefect_run_id FROM runs")
    assert active_serve.wait_for_final_state(flow_run_id)["type"] == "FAILED"
    tasks = {run["name"]: run for run in active_serve.wait_for_task_runs(flow_run_id, "load")}
    assert (tasks["publish"]["state_type"], tasks["load"]["state_type"]) == ("COMPLETED", "FAILED")
    active_serve.flush_events()
    assert password not in active_serve.dump_database() + str(caught.value)

    result = cluster_documents(store=dccc.store, destination=tmp_path / "warehouse.db")
    assert (result["mode"], result["load"]["inserted"]) == ("none", 90)
