"""Maps exceptions to HTTP statuses, as JSON under /api and as a page elsewhere."""

import json
from dataclasses import dataclass
from http import HTTPStatus

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import Response

from dccc_core.errors import InputError
from flows.destinations.records import LoadError
from flows.web.templating import render_template
from storage import errors
from storage.database import DatabaseError

_NOT_FOUND = (
    errors.CorpusNotFoundError,
    errors.DocumentNotFoundError,
    errors.EditNotFoundError,
    errors.RunNotFoundError,
    errors.TopicNotFoundError,
)
_CONFLICT = (
    errors.ArtifactDeletedError,
    errors.CorpusBusyError,
    errors.EditConflictError,
    errors.NoPublishedRunError,
    errors.RunCollectedError,
)
_MAX_LISTED_ERRORS = 3


@dataclass(frozen=True)
class ErrorBody:
    detail: str
    retry: bool  # whether the same request may succeed later


def add_error_handlers(app: FastAPI) -> None:
    for cls in InputError, HTTPException, RequestValidationError, DatabaseError, LoadError:
        app.add_exception_handler(cls, _handle_error)


def render_error(
    request: HTTPConnection, status: int, detail: str, *, retry: bool = False
) -> Response:
    if request.scope["path"].startswith("/api/"):
        # ASCII escapes, because `detail` may quote a lone surrogate from the request.
        body = json.dumps(vars(ErrorBody(detail, retry)))
        return Response(body, status, media_type="application/json")
    title = HTTPStatus(status).phrase.capitalize()
    return render_template("error.html", status, title=title, detail=detail)


def _handle_error(request: HTTPConnection, error: Exception) -> Response:
    match error:
        case HTTPException():
            response = render_error(request, error.status_code, error.detail)
            response.headers.update(error.headers or {})
            return response
        case RequestValidationError():
            problems = (
                f"{'.'.join(map(str, item['loc']))}: {item['msg']}."
                for item in error.errors()[:_MAX_LISTED_ERRORS]
            )
            return render_error(request, 400, " ".join(problems))
        case LoadError():  # the change is published, so the request must not be repeated
            return render_error(request, 502, str(error))
        case InputError():
            is_conflict = isinstance(error, _CONFLICT)
            status = 404 if isinstance(error, _NOT_FOUND) else 409 if is_conflict else 400
            is_busy = isinstance(error, errors.CorpusBusyError)
            return render_error(request, status, str(error), retry=is_busy)
        case DatabaseError():
            return render_error(request, 503, "The database failed. Try again shortly.", retry=True)
    # Starlette raises the error again after this response, so the server logs its traceback.
    return render_error(request, 500, "dccc failed. The server's standard error has the traceback.")
