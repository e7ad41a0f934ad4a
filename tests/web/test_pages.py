"""Each use of the explorer, in Chromium."""

import csv
from urllib.parse import urlencode

from flows.runs.lifecycle import lock_corpus
from tests.synthetic_documents import make_documents, write_jsonl
from tests.web.conftest import MARKUP, UNUSUAL_ID


def visit_path(page, client, path):
    page.goto(f"{client.server.url}/corpora/default{path}")


def wait_for_notice(page, text):
    page.locator("#notice", has_text=text).wait_for()


def test_overview_leads_to_topics_and_other_corpora(reader, open_page):
    page, topic_id = open_page(reader), reader.get_topic_id("battery")
    counts = [page.locator(item).count() for item in (".branch", ".row .spark", "#map g")]
    assert counts == [2, 4, 4]
    page.fill("#search", "voltage")
    assert page.locator(".topic:visible").count() == 1
    page.click(f"#map [data-topic='{topic_id}'] circle")
    page.wait_for_url(f"**/topics/{topic_id}")
    assert page.locator("aside h2").all_inner_texts() == ["Over time", "Neighbours", "By channel"]
    assert page.locator(".column i").first.bounding_box()["height"] > 0
    assert page.locator(".document-list li").count() == 25
    assert page.locator("form[data-action]").count() == 0
    page.click("[rel=next]")
    page.wait_for_url("**page=2*")
    assert page.locator(".document-list li").count() == 5
    page.click(".menu summary")
    page.click(".menu a:has-text('北京')")
    page.wait_for_selector("h1:has-text('team/北京')")


def test_search_is_kept_in_the_url_and_downloaded(reader, open_page):
    page = open_page(reader)
    visit_path(page, reader, "/documents")
    page.fill("[name=search]", "invoice")
    page.select_option("[name=where]", label="chat")
    page.press("[name=search]", "Enter")
    page.wait_for_url("**search=invoice*")
    total = reader.get_json("/documents", search="invoice", where="channel=chat")["total"]
    assert page.input_value("[name=where]") == "channel=chat"
    assert page.locator(".document-list li").count() == total > 0
    with page.expect_download() as download:
        page.click("text=Download CSV")
    assert len(list(csv.DictReader(download.value.path().read_text().splitlines()))) == total


def test_document_shows_its_evidence_as_text(reader, open_page):
    page = open_page(reader)
    visit_path(page, reader, f"/document?{urlencode({'id': UNUSUAL_ID})}")
    assert MARKUP in page.inner_text(".text")
    assert page.locator("mark").all_inner_texts() == ["parcel", "courier", "depot"]
    assert page.inner_text(".boilerplate").strip() == "https://example.com/invoice"
    assert page.locator("aside h2").all_inner_texts()[1:] == ["Votes", "History", "Lineage"]
    assert "tickets.jsonl line 121" in page.inner_text("aside")
    assert "id=delivery-" in page.locator("[data-fragment] .excerpt").first.get_attribute("href")


def test_pages_fit_a_narrow_screen(reader, open_page):
    page = open_page(reader, width=360)
    paths = "", "/topics/1", "/topics/5", "/documents", "/document?id=login-1", "/review", "/runs"
    for path in (*paths, "/edits", "/runs/1"):
        visit_path(page, reader, path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
    assert "tickets.jsonl" in page.inner_text("section:has(#skips-title)")


def test_rename_merge_split_and_undo(editor, open_page):
    page, topic_id = open_page(editor), editor.get_topic_id("delivery")
    visit_path(page, editor, f"/topics/{topic_id}")
    page.click("[data-dialog=rename]")
    page.fill("#rename input", MARKUP)
    page.keyboard.press("Enter")
    wait_for_notice(page, "Renamed")
    assert page.inner_text("h1") == MARKUP

    page.click("[data-dialog=merge]")
    page.select_option("#merge select", str(editor.get_topic_id("login")))
    page.wait_for_selector("#merge .preview :text('61 documents')")
    assert editor.get_json("/edits") == []
    page.click("#merge .primary")
    wait_for_notice(page, "Merged")
    assert page.inner_text("#documents-title") == "61 documents"

    page.click("[data-dialog=split]")
    page.wait_for_selector("#split .preview :text('30 documents')")
    page.click("#split .primary")
    wait_for_notice(page, "Split")
    assert len(editor.get_json("/topics")) == 4
    page.click("#notice :text('Undo')")
    wait_for_notice(page, "Edit 2 was undone")
    visit_path(page, editor, "/edits")
    page.get_by_label("Undo edit 1").click()
    wait_for_notice(page, "Edit 1 was undone")
    assert editor.get_topic_id("delivery") != editor.get_topic_id("login")


def test_documents_move_and_a_stale_move_is_refused(editor, open_page):
    page = open_page(editor)
    visit_path(page, editor, "/documents?search=lithium")
    checkboxes = page.locator("[name=id]").all()[:2]
    ids = [checkbox.get_attribute("value") for checkbox in checkboxes]
    for checkbox in checkboxes:
        checkbox.check()
    page.select_option(".toolbar select", "new")
    page.fill(".toolbar [name=name]", "Lithium")
    page.click(".toolbar button")
    wait_for_notice(page, "Moved to Lithium")
    assert [editor.get_json(f"/documents/{i}")["topic_name"] for i in ids] == ["Lithium"] * 2

    visit_path(page, editor, "/document?id=login-1")
    topic_ids = [editor.get_topic_id("delivery"), editor.get_topic_id("billing")]
    editor.post("/edits", json={"kind": "merge", "topics": topic_ids}).raise_for_status()
    page.select_option("aside select", str(topic_ids[1]))
    page.click("aside button")
    wait_for_notice(page, "Nothing was changed")
    assert editor.get_json("/documents/login-1")["topic_id"] == editor.get_topic_id("login")


def test_review_by_keyboard_waits_for_a_run(editor, open_page):
    page, expected = open_page(editor), {}
    editor.patch(f"/topics/{editor.get_topic_id('login')}", json={"name": "Accounts"})
    visit_path(page, editor, "/review")
    item = page.locator(".review-item:visible")
    with lock_corpus(editor.dccc.store, "default"):
        for key in "ar":
            button = item.locator(f"[aria-keyshortcuts={key.upper()}]")
            expected[item.get_attribute("data-id")] = int(button.get_attribute("data-topic"))
            page.keyboard.press(key)
        page.keyboard.press("s")
        expected[item.get_attribute("data-id")] = editor.get_topic_id("login")
        page.keyboard.type("oaccou\n")
        assert page.inner_text("#review-position").startswith("5 of")
        page.wait_for_selector("text=Waiting for a run")
    page.wait_for_selector("text=3 answers saved")
    rows = editor.dccc.run_json("export")
    assert {row["id"]: row["topic_id"] for row in rows if row["decided_by"] == "user"} == expected


def test_refit_shows_its_progress(editor, open_page):
    page = open_page(editor)
    visit_path(page, editor, "/runs")
    with lock_corpus(editor.dccc.store, "default"):
        page.click("button:text('Refit')")
        page.wait_for_selector("#progress :text('Waiting for another run')")
    wait_for_notice(page, "The update finished")
    page.locator(".runs a").first.click()
    page.wait_for_selector("#changes-title")
    assert editor.get_json("/runs")[0]["mode"] == "fit"
    assert page.locator(".graph g").count() > 5


def test_overview_lists_a_spike(editor, open_page, tmp_path):
    documents = make_documents(("battery",), each=60, prefix="late-")
    rows = [document | {"created": "2025-03-01", "channel": "chat"} for document in documents]
    editor.dccc.run(write_jsonl(tmp_path / "late.jsonl", rows), "--time", "created")
    page = open_page(editor)
    page.click(".news li:has-text('Spiking') a")
    page.wait_for_selector(".figures :text('spiking')")
    assert "battery" in page.inner_text("header .terms")
