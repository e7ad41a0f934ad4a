"""Rejecting cross-origin requests, as a second defence beside the server's secret.

Prefect accepts every origin by default. CORS settings would stop neither a WebSocket, nor a POST
whose response the page does not read, nor DNS rebinding.
"""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

ALLOWED_HOSTS = ("127.0.0.1", "localhost")
REFUSAL_MESSAGE = "The Host header must be 127.0.0.1 or localhost, and Origin must match it."
# The UI loads no external resource, whatever an artifact contains, and cannot be framed.
CONTENT_SECURITY_POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"
)


def enforce_same_origin(app: ASGIApp) -> ASGIApp:
    async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = CONTENT_SECURITY_POLICY
            await send(message)

        if scope["type"] == "lifespan" or is_same_origin(Headers(scope=scope)):
            await app(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await PlainTextResponse(REFUSAL_MESSAGE, 403)(scope, receive, send)

    return handle_request


def is_same_origin(headers: Headers) -> bool:
    host, origin = headers.get("host", ""), headers.get("origin")
    return host.partition(":")[0] in ALLOWED_HOSTS and origin in (None, f"http://{host}")
