"""Keeping passwords from every Prefect server, and content from a remote one.

Content is any text that may come from documents or paths: topic terms and names, parameter
strings, skip reasons, log records and error messages.
"""

import logging
import os
import re
from typing import Any
from urllib.parse import urlsplit

from dccc_core.errors import InputError
from flows.database_urls import register_credentials
from flows.destinations.records import LoadError
from flows.prefect_defaults import prefect
from flows.sources.objects import is_object_url, normalize_object_url

CONTENT_VARIABLE = "DCCC_PREFECT_SEND_CONTENT"
LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
WITHHELD = "(withheld)"
WITHHELD_HINT = f"Set {CONTENT_VARIABLE}=1 to send details to this Prefect server."
PUBLIC_PARAMETERS = ("corpus", "k", "method", "language")
URL_PATTERN = re.compile(r"[\w+:]+://")


def should_send_content() -> bool:
    """Return CONTENT_VARIABLE if it is set, else whether the current server is on loopback."""
    if value := os.environ.get(CONTENT_VARIABLE):
        return value == "1"
    api_url = prefect.settings.get_current_settings().api.url
    return not api_url or urlsplit(api_url).hostname in LOOPBACK_HOSTS


def check_content_setting() -> None:
    if (value := os.environ.get(CONTENT_VARIABLE, "")) not in ("", "0", "1"):
        raise InputError(f"{CONTENT_VARIABLE} must be 0 or 1; got {value!r}.")


def redact_parameters(parameters: dict[str, Any]) -> dict[str, Any]:
    """Return serialized flow `parameters` as the current server may store them."""
    if should_send_content():
        return {name: remove_passwords(value) for name, value in parameters.items()}
    return {
        name: value
        if name in PUBLIC_PARAMETERS or isinstance(value, int | float | None)
        else WITHHELD
        for name, value in parameters.items()
    }


def remove_passwords(value: Any) -> Any:
    """Return the JSON `value` without the credentials of any URL in it."""
    if isinstance(value, dict):
        return {name: remove_passwords(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(remove_passwords, value))
    if not (isinstance(value, str) and URL_PATTERN.match(value)):
        return value
    try:
        return normalize_object_url(value) if is_object_url(value) else register_credentials(value)
    except InputError:  # any part of a malformed URL may be its password
        return "(a malformed URL)"


def format_error(error: BaseException) -> str:
    return (
        str(error)
        if isinstance(error, InputError | LoadError)
        else f"{type(error).__name__}: {error}"
    )


def build_failed_state(error: Exception) -> Any:
    """Return a Failed state whose result raises `error`, and whose message may be sent."""
    redacted = f"{type(error).__name__} {WITHHELD}. {WITHHELD_HINT}"
    message = format_error(error) if should_send_content() else redacted
    return prefect.states.Failed(message=message, data=error)


def _mark_log_record(record: logging.LogRecord) -> bool:
    """Keep `record` from a remote server. Prefect's own records quote exceptions too."""
    if not should_send_content():
        record.send_to_api = False
    return True


for _logger_name in "prefect.flow_runs", "prefect.task_runs":
    logging.getLogger(_logger_name).addFilter(_mark_log_record)
