"""A busy database does not fail a request."""

import asyncio

import httpx
import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from flows.orchestration.server import retry_middleware


@pytest.mark.parametrize(
    ("failures", "status", "expected_status", "attempts"),
    [(2, 503, 200, 3), (99, 503, 503, 4), (2, 500, 500, 1)],
)
def test_only_503_is_retried_up_to_limit(monkeypatch, failures, status, expected_status, attempts):
    bodies = []

    async def handle_write(request):
        bodies.append(await request.body())
        if len(bodies) <= failures:
            raise OSError
        return Response()

    # As in Prefect's server, the response comes from the fallback exception handler.
    handlers = {Exception: lambda *_: Response(status_code=status)}
    app = Starlette(
        routes=[Route("/", handle_write, methods=["POST"])], exception_handlers=handlers
    )
    transport = httpx.ASGITransport(
        retry_middleware.retry_when_busy(app), raise_app_exceptions=False
    )
    monkeypatch.setattr(retry_middleware, "RETRY_DELAYS_SECONDS", (0, 0, 0))

    request = httpx.AsyncClient(transport=transport).post("http://127.0.0.1/", content=b"form")

    assert asyncio.run(request).status_code == expected_status
    assert bodies == [b"form"] * attempts
