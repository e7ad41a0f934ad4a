"""Delivers pending alerts through Apprise. The URLs hold secrets, and are never shown or stored."""

import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from flows.alerts.messages import Message, build_message
from storage import alerts
from storage.corpus import Corpus

NOTIFY_VARIABLE = "DCCC_NOTIFY_URL"
TIMEOUT_SECONDS = 15
# Their records quote URLs, whose paths can be tokens.
_SILENCED_LOGGERS = "apprise", "urllib3", "requests_oauthlib", "oauthlib"


@dataclass(frozen=True)
class Target:
    number: int  # its position in NOTIFY_VARIABLE, from 1
    digest: str
    notifier: Any  # an `apprise.Apprise` with one service; None if the URL is invalid

    def send_message(self, message: Message) -> bool:
        if self.notifier is None:
            return False
        with _silence_loggers():
            result = self.notifier.notify(
                message.body,
                message.title,
                message.severity,
                body_format="text",
                timeout=TIMEOUT_SECONDS,
            )
        return bool(result)


def has_targets() -> bool:
    return bool(os.environ.get(NOTIFY_VARIABLE, "").strip())


def load_targets() -> list[Target]:
    import apprise
    from apprise.utils.parse import parse_urls

    targets = []
    setting = os.environ[NOTIFY_VARIABLE]
    with _silence_loggers():
        urls = parse_urls(setting) or [setting]  # type: ignore[no-untyped-call]
        for number, url in enumerate(dict.fromkeys(urls), 1):
            notifier = apprise.Apprise()
            # Too short to confirm a guessed password.
            digest = hashlib.sha256(os.fsencode(url)).hexdigest()[:6]
            targets.append(Target(number, digest, notifier if notifier.add(url) else None))
    return targets


def deliver_alerts(corpus: Corpus, *, check_targets: bool = False) -> list[str]:
    """Send each pending alert to the targets that lack it, and return a warning per failed target.

    The caller holds the corpus lock. With `check_targets`, an invalid URL is reported even if
    nothing is pending.
    """
    if not has_targets():
        return []
    with corpus.database.read() as connection:
        pending = alerts.list_pending_alerts(connection, corpus)
    if not (pending or check_targets):
        return []
    targets = load_targets()
    failed = [target for target in targets if target.notifier is None]
    for alert in pending:
        message = build_message(corpus.name, alert.event, alert.data, alert.content)
        delivered_to = list(alert.delivered_to)
        for target in targets:
            # A failed target is skipped, so that an outage costs one timeout per run.
            if target.digest in delivered_to or target in failed:
                continue
            if not target.send_message(message):
                failed.append(target)
                continue
            delivered_to.append(target.digest)
            with corpus.database.write() as connection:
                alerts.update_alert(connection, alert, delivered_to=delivered_to)
        if all(target.digest in delivered_to for target in targets):
            with corpus.database.write() as connection:
                alerts.update_alert(connection, alert, state="closed", content=None)
    return [_describe_failure(target) for target in failed]


def _describe_failure(target: Target) -> str:
    subject = f"URL {target.number} of {NOTIFY_VARIABLE}"
    if target.notifier is None:
        return f"{subject} is not a valid Apprise URL, such as slack://... or jsons://HOST/PATH."
    return f"A notification was not delivered to {subject}. The next run tries again."


@contextmanager
def _silence_loggers() -> Iterator[None]:
    loggers = [logging.getLogger(name) for name in _SILENCED_LOGGERS]
    states = [(logger.propagate, logger.handlers) for logger in loggers]
    for logger in loggers:
        logger.propagate, logger.handlers = False, [logging.NullHandler()]
    try:
        yield
    finally:
        for logger, state in zip(loggers, states, strict=True):
            logger.propagate, logger.handlers = state
