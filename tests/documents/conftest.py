from pathlib import Path

import pytest

from tests.synthetic_documents import make_documents, write_jsonl

SPECIAL_TEXTS = {
    "inflected": "The couriers were delaying my parcels",
    "code": "Error 4821 at login: password reset failed in PayPal getUserName",
    "chinese": "我的信用卡被重复扣款，请尽快退款 invoice payment",
    "formula": '=HYPERLINK("http://example.org") refund invoice \x07',
    "empty": "of the and",
}


@pytest.fixture
def tickets(dccc):
    """Run 1 has fitted three topics to these rows. Row i is from day i % 28 + 1 of March 2025."""
    rows = make_documents() + [{"id": key, "text": text} for key, text in SPECIAL_TEXTS.items()]
    for index, row in enumerate(rows):
        row["created"] = f"2025-03-{index % 28 + 1:02}T12:00:00"
        row["plan"] = ["pro", "pro plus", 'a "b" 100%', ""][index % 4]
        row["channel"] = "chat" if row.get("label") == "battery" else "email"
    write_jsonl(Path("inbox/a.jsonl"), rows)
    dccc.run("inbox", "--k", 3, "--time", "created", "--metadata", "plan,channel")
    return rows


@pytest.fixture
def list_ids(dccc):
    def run_documents_command(*arguments):
        return [row["id"] for row in dccc.run_json("documents", "--limit", 1000, *arguments)]

    return run_documents_command
