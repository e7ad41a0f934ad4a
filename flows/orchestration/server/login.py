"""A login link for the Prefect UI. The secret is its fragment, which browsers never send."""

from pathlib import Path
from urllib.parse import quote, urljoin

from starlette.responses import HTMLResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from flows.orchestration.server.home import get_prefect_home, get_secret, write_private_file

LOGIN_PATH = "/dccc-login"
# The UI's own login form saves the same item.
LOGIN_PAGE = """<!doctype html><title>dccc</title><script>
localStorage.setItem("prefect-password", btoa(unescape(location.hash.slice(1))));
location.replace("/runs");
</script>"""


def add_login_page(app: ASGIApp) -> ASGIApp:
    async def route_request(scope: Scope, receive: Receive, send: Send) -> None:
        is_login = scope["type"] == "http" and scope["path"] == LOGIN_PATH
        await (HTMLResponse(LOGIN_PAGE) if is_login else app)(scope, receive, send)

    return route_request


def build_login_url(api_url: str) -> str:
    return f"{urljoin(api_url, LOGIN_PATH)}#{quote(get_secret(), safe=':')}"


def write_login_file(api_url: str) -> Path:
    """Write a private page that redirects to the login URL. Its path is safe to log."""
    path = get_prefect_home() / "dccc-login.html"
    redirect = f'<meta http-equiv="refresh" content="0;url={build_login_url(api_url)}">'
    write_private_file(path, f"<!doctype html><title>dccc</title>{redirect}")
    return path
