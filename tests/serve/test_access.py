"""Access to the server of `dccc serve`: its secret, its files and the same-origin policy."""

import json
import stat

import httpx
import psutil
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://page.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "rebound.example"},
    ],
)
def test_cross_origin_request_is_rejected(serve, headers):
    response = serve.api.post("/flows/", json={"name": "rejected"}, headers=headers)

    assert response.status_code == 403
    assert "access-control-allow-origin" not in response.headers
    assert serve.api.get("/flows/name/rejected").status_code == 404


def test_cross_origin_websocket_is_rejected(serve):
    address = f"{serve.api_url.replace('http', 'ws')}/events/out"
    with pytest.raises(InvalidStatus, match="403"):
        connect(address, origin="https://page.example", subprotocols=["prefect"], proxy=None)


def test_ui_is_served_with_content_security_policy(serve):
    origin = serve.api_url.removesuffix("/api")
    assert serve.api.post("/flows/filter", json={}, headers={"Origin": origin}).is_success
    page = serve.api.get(origin)
    assert "<html" in page.text
    assert "default-src 'self'" in page.headers["content-security-policy"]


def test_sockets_are_on_loopback_and_analytics_are_off(serve):
    parent = psutil.Process(serve.process.pid)
    sockets = [
        connection
        for process in (parent, *parent.children())
        for connection in process.net_connections()
    ]
    assert {
        end.ip for connection in sockets for end in (connection.laddr, connection.raddr) if end
    } == {"127.0.0.1"}
    assert serve.api.get("/admin/settings").json()["server"]["analytics_enabled"] is False


@pytest.mark.parametrize("auth", [None, ("dccc", "wrong")])
def test_request_without_secret_is_rejected(serve, auth):
    url = f"{serve.api_url}/flows/"
    response = httpx.post(url, json={"name": "anonymous"}, auth=auth, trust_env=False, timeout=60)

    assert response.status_code == 401
    assert serve.api.get("/flows/name/anonymous").status_code == 404


@pytest.mark.parametrize("path", ["events/in", "events/out", "logs/out"])
def test_websocket_requires_secret(serve, path):
    def authenticate(token):
        url = f"{serve.api_url.replace('http', 'ws')}/{path}"
        with connect(url, subprotocols=["prefect"], proxy=None, open_timeout=60) as websocket:
            websocket.send(json.dumps({"type": "auth", "token": token}))
            return json.loads(websocket.recv())["type"]

    assert authenticate(serve.secret) == "auth_success"
    with pytest.raises(ConnectionClosed):
        authenticate(None)


def test_secret_is_only_in_private_files(serve):
    names = "dccc-secret", "dccc-login.html", "dccc-server.log", "prefect.db"
    assert {stat.S_IMODE((serve.home / name).stat().st_mode) for name in names} == {0o600}
    assert stat.S_IMODE(serve.home.stat().st_mode) == 0o700
    parent = psutil.Process(serve.process.pid)
    command_lines = [process.cmdline() for process in (parent, *parent.children())]
    password = serve.secret.partition(":")[2]
    assert password not in f"{command_lines} {serve.log.read_text()} {serve.addresses}"


def test_ui_asks_for_password_without_login_link(serve, browser_page):
    browser_page.goto(serve.addresses["ui"])
    browser_page.locator("input[type=password]").fill(serve.secret)
    browser_page.keyboard.press("Enter")
    browser_page.get_by_role("link", name="Deployments").first.wait_for()
    assert "login" not in browser_page.url
