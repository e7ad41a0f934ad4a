"""Retrying a request that Prefect rejected because its SQLite file was busy.

Prefect responds with 503 when two writes conflict. Its Python client then waits for seconds, and
its UI does not retry, so a form would fail to start a run while another run is in progress.
"""

import asyncio
from http import HTTPStatus

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

RETRY_DELAYS_SECONDS = (0.02, 0.05, 0.1, 0.2, 0.4, 0.8)


def retry_when_busy(app: ASGIApp) -> ASGIApp:
    async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        try:
            body = await Request(scope, receive).body()
        except ClientDisconnect:
            return None
        for delay in RETRY_DELAYS_SECONDS:
            if await _try_request(app, dict(scope), _replay_body(body, receive), send):
                return None
            await asyncio.sleep(delay)
        return await app(scope, _replay_body(body, receive), send)

    return handle_request


async def _try_request(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> bool:
    """Return False, with nothing sent to the client, if `app` responds with 503."""
    is_busy = False

    async def send_unless_busy(message: Message) -> None:
        nonlocal is_busy
        is_busy = is_busy or message.get("status") == HTTPStatus.SERVICE_UNAVAILABLE
        if not is_busy:
            await send(message)

    try:
        await app(scope, receive, send_unless_busy)
    except Exception:  # Starlette raises the database's error again after responding
        if not is_busy:
            raise
    return not is_busy


def _replay_body(body: bytes, receive: Receive) -> Receive:
    pending_messages = [{"type": "http.request", "body": body}]

    async def receive_message() -> Message:
        return pending_messages.pop() if pending_messages else await receive()

    return receive_message
