"""Notifies of a failed run once, until a run succeeds or fails with another type of error."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from dccc_core.errors import InputError
from flows.alerts.delivery import deliver_alerts, has_targets, load_targets
from flows.alerts.messages import RUN_FAILED, build_message
from flows.destinations.records import LoadError
from storage import alerts
from storage.corpus import Corpus
from storage.location import get_public_name, resolve_store_url


def notify_failure(corpus: Corpus, error: Exception) -> None:
    """Queue and deliver an alert of `error`. The caller holds the lock."""
    data = {"error_type": type(error).__name__, "resolved": False}
    with corpus.database.write() as connection:
        if all(alert.data != data for alert in alerts.list_alerts(connection, corpus, RUN_FAILED)):
            alerts.add_alert(connection, corpus, RUN_FAILED, "pending", data, _get_content(error))
    deliver_alerts(corpus)


def notify_without_store(store: str | None, corpus_name: str, error: Exception) -> None:
    """Send an alert of `error` without the outbox. An empty local file prevents repeats."""
    marker = _get_marker_path(store, corpus_name)
    data = {"error_type": type(error).__name__}
    message = build_message(corpus_name, RUN_FAILED, data, _get_content(error))
    for target in load_targets():
        path = marker.with_suffix(f".{target.digest}")
        if not path.exists() and target.send_message(message):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()


def resolve_failures(corpus: Corpus, store: str | None) -> None:
    """Record a successful run, after which a failure is reported again."""
    with corpus.database.read() as connection:
        failures = alerts.list_alerts(connection, corpus, RUN_FAILED)
    for alert in failures:
        if not alert.data["resolved"]:
            with corpus.database.write() as connection:
                alerts.update_alert(connection, alert, data=alert.data | {"resolved": True})
    if has_targets():
        marker = _get_marker_path(store, corpus.name)
        for path in marker.parent.glob(f"{marker.name}.*"):
            path.unlink(missing_ok=True)


def _get_content(error: Exception) -> str | None:
    """Return the message of dccc's own errors. Others may quote a document or a password."""
    is_safe = isinstance(error, InputError | LoadError)
    return str(error).encode(errors="replace").decode() if is_safe else None


def _get_marker_path(store: str | None, corpus_name: str) -> Path:
    store_name = ""
    with suppress(InputError):  # a malformed store URL
        store_name = get_public_name(resolve_store_url(store))
    key = hashlib.sha256(ascii((store_name, corpus_name)).encode()).hexdigest()[:16]
    state_directory = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(state_directory, "dccc", f"failed-{key}")
