"""The report in Chromium."""

import random
import string
from collections import Counter
from itertools import combinations

import pytest

from tests.synthetic_documents import make_documents, write_jsonl

MARKUP = "</script><img src=x onerror=\"document.title='hit'\"><b>{{ 7 * 7 }}</b>"


def read_table(page, selector):
    rows = page.locator(selector).all()
    return [[cell.strip() for cell in row.locator("th, td").all_text_contents()] for row in rows]


def list_visible_topics(page):
    return page.locator(".topic:visible h3").all_inner_texts()


def fits_viewport(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.fixture
def source(dccc, tmp_path):
    edge_cases = [
        {"id": "ambiguous", "text": "parcel battery"},
        {"id": "wordless", "text": "the 42"},
    ]
    path = write_jsonl(tmp_path / "tickets.jsonl", make_documents() + edge_cases)
    dccc.run(path, "--k", 3)
    return path


@pytest.mark.both_stores
def test_page_shows_topics_review_list_labels_and_lineage(dccc, source, report):
    page, topics, topic_by_id = report(), dccc.run_json("topics"), dccc.get_topic_by_id()
    assert page.title() == "Topics in tickets"
    assert list_visible_topics(page) == [topic["name"] for topic in topics]
    for topic in topics:
        row = page.locator(f"#topic-{topic['id']}")
        assert row.locator(".size").inner_text() == f"{topic['size']} {topic['size'] / 92:.0%}"
        assert row.locator(".terms bdi").all_text_contents() == topic["terms"]
        examples = row.locator(".documents code").all_text_contents()
        assert {topic_by_id[document_id] for document_id in examples} == {topic["id"]}
    assert page.locator(".review-list code").first.inner_text() == "ambiguous"
    assert read_table(page, "#agreement tr")[2][2] == "1"

    (_, *labels), *rows = read_table(page, ".matrix tr")
    name_by_id = {topic["id"]: topic["name"] for topic in topics}
    assert rows == [
        [
            name_by_id[topic_by_id[f"{label}-0"]],
            *("30" if other == label else "" for other in labels),
        ]
        for label in labels
    ]
    steps = set(page.locator(".graph text").all_text_contents())
    assert {"ingest", "cdim-rr", "cdim-mdi", "consensus", "publish"} <= steps
    assert page.locator("#time").count() == 0


def test_topic_opens_from_search_and_map_by_keyboard_and_mouse(dccc, source, report):
    page, topic_by_id = report(), dccc.get_topic_by_id()
    page.keyboard.press("/")
    page.keyboard.type("LÍTHIUM")
    battery = page.locator(f"#topic-{topic_by_id['battery-0']}")
    assert list_visible_topics(page) == [battery.locator("h3").inner_text()]
    assert page.locator("#match-count").inner_text() == "1 of 3 topics"
    assert page.locator("#map g.dimmed").count() == 2
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert battery.locator(".documents").is_visible()

    region = page.locator(f"#map [data-topic='{topic_by_id['billing-0']}'] circle")
    region.hover()
    assert page.locator("#tooltip code").inner_text().startswith("billing-")
    region.click()
    assert page.locator(f"#topic-{topic_by_id['billing-0']} .documents").is_visible()
    width = region.bounding_box()["width"]
    page.get_by_label("Zoom in").press("Enter")
    assert region.bounding_box()["width"] > 1.5 * width


def test_page_supports_dark_mode_and_disabled_javascript(source, report):
    page = report(color_scheme="dark", java_script_enabled=False)
    assert len(list_visible_topics(page)) == 3
    assert not page.locator("#search").is_visible()
    colours = page.evaluate("(s => [s.color, s.backgroundColor])(getComputedStyle(document.body))")
    text_brightness, background_brightness = (
        sum(map(int, colour[4:-1].split(","))) for colour in colours
    )
    assert text_brightness > 600 and background_brightness < 150


def test_markup_in_user_text_is_escaped(dccc, report, tmp_path):
    details = {"time": "2024-01-01"}
    documents = [
        {key: MARKUP + value for key, value in document.items()} | details
        for document in make_documents()
    ]
    path = write_jsonl(tmp_path / "<b>a.jsonl", documents)
    dccc.run(path, "--k", 3, "--time", "time", "--corpus", MARKUP)
    dccc("rename", 1, MARKUP, "--corpus", MARKUP)
    page = report("--corpus", MARKUP, width=360)
    page.locator("#map [data-topic='1'] circle").hover()
    assert (
        page.locator("#tooltip b").inner_text()
        == page.locator("#topic-1 h3").inner_text()
        == MARKUP
    )
    assert page.locator("#tooltip bdi").inner_text().startswith(MARKUP)
    assert page.locator("img").count() == 0
    assert page.title() == f"Topics in {MARKUP}"
    assert fits_viewport(page)


def test_refit_and_incremental_update_appear_in_changes_and_timeline(dccc, report, tmp_path):
    def add_documents(name, documents, day, *options):
        dated = [document | {"opened": day} for document in documents]
        return dccc.run(write_jsonl(tmp_path / name, dated), "--time", "opened", *options)["mode"]

    add_documents("a.jsonl", make_documents(), "2023-01-31", "--k", 3)
    add_documents("b.jsonl", make_documents(["garden"], 40), "2024-06-01", "--k", 4)
    assert (
        add_documents("c.jsonl", make_documents(["garden"], 3, prefix="x"), "2024-07-15")
        == "assign"
    )
    page, garden = report(), dccc.run_json("topics")[0]["name"]
    changes = read_table(page, "#changes tbody tr")
    assert changes == [[garden, "", "40", "43", "+3"], ["new", garden, "40"]]
    assert page.locator("#changes dd").all_inner_texts() == ["90", "0", "40", "0"]
    months = {row[0]: row[1:] for row in read_table(page, "#time tbody tr")}
    assert len(months) == 19
    assert (months["2023-01"], months["2024-07"]) == (["0", "30", "30", "30"], ["3", "0", "0", "0"])
    assert len(list_visible_topics(report("--run", 1))) == 3


def test_150_chinese_and_latin_topics_stay_readable_on_a_phone(dccc, report, tmp_path):
    rng = random.Random(0)
    vocabularies = [
        ["".join(rng.choices(string.ascii_lowercase, k=9)) for _ in "abcde"] for _ in range(149)
    ]
    vocabularies.append(["快递", "包裹", "仓库", "司机", "地址"])
    documents = [
        {"text": " ".join(words), "label": vocabulary[0]}
        for vocabulary in vocabularies
        for words in combinations(vocabulary, 4)
    ]
    dccc.run(write_jsonl(tmp_path / "many.jsonl", documents), "--k", 150, "--language", "english")
    page = report(width=360)
    assert len(list_visible_topics(page)) == 12
    page.get_by_role("button", name="Show all 150 topics").click()
    assert (
        max(Counter(list_visible_topics(page)).values()) == 1
        and len(list_visible_topics(page)) == 150
    )
    assert fits_viewport(page)
    for _ in range(2):
        page.get_by_label("Zoom in").click()
    boxes = page.evaluate(
        "[...document.querySelectorAll('.map-labels span')].map(e => e.getBoundingClientRect())"
    )
    # Only labels inside the zoomed viewport exist, and it shows about a sixth of the map.
    assert len(boxes) > 10
    for a, b in combinations(boxes, 2):
        apart = a["right"] <= b["left"] or b["right"] <= a["left"]
        assert apart or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]
    page.get_by_role("searchbox").fill("包裹")
    assert page.locator(".topic:visible .hit").all_inner_texts() == ["包裹"]


def test_map_labels_stay_centred_in_print_layout(dccc, report, tmp_path):
    dccc.run(write_jsonl(tmp_path / "a.jsonl", make_documents()), "--k", 3)

    # Printing lays the page out again without letting the script redraw it.
    gaps = report().evaluate("""() => {
        document.querySelector("#map").style.width = "400px";
        const centres = (selector) => [...document.querySelectorAll(selector)]
            .map((node) => node.getBoundingClientRect())
            .map((box) => [box.x + box.width / 2, box.y + box.height / 2]);
        const circles = centres("#map circle");
        return centres(".map-labels span").map(([x, y], index) =>
            Math.hypot(x - circles[index][0], y - circles[index][1]));
    }""")

    assert len(gaps) == 3
    assert max(gaps) < 2
