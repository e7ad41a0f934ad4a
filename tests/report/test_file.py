"""The file itself, without a browser."""

import re

import pytest

from flows.report import page
from tests.synthetic_documents import make_documents, write_jsonl


def write_report(dccc, tmp_path):
    dccc("report", "-o", "report.html")
    return (tmp_path / "report.html").read_text("utf-8")


def test_report_in_source_directory_is_not_ingested(dccc, tmp_path):
    write_jsonl(tmp_path / "in" / "a.jsonl", make_documents())
    dccc.run("in", "--k", 3)
    dccc("report", "-o", "in/report.html")
    assert dccc.run()["documents"]["new"] == 0
    html = (tmp_path / "in" / "report.html").read_text("utf-8")
    assert "default-src 'none'" in html[:600]
    assert str(tmp_path) not in html
    assert "sources of corpus 'default'" in dccc.run_expecting_error("report", "-o", "in/a.jsonl")


def test_texts_are_truncated_to_fit_size_limit(dccc, tmp_path, monkeypatch):
    documents = [d | {"text": d["text"] + " <'&🙂" * 100} for d in make_documents(each=60)]
    dccc.run(write_jsonl(tmp_path / "a.jsonl", documents), "--k", 3)
    limit = len(write_report(dccc, tmp_path).encode()) * 2 // 3
    monkeypatch.setattr(page, "MAX_BYTES", limit)
    shorter = write_report(dccc, tmp_path)
    assert len(shorter.encode()) < limit
    assert all(topic["name"] in shorter for topic in dccc.run_json("topics"))


@pytest.mark.parametrize("k", [1, 2])
def test_report_renders_two_documents(dccc, tmp_path, k):
    texts = [{"text": "parcel parcel battery"}, {"text": "parcel battery battery"}]
    result = dccc.run(write_jsonl(tmp_path / "a.jsonl", texts), "--k", k)
    html = write_report(dccc, tmp_path)
    assert html.count("<circle") == result["k"]
    assert len(re.findall(r"M\d+ \d+h0", html)) == 2


def test_count_matrix_supports_report_explain_and_predict(dccc, tmp_path):
    rows = [f"{first} {n} {first + 1} 2" for first in (1, 3) for n in range(1, 6)]
    (tmp_path / "a.mat").write_text("\n".join(["10 4 20", *rows, ""]))
    dccc.run("a.mat", "--k", 2)
    assert write_report(dccc, tmp_path).count("<circle") == 2
    topic_by_id = dccc.get_topic_by_id()
    assert {row["id"]: row["topic_id"] for row in dccc.run_json("predict", "a.mat")} == topic_by_id
    words = dccc.run_json("explain", next(iter(topic_by_id)))["score"]["words"]
    assert sorted(word["count"] for word in words) == [1, 2]


def test_weeks_start_on_monday_and_outlier_dates_are_omitted(dccc, tmp_path):
    documents = make_documents(each=40)
    for index, document in enumerate(documents):
        document["at"] = f"2024-0{1 + index % 4}-10"
    documents[0]["at"], documents[1]["at"] = "1900-01-01", None
    dccc.run(write_jsonl(tmp_path / "a.jsonl", documents), "--k", 3, "--time", "at")
    html = write_report(dccc, tmp_path)
    assert re.findall(r'scope="row">(\d{4}-\d\d-\d\d)', html)[:2] == ["2024-01-08", "2024-01-15"]
    assert "Without a date, and not shown: 1." in html
    assert "far from all others, and not shown: 1." in html


def test_report_reflects_removal_forget_and_gc(dccc, tmp_path):
    documents = make_documents()
    dccc.run(write_jsonl(tmp_path / "a.jsonl", documents), "--k", 3)
    example, other = re.findall(r"</p><code>(.*?)</code></li>", write_report(dccc, tmp_path))[:2]
    write_jsonl(tmp_path / "a.jsonl", [d for d in documents if d["id"] != example])
    assert dccc.run("--mirror")["mode"] == "assign"
    assert not re.search(rf"{example}\b", write_report(dccc, tmp_path))
    dccc("forget", other, "--yes")
    assert not re.search(rf"{other}\b", write_report(dccc, tmp_path))
    assert "no longer in the store" in dccc.run_expecting_error("report", "--run", 1)
    dccc("gc", "--keep", 1, "--yes")
    assert "no earlier fit" in write_report(dccc, tmp_path)
