"""Selecting the Prefect server that a flow reports to, and authenticating with dccc's own."""

import atexit
import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import httpx

from flows.orchestration.server.home import HOST, get_log_file, get_secret
from flows.orchestration.server.launcher import get_served_api_url, start_temporary_server
from flows.prefect_defaults import prefect


def get_configured_api_url() -> str | None:
    return prefect.settings.get_current_settings().api.url


def find_served_api_url() -> str | None:
    """Return the API URL of a running `dccc serve`, unless Prefect's settings name another."""
    if not (configured_url := get_configured_api_url()):
        return get_served_api_url()
    address = urlsplit(configured_url)
    if address.hostname not in (HOST, "localhost"):
        return None
    served_url = get_served_api_url()
    return served_url if served_url and urlsplit(served_url).port == address.port else None


@contextmanager
def connect_to_server(api_url: str) -> Iterator[None]:
    """Use dccc's own server at `api_url`, with its secret."""
    _exempt_loopback_from_proxy()
    settings: dict[Any, Any] = {
        prefect.settings.PREFECT_API_URL: api_url,
        prefect.settings.PREFECT_API_AUTH_STRING: get_secret(),
        # The server runs from this installation.
        prefect.settings.PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED: False,
    }
    with prefect.settings.temporary_settings(settings):
        check_reachable(f"See {get_log_file()}.")
        yield


@contextmanager
def ensure_server() -> Iterator[None]:
    """Use the configured server, else that of `dccc serve`, else a temporary one."""
    # A subflow must use its parent's server, even if that is Prefect's own temporary one.
    if prefect.context.FlowRunContext.get():
        yield
        return
    api_url = find_served_api_url()
    if not api_url and get_configured_api_url():
        yield
        return
    if not api_url:
        server = start_temporary_server()
        server.wait_until_ready()
        api_url = server.api_url
    with connect_to_server(api_url):
        _register_queue_drain()
        yield


def check_reachable(hint: str = "Start it, or unset PREFECT_API_URL.") -> None:
    """Raise ConnectionError if the current server is down or rejects the credentials."""
    client = prefect.get_client(sync_client=True)
    public_url = client.api_url.copy_with(userinfo=b"")
    if client.api_healthcheck():
        raise ConnectionError(f"The Prefect server at {public_url} does not answer. {hint}")
    try:
        client.api_version()  # unlike the health check, this needs credentials
    except httpx.HTTPStatusError as error:
        if error.response.status_code == HTTPStatus.UNAUTHORIZED:
            raise ConnectionError(
                f"The Prefect server at {public_url} rejected the credentials (401). Set "
                "PREFECT_API_AUTH_STRING or PREFECT_API_KEY. For `dccc serve`, use its "
                "PREFECT_HOME, and its PREFECT_SERVER_API_AUTH_STRING if it has one."
            ) from None


def _exempt_loopback_from_proxy() -> None:
    """With HTTP_PROXY set, Prefect's client would send loopback requests to the proxy."""
    exempt_hosts = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    if exempt_hosts != "*" and HOST not in exempt_hosts.split(","):
        os.environ["no_proxy"] = f"{exempt_hosts},{HOST}".lstrip(",")


def _drain_queues() -> None:
    """Send the queued events and log records before a temporary server stops."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all()
    EventsWorker.drain_all()


@functools.cache
def _register_queue_drain() -> None:
    atexit.register(_drain_queues)
