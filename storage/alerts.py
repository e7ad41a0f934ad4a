"""A corpus's alerts: the outbox of notifications, and the history that prevents repeats."""

import time
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from storage.corpus import Corpus
from storage.schema import alerts

# "unchecked": a publishing run whose events are not determined yet. "pending": not delivered yet.
AlertState = Literal["unchecked", "pending", "closed"]

DELIVERY_SECONDS = 7 * 86_400
HISTORY_SECONDS = 366 * 86_400


@dataclass(frozen=True)
class Alert:
    """A row of the `alerts` table."""

    id: int
    corpus_id: int
    event: str
    state: AlertState
    created_at: float
    data: dict[str, Any]  # numbers, times and type names; never users' text
    content: str | None  # users' text; only a pending alert has any
    delivered_to: list[str]  # target digests


def add_alert(
    connection: Connection,
    corpus: Corpus,
    event: str,
    state: AlertState,
    data: dict[str, Any],
    content: str | None = None,
) -> None:
    values = {"event": event, "state": state, "data": data, "delivered_to": []}
    statement = insert(alerts).values(corpus_id=corpus.id, created_at=time.time(), **values)
    connection.execute(statement.values(content=content if state == "pending" else None))


def list_alerts(connection: Connection, corpus: Corpus, *events: str) -> list[Alert]:
    """Return the alerts of `events`, oldest first."""
    return _query_alerts(connection, corpus, alerts.c.event.in_(events))


def list_pending_alerts(connection: Connection, corpus: Corpus) -> list[Alert]:
    """Return the undelivered alerts that have not expired, oldest first."""
    is_current = alerts.c.created_at > time.time() - DELIVERY_SECONDS
    return _query_alerts(connection, corpus, (alerts.c.state == "pending") & is_current)


def update_alert(connection: Connection, alert: Alert, **values: Any) -> None:
    connection.execute(update(alerts).where(alerts.c.id == alert.id).values(values))


def delete_alert(connection: Connection, alert: Alert) -> None:
    connection.execute(delete(alerts).where(alerts.c.id == alert.id))


def erase_alert_content(connection: Connection, corpus: Corpus) -> None:
    """Erase users' text. Pending alerts are still delivered, without it."""
    connection.execute(update(alerts).where(alerts.c.corpus_id == corpus.id).values(content=None))


def remove_expired_alerts(connection: Connection, corpus: Corpus) -> None:
    """Close the alerts that can no longer be delivered, and delete the oldest history."""
    now, in_corpus = time.time(), alerts.c.corpus_id == corpus.id
    expired = update(alerts).where(in_corpus, alerts.c.created_at <= now - DELIVERY_SECONDS)
    connection.execute(expired.values(state="closed", content=None))
    connection.execute(delete(alerts).where(in_corpus, alerts.c.created_at < now - HISTORY_SECONDS))


def _query_alerts(
    connection: Connection, corpus: Corpus, condition: ColumnElement[bool]
) -> list[Alert]:
    query = select(alerts).where(alerts.c.corpus_id == corpus.id, condition).order_by(alerts.c.id)
    return [Alert(**row) for row in connection.execute(query).mappings()]
