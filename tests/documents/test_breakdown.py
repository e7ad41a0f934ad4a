"""Topics by metadata column, `open_store`, and the report without excerpts."""

from collections import Counter
from dataclasses import asdict
from datetime import date
from pathlib import Path

import pytest

from flows.api import open_store
from tests.synthetic_documents import make_documents, write_jsonl


@pytest.mark.both_stores
def test_store_lists_and_counts_the_values_of_each_run(dccc, store, tickets):
    write_jsonl(Path("inbox/a.jsonl"), [row | {"plan": "free"} for row in tickets])
    dccc.run()

    with open_store(store) as opened:
        documents = opened.documents(run=1)
        breakdown = opened.breakdown("plan", run=1)
        assert opened.breakdown("plan").values == ["free"]
        assert opened.documents(where={"plan": ["pro", None]}) == []
        page = opened.documents(search="parcels", since=date(2025, 3, 5), limit=3, offset=1)

    assert {d.id: d.metadata["plan"] or "" for d in documents} == {
        r["id"]: r["plan"] for r in tickets
    }
    counts = Counter((document.topic_id, document.metadata["plan"]) for document in documents)
    for row in breakdown.topics:
        expected = [counts[row.topic.id, value] for value in (*breakdown.values, None)]
        assert [*row.counts, row.blank] == expected
    arguments = "--search", "parcels", "--since", "2025-03-05", "--limit", 3, "--offset", 1
    assert len(page) == 3 and list(map(asdict, page)) == dccc.run_json("documents", *arguments)


def test_open_store_does_not_serve_a_forgotten_document_from_its_cache(dccc, store, tickets):
    with open_store(store) as opened:
        assert len(opened.documents(run=1)) == 95 and opened.documents(search="4821")

        dccc("forget", "code", "--yes")

        assert len(opened.documents(run=1)) == 94 and not opened.documents(search="4821")


def test_report_without_excerpts_has_a_breakdown_but_no_document(dccc):
    footer = "This message is confidential and intended solely for the named addressee only."
    rows = [
        row | {"id": f"secret-{n}", "plan": "<b>pro</b>" if n else "rare-plan", "user": f"user-{n}"}
        for n, row in enumerate(make_documents())
    ]
    source = write_jsonl(Path("a.jsonl"), [r | {"text": f"{r['text']}\n{footer}"} for r in rows])
    dccc.run(source, "--k", 3, "--metadata", "plan,user")
    quotations = "secret-", "named addressee", *(row["text"][:50] for row in rows)

    full, redacted = (dccc("report", "-o", "-", *flag).stdout for flag in ([], ["--no-excerpts"]))

    assert all(text in full for text in quotations)
    assert not any(text in redacted for text in (*quotations, "rare-plan", "user-1", "<b>pro"))
    assert "&lt;b&gt;pro" in redacted and redacted.count("<circle") == 3
