"""Adds events to a run's result and sends notifications. Neither can fail the run."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from dccc_core.errors import InputError
from flows.alerts.delivery import deliver_alerts, has_targets
from flows.alerts.events import collect_events
from flows.alerts.failures import notify_failure, notify_without_store, resolve_failures
from flows.runs.lifecycle import lock_corpus
from storage.corpus import Corpus
from storage.database import DatabaseError


def add_alerts(corpus: Corpus, store: str | None, result: dict[str, Any]) -> dict[str, Any]:
    """Return the `result` of a successful run with its events. The caller holds the lock."""
    additions: dict[str, Any] = {"events": [], "trends": [], "candidates": []}
    try:
        additions = collect_events(corpus)
        warnings = deliver_alerts(corpus, check_targets=result["mode"] != "none")
        if "error" not in (result.get("load") or ()):
            resolve_failures(corpus, store)
    except Exception as error:
        # Only the type is shown, because the message may quote a URL.
        warnings = [f"Alerts failed with {type(error).__name__}. The next run tries again."]
    return result | additions | {"warnings": [*result.get("warnings", ()), *warnings]}


@contextmanager
def report_failure(store: str | None, corpus_name: str) -> Iterator[None]:
    """Send a notification if the block raises. Enter it before locking the corpus."""
    try:
        yield
    except Exception as error:
        if has_targets():
            with suppress(Exception):  # the run's own error matters more
                _send_failure(store, corpus_name, error)
        raise


def _send_failure(store: str | None, corpus_name: str, error: Exception) -> None:
    try:
        with lock_corpus(store, corpus_name) as corpus:
            notify_failure(corpus, error)
    except InputError, DatabaseError, OSError:  # an unreachable store, or no corpus yet
        notify_without_store(store, corpus_name, error)
