"""A real store, built once, and servers on it or on a copy of it."""

import shutil
from contextlib import contextmanager
from datetime import date, timedelta

import httpx
import pytest

from flows.runs.update import Request
from flows.web.server import start_server
from tests.conftest import CommandLine
from tests.report.conftest import browser  # noqa: F401
from tests.synthetic_documents import make_documents, write_jsonl

MARKUP = "<img src=x onerror=alert(1)>"
UNUSUAL_ID = "a/b %2F?#订单"


@pytest.fixture(scope="package")
def shared_store(tmp_path_factory):
    directory = tmp_path_factory.mktemp("web")
    documents = make_documents(("delivery", "battery", "billing", "login"))
    text = f"parcel courier depot {MARKUP} https://example.com/invoice"
    documents.append({"id": UNUSUAL_ID, "text": text, "label": "delivery"})
    for index, document in enumerate(documents):
        document["channel"] = ("mail", "chat")[index % 2]
        document["created"] = str(date(2025, 1, 1) + timedelta(days=index * 7 % 60))
    source = write_jsonl(directory / "tickets.jsonl", [*documents, {"id": "blank", "text": ""}])
    dccc = CommandLine(str(directory / "dccc.db"))
    dccc.run(source, "--k", 4, "--parents", 2, "--time", "created", "--metadata", "channel")
    other = write_jsonl(directory / "other.jsonl", make_documents(("garden", "login"), each=10))
    dccc.run(other, "--k", 2, "--corpus", "team/北京")
    return dccc.store


class Client(httpx.Client):
    """An authenticated client of the default corpus's API."""

    def __init__(self, server, store):
        headers = {"Authorization": f"Bearer {server.token}"}
        base_url = f"{server.api_url}/corpora/default"
        super().__init__(base_url=base_url, headers=headers, timeout=120, trust_env=False)
        self.server, self.dccc = server, CommandLine(store)

    def get_json(self, path, **parameters):
        return self.get(path, params=parameters).raise_for_status().json()

    def get_topic_id(self, theme):
        return self.get_json(f"/documents/{theme}-9")["topic_id"]


@contextmanager
def open_client(store, is_read_only):
    with (
        start_server(Request(store), [0], is_read_only=is_read_only) as server,
        Client(server, store) as client,
    ):
        yield client


@pytest.fixture(scope="package")
def reader(shared_store):
    with open_client(shared_store, is_read_only=True) as client:
        yield client


@pytest.fixture
def editor(shared_store, tmp_path):
    with open_client(str(shutil.copy(shared_store, tmp_path)), is_read_only=False) as client:
        yield client


@pytest.fixture
def open_page(browser):  # noqa: F811
    """Return a function that logs in. A script error or a CSP violation fails the test."""
    errors, pages = [], []

    def log_in(client, width=1280):
        page = browser.new_page(viewport={"width": width, "height": 800})
        pages.append(page)
        page.set_default_timeout(60_000)
        page.on("pageerror", errors.append)
        page.on("console", lambda item: "status of 409" in item.text or errors.append(item))
        page.goto(client.server.login_file.as_uri())
        page.wait_for_selector("html.has-script")
        return page

    yield log_in
    for page in pages:
        page.close()
    assert errors == []
