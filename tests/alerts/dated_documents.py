"""Synthetic documents in consecutive weeks."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.synthetic_documents import make_documents, write_jsonl

FIRST_DAY = datetime(2025, 3, 3, 9, tzinfo=UTC)
USUAL_COUNTS = {"delivery": 21, "battery": 21, "billing": 21}
OPTIONS = "--k", 3, "--time", "time", "--metadata", "channel"


def make_week(week, prefix="", **counts):
    """Return one week of documents. Those beyond the usual count are on the channel "chat"."""
    return [
        document
        | {
            "time": (FIRST_DAY + timedelta(weeks=week, days=index % 7)).isoformat(),
            "channel": "chat" if index % 2 or index >= USUAL_COUNTS.get(topic, 0) else "mail",
        }
        for topic, count in (USUAL_COUNTS | counts).items()
        for index, document in enumerate(make_documents([topic], count, prefix=f"w{week}{prefix}-"))
    ]


def write_week(week, prefix="", **counts):
    write_jsonl(Path("inbox", f"{week}{prefix}.jsonl"), make_week(week, prefix, **counts))


def write_history(n_weeks=12):
    for week in range(n_weeks):
        write_week(week)
