import shutil

import pytest


@pytest.fixture(scope="package")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    executable_path = shutil.which("chromium") or shutil.which("chromium-browser")
    with playwright.sync_playwright() as driver:
        try:
            chromium = driver.chromium.launch(
                executable_path=executable_path, args=["--no-sandbox"]
            )
        except playwright.Error:
            pytest.skip("Chromium is not installed")
        yield chromium
        chromium.close()


@pytest.fixture
def report(browser, dccc, tmp_path):
    """Return a function that writes the report and opens it offline.

    A script error or any request fails the test.
    """
    errors, pages = [], []

    def open_report(*arguments, width=1280, **options):
        path = tmp_path / "report.html"
        dccc("report", "-o", path, *arguments)
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True, **options)
        pages.append(page)
        page.set_default_timeout(10_000)
        page.on("pageerror", errors.append)
        page.on("console", errors.append)
        page.on(
            "request", lambda request: request.url == path.as_uri() or errors.append(request.url)
        )
        page.goto(path.as_uri())
        return page

    yield open_report
    for page in pages:
        page.close()
    assert errors == []
