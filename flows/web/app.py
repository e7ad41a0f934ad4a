"""Assembles the pages, the static files and the API into one application."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException
from starlette.responses import FileResponse

from flows.report.page import TEMPLATES as REPORT_TEMPLATES
from flows.web.api import documents, edits, predictions, runs, topics
from flows.web.errors import ErrorBody, add_error_handlers
from flows.web.pages import documents as document_pages
from flows.web.pages import overview as overview_pages
from flows.web.pages import review as review_pages
from flows.web.pages import runs as run_pages
from flows.web.pages import topics as topic_pages
from flows.web.state import Explorer

_STATIC_FILES = {
    path.name: path
    for path in (
        *Path(__file__).with_name("static").iterdir(),
        REPORT_TEMPLATES / "page.css",
        REPORT_TEMPLATES / "page.js",
    )
}
_ERRORS: dict[int | str, str] = {
    400: "The request is invalid.",
    401: "The token is missing or wrong.",
    403: "The origin or host is refused, or the server is read-only.",
    404: "The corpus, topic, document or edit does not exist.",
    409: "The request conflicts with the published topics, or a run is in progress.",
    413: "The body is too large.",
    "4XX": "Another client error.",  # Its presence removes FastAPI's 422 from the schema.
}


def create_app(explorer: Explorer) -> FastAPI:
    app, api = FastAPI(openapi_url=None), _create_api()
    app.mount("/api", api)
    for module in overview_pages, topic_pages, document_pages, review_pages, run_pages:
        app.include_router(module.router)
    app.add_api_route("/static/{name}", _get_static_file)
    for application in app, api:
        application.state.explorer = explorer
        add_error_handlers(application)
    return app


def _create_api() -> FastAPI:
    # The interactive documentation pages are disabled, because they load scripts from a CDN.
    api = FastAPI(
        title="dccc",
        version=version("dccc"),
        docs_url=None,
        redoc_url=None,
        servers=[{"url": "/api"}],
        generate_unique_id_function=lambda route: route.name,
        responses={
            status: {"model": ErrorBody, "description": text} for status, text in _ERRORS.items()
        },
    )
    for module in predictions, topics, documents, edits, runs:
        api.include_router(module.router)
    generate_schema = api.openapi

    def generate_schema_with_security() -> dict[str, Any]:
        schema = generate_schema()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return schema | {"security": [{"token": []}]}

    api.openapi = generate_schema_with_security  # type: ignore[method-assign]
    return api


def _get_static_file(name: str) -> FileResponse:
    if name not in _STATIC_FILES:
        raise HTTPException(404, "There is no such file.")
    return FileResponse(_STATIC_FILES[name])
