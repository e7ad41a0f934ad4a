"""The Jinja environment: the explorer's templates, with the report's as a fallback."""

from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup
from starlette.responses import HTMLResponse

from flows.report.page import TEMPLATES as REPORT_TEMPLATES
from flows.report.page import create_environment

TEMPLATES = Path(__file__).with_name("templates")


class _Loader(FileSystemLoader):
    def get_source(self, environment: Environment, template: str) -> Any:
        """Rename `style` attributes, which the CSP forbids. explorer.js applies `data-style`."""
        source, *details = super().get_source(environment, template)
        return source.replace(' style="', ' data-style="'), *details


def render_template(name: str, status: int = 200, /, **context: Any) -> HTMLResponse:
    return HTMLResponse(render_fragment(name, **context).encode(errors="replace"), status)


def render_fragment(name: str, /, **context: Any) -> Markup:
    return Markup(_get_environment().get_template(name).render(context))


def build_url(corpus_name: str, path: str = "", /, **parameters: Any) -> str:
    """Return the URL of a corpus's page. Parameters that are None or empty are omitted."""
    present = {name: value for name, value in parameters.items() if value not in (None, "", [])}
    query = urlencode(present, doseq=True, errors="replace")
    return f"/corpora/{quote(corpus_name, safe='')}{path}{'?' if query else ''}{query}"


@cache
def _get_environment() -> Environment:
    environment = create_environment()
    environment.loader = _Loader([TEMPLATES, REPORT_TEMPLATES])
    environment.auto_reload = False
    environment.globals["build_url"] = build_url
    return environment
