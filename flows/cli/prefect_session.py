"""Preparing a command to call a flow: the Prefect server, the environment and logging."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from flows.engine import progress
from flows.orchestration.server.launcher import get_served_api_url, start_temporary_server
from storage.location import STORE_VARIABLE, get_public_name, get_store_file, resolve_store_url


@contextmanager
def open_prefect_session(store: str | None) -> Iterator[str | None]:
    """Yield the value of the flow's `store` parameter."""
    store_parameter = prepare_environment(store)
    if not (os.environ.get("PREFECT_API_URL") or get_served_api_url()):
        start_temporary_server()  # It starts while Prefect is imported.
    from flows.orchestration import connection

    if not connection.find_served_api_url():
        if connection.get_configured_api_url():
            connection.check_reachable()
        else:
            progress.report_wait(
                "Waiting for a temporary Prefect server. `dccc serve` or --direct saves this wait."
            )
            import_module("flows.runs.fit")  # Load SciPy and numba during the wait.
    yield store_parameter


def prepare_environment(store: str | None) -> str | None:
    """Set environment variables before Prefect is imported, and return the `store` parameter.

    A store URL may contain a password, so it is passed in DCCC_STORE and the parameter is None.
    """
    if not os.environ.get("DCCC_DEBUG"):
        # A flow run's log still reaches the Prefect UI.
        os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    if home := os.environ.get("PREFECT_HOME"):
        # Served runs start in another directory.
        os.environ["PREFECT_HOME"] = str(Path(home).expanduser().absolute())
    url = resolve_store_url(store)
    if get_store_file(url):
        return get_public_name(url)
    os.environ[STORE_VARIABLE] = store or os.environ[STORE_VARIABLE]
    return None
