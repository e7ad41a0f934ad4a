"""The JSON API, and the checks that precede every request."""

import csv
import io
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flows.runs.lifecycle import lock_corpus
from flows.web.marking import split_segments
from flows.web.security import MAX_BODY_BYTES
from tests.web.conftest import UNUSUAL_ID

TEXTS = ["my parcel is with the courier", "refund the invoice", "zzzz"]


def test_responses_equal_the_commands_json(reader):
    run_json = reader.dccc.run_json
    assert reader.post("/predict", json={"texts": TEXTS}).json() == run_json("predict", *TEXTS)
    assert reader.get_json("/topics") == run_json("topics")
    assert reader.get_json("/trends") == run_json("trends")
    assert reader.get_json("/documents/login-1/explanation") == run_json("explain", "login-1")
    assert reader.get_json("/documents", search="parcel", limit=5)["documents"] == run_json(
        "documents", "--search", "parcel", "--limit", 5
    )


def test_concurrent_predictions_get_their_own_results(reader):
    def predict_topic(text):
        return reader.post("/predict", json={"texts": [text]}).json()[0]["topic_id"]

    expected = [reader.get_topic_id("delivery"), reader.get_topic_id("billing"), None]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(predict_topic, TEXTS * 10)) == expected * 10


def test_pages_cover_the_export(reader):
    ids, offset = [], 0
    while offset is not None:
        page = reader.get_json("/documents", where="channel=chat", limit=25, offset=offset)
        ids += [document["id"] for document in page["documents"]]
        offset = page["next_offset"]
    export = reader.get("/export", params={"where": "channel=chat"}).content.decode("utf-8-sig")
    assert len(ids) == 60
    assert sorted(ids) == sorted(row["id"] for row in csv.DictReader(io.StringIO(export)))


def test_path_parameters_may_contain_slashes(reader):
    assert reader.get_json(f"/documents/{quote(UNUSUAL_ID, safe='')}")["id"] == UNUSUAL_ID
    url = f"{reader.server.api_url}/corpora/{quote('team/北京', safe='')}/topics"
    assert len(reader.get_json(url)) == 2


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/topics/999", 404),
        ("/documents/missing", 404),
        ("/documents/missing/explanation", 404),
        ("/documents?similar_to=missing", 404),
        ("/../missing/topics", 404),
        ("/documents?limit=-1", 400),
        ("/documents?where=channel", 400),
        ("/documents?since=yesterday", 400),
        ("/trends?period=x", 400),
    ],
)
def test_error_status(reader, path, status):
    response = reader.get(path)
    assert response.status_code == status
    assert response.json()["detail"]


def test_schema_declares_the_statuses(reader):
    schema = reader.get_json(f"{reader.server.api_url}/openapi.json")
    responses = schema["paths"]["/corpora/{corpus}/predict"]["post"]["responses"]
    assert {"400", "404", "409"} <= set(responses)
    assert "422" not in responses
    assert reader.post("/predict", json={"texts": "one"}).status_code == 400


def test_token_origin_and_host_are_checked(reader):
    for path in "/", "/corpora/default", "/?token=wrong", "/api/openapi.json", "/api/corpora":
        assert httpx.get(reader.server.url + path, trust_env=False).status_code == 401
    assert reader.get("/topics", headers={"Authorization": "Bearer x"}).status_code == 401
    assert reader.get("/topics", headers={"Origin": "http://127.0.0.1:1"}).status_code == 403
    assert reader.get("/topics", headers={"Host": "example.com"}).status_code == 403
    assert "unsafe" not in reader.get("/topics").headers["content-security-policy"]


def test_login_exchanges_the_token_for_a_cookie(reader):
    server = reader.server
    with httpx.Client(trust_env=False, follow_redirects=True, timeout=120) as client:
        response = client.get(server.login_url)
        assert response.status_code == 200
        assert server.token not in f"{response.url}{client.cookies}"
        url, body = f"{server.api_url}/corpora/default/predict", {"texts": TEXTS}
        assert client.post(url, json=body).status_code == 403
        assert client.post(url, json=body, headers={"Origin": server.url}).status_code == 200


def test_oversized_body_is_refused(reader):
    body = b" " * (MAX_BODY_BYTES + 1)
    assert reader.post("/predict", content=body).status_code == 413
    assert reader.post("/predict", content=iter([body])).status_code == 413


def test_read_only_server_refuses_writes(reader):
    assert reader.patch("/topics/1", json={"name": "Name"}).status_code == 403
    assert reader.post("/edits", json={"kind": "split", "topic": 1}).status_code == 403
    assert reader.post("/update", json={}).status_code == 403


def test_stale_or_blocked_edit_is_refused(editor):
    ids = [editor.get_topic_id("delivery"), editor.get_topic_id("billing")]
    merge = {"kind": "merge", "topics": ids, "expected_run": 1}
    with lock_corpus(editor.dccc.store, "default"):
        response = editor.post("/edits", json=merge)
    assert (response.status_code, response.json()["retry"]) == (409, True)

    ids.remove(editor.post("/edits", json=merge).json()["topics"][0]["id"])
    move = {"kind": "move", "targets": {"login-1": ids[0]}, "expected_run": 1}
    response = editor.post("/edits", json=move)
    assert (response.status_code, response.json()["retry"]) == (409, False)
    assert editor.patch(f"/topics/{ids[0]}", json={"name": "Name"}).status_code == 409
    assert editor.post("/edits", json={"kind": "undo", "edit": 9}).status_code == 404
    assert [edit["kind"] for edit in editor.get_json("/edits")] == ["merge"]


def test_prediction_switches_runs_without_a_failure(editor):
    def predict_text():
        return editor.post("/predict", json={"texts": TEXTS[:1]}).raise_for_status().json()[0]

    editor.patch(f"/topics/{predict_text()['topic_id']}", json={"name": "Parcels"})
    assert predict_text()["topic_name"] == "Parcels"
    refit = threading.Thread(target=editor.dccc.run, args=["--refit"])
    refit.start()
    while predict_text()["run_id"] == 1:
        threading.Event().wait(0.02)
    refit.join()
    assert predict_text()["run_id"] == editor.get_json("/runs")[0]["run"]


def test_forgotten_document_leaves_the_cached_pages(editor):
    def get_pages():
        paths = "", "/documents", "/review", "/runs/1", "/documents?search=parcel"
        url = f"{editor.server.url}/corpora/default"
        return "".join(editor.get(url + path).raise_for_status().text for path in paths)

    assert "onerror" in get_pages()
    editor.dccc("forget", UNUSUAL_ID, "--yes")
    assert "onerror" not in get_pages()


def test_failed_load_keeps_the_edit(editor, tmp_path):
    editor.dccc("export", "--destination", "out.db", "--destination-table", "topics")
    editor.dccc.run("--destination", "out.db", "--destination-table", "topics")
    (tmp_path / "out.db").write_text("not a database")
    response = editor.patch("/topics/1", json={"name": "Parcels"})
    assert response.status_code == 502
    assert "The topics are published" in response.json()["detail"]
    assert "Parcels" in str(editor.get_json("/topics"))


def test_command_prints_its_addresses_and_stops(reader, monkeypatch):
    monkeypatch.setenv("DCCC_API_TOKEN", "fixed-token")
    with reader.dccc.spawn("ui", "--port", 0, "--json") as process:
        try:
            addresses = json.loads(process.stdout.readline())
            headers = {"Authorization": "Bearer fixed-token"}
            assert reader.get(f"{addresses['api']}/corpora", headers=headers).status_code == 200
        finally:
            process.terminate()
        assert "fixed-token" not in process.stderr.read()
    assert (process.returncode, list(addresses)) == (0, ["ui", "api", "token"])


def test_busy_port_is_reported(reader):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert f"port {port}" in reader.dccc.run_expecting_error("ui", "--port", port)


def test_words_are_marked_whole_except_in_chinese():
    segments = split_segments("Card, cards. 信用卡丢了 card", ["card", "信用卡"], [(19, 23)])
    assert [text for kind, text in segments if kind == "word"] == ["Card", "信用卡"]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.text(), st.lists(st.text(max_size=3), max_size=3))
def test_segments_add_up_to_the_text(text, words):
    assert "".join(part for _, part in split_segments(text, words, [])) == text
