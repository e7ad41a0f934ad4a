"""ASGI middleware for the origin check, authentication, the size limit and security headers."""

import secrets
from urllib.parse import urlencode

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from flows.orchestration.server.origin_middleware import REFUSAL_MESSAGE, is_same_origin
from flows.web.errors import render_error
from flows.web.paths import preserve_encoded_slashes

MAX_BODY_BYTES = 10_000_000
_SIZE_MESSAGE = f"The request body exceeds {MAX_BODY_BYTES:,} bytes. Send smaller batches."
_LOGIN_MESSAGE = (
    "Open the link that `dccc ui` or `dccc serve` printed when it started. "
    "A program sends the header `Authorization: Bearer TOKEN`."
)
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        b"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    # The browser's disk cache would retain the text of erased documents.
    (b"cache-control", b"no-store"),
]


class Gatekeeper:
    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token
        # Browsers send a host's cookies to all of its ports. The name therefore includes the
        # port, and the value is not the token and expires with this process.
        self._cookie_name, self._session = f"dccc-{port}", secrets.token_urlsafe(32)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received_bytes = 0

        async def receive_within_limit() -> Message:
            nonlocal received_bytes
            message = await receive()
            received_bytes += len(message.get("body", b""))
            if received_bytes > MAX_BODY_BYTES:
                raise HTTPException(413, _SIZE_MESSAGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        app = self._intercept_request(HTTPConnection(scope)) or self._app
        await app(preserve_encoded_slashes(scope), receive_within_limit, send_with_headers)

    def _intercept_request(self, request: HTTPConnection) -> Response | None:
        """Return a refusal or the login redirect, or None if the application may answer."""
        headers, path = request.headers, request.scope["path"]
        if not is_same_origin(headers):
            return render_error(request, 403, REFUSAL_MESSAGE)
        is_safe_method = request.scope["method"] in ("GET", "HEAD")
        if is_safe_method and not path.startswith("/api/"):
            if path.startswith("/static/"):
                return None
            if _is_equal(request.query_params.get("token", ""), self._token):
                return self._log_in(request)
        if not self._has_token(headers):
            if not _is_equal(request.cookies.get(self._cookie_name, ""), self._session):
                response = render_error(request, 401, _LOGIN_MESSAGE)
                response.headers["WWW-Authenticate"] = "Bearer"
                return response
            if not is_safe_method and "origin" not in headers:
                return render_error(request, 403, "A write with a cookie needs an Origin header.")
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return render_error(request, 413, _SIZE_MESSAGE)
        return None

    def _has_token(self, headers: Headers) -> bool:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and _is_equal(token.strip(), self._token)

    def _log_in(self, request: HTTPConnection) -> Response:
        """Set the session cookie, and redirect to the same page without the token."""
        query = urlencode([i for i in request.query_params.multi_items() if i[0] != "token"])
        # A path that starts with two slashes would name another host.
        path = "/" + request.scope["raw_path"].decode().lstrip("/\\")
        response = RedirectResponse(f"{path}?{query}" if query else path, 303)
        response.set_cookie(self._cookie_name, self._session, httponly=True, samesite="lax")
        return response


def _is_equal(received: str, secret: str) -> bool:
    return secrets.compare_digest(received.encode(errors="replace"), secret.encode())
