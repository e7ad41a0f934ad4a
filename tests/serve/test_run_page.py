"""What a flow run's page in the Prefect UI shows, in a real browser."""

import pytest

from dccc_core.errors import InputError
from tests.synthetic_documents import make_documents, write_jsonl


def test_page_shows_warnings_skips_and_failure(active_serve, dccc, tmp_path, request):
    from flows.pipeline import cluster_documents

    serve = active_serve
    source = write_jsonl(tmp_path / "in" / "tickets.jsonl", make_documents()).parent
    dccc.run(source, "--k", 3)
    (source / "dropped.pdf").write_bytes(b"%PDF-broken")
    empty_rows = [{"id": f"empty-{index}", "text": ""} for index in range(10)]
    write_jsonl(source / "empty.jsonl", [make_documents()[0], *empty_rows])

    state = cluster_documents(store=dccc.store, return_state=True)
    failed_state = cluster_documents(store=dccc.store, corpus="absent", return_state=True)

    result, flow_run_id = state.result(), str(state.state_details.flow_run_id)
    with pytest.raises(InputError, match="no corpus 'absent'"):
        failed_state.result()
    assert result["mode"] == "none"
    [reason] = [skip["reason"] for skip in result["skips"] if skip["file"].endswith(".pdf")]
    body = {"logs": {"flow_run_id": {"any_": [flow_run_id]}}, "sort": "TIMESTAMP_ASC"}
    serve.wait_until(lambda: "Finished in state" in str(serve.post("/logs/filter", body)))
    assert serve.post("/logs/filter", body)[0]["message"] == result["warnings"][0]
    assert serve.get_flow_run(flow_run_id)["state"]["message"].startswith(result["warnings"][0])
    [artifact] = serve.list_run_records("artifacts", flow_run_id)
    assert artifact["key"] == "dccc-skipped" and "dropped" in artifact["data"]

    # Playwright runs an event loop in this thread, so it starts after the flows.
    page = request.getfixturevalue("browser_page")
    page.goto(serve.addresses["login"])
    page.get_by_role("link", name="Deployments").first.wait_for()
    page.goto(f"{serve.addresses['ui']}/runs/flow-run/{flow_run_id}")
    for text in result["warnings"][0], f"dropped.pdf: {reason}":
        page.get_by_text(text).first.wait_for()
    page.goto(f"{serve.addresses['ui']}/runs/flow-run/{failed_state.state_details.flow_run_id}")
    for text in "absent, cluster-documents: failed", "has no corpus 'absent'":
        page.get_by_text(text).first.wait_for()
