"""Search, zoom and map labels on a phone, in Chromium."""

from itertools import combinations

from tests.synthetic_documents import write_jsonl

VOCABULARIES = [
    "card lost stolen wallet thief",
    "fee charged extra surcharge commission",
    "car engine tyre brake garage",
    "battery voltage lithium drain plug",
    "telecommunications interoperability internationalisation misconfiguration decommissioning",
]
FIND_CLIPPED_LABELS = """() => [...document.querySelectorAll(".map-labels span, nav a")]
    .filter((label) => {
        const box = label.getBoundingClientRect();
        const bounds = label.closest(".map-viewport, nav").getBoundingClientRect();
        return box.left < bounds.left || box.right > bounds.right || label.innerText.includes("…");
    }).map((label) => label.innerText)"""


def test_search_matches_inflections_and_zoom_follows_with_whole_labels(dccc, report, tmp_path):
    documents = [
        {"id": f"{words[0]}-{index}", "text": " ".join(subset)}
        for words in map(str.split, VOCABULARIES)
        for index, subset in enumerate(combinations(words, 4))
    ]
    dccc.run(write_jsonl(tmp_path / "a.jsonl", documents), "--k", 5, "--language", "english")
    page, topic_by_id = report(width=360), dccc.get_topic_by_id()
    for width in 414, 360:
        page.set_viewport_size({"width": width, "height": 800})
        page.fill("#search", " " * (width % 7))  # Redraws the labels.
        assert page.locator(".map-labels span").count() >= 3
        assert page.evaluate(FIND_CLIPPED_LABELS) == []
    for _ in range(4):
        page.get_by_label("Zoom in").click()
    queries = {"cards": "card", "stolen lost cards": "card", "lost my card": "card"}
    queries |= {"fees": "fee", "charging": "fee", "batteries": "battery"}
    for query, first_word in queries.items():
        page.fill("#search", query)
        topic_id = topic_by_id[f"{first_word}-0"]
        assert page.locator(".topic:visible").get_attribute("id") == f"topic-{topic_id}", query
        assert page.locator(".map-labels span").count() == 1, query
        assert page.evaluate(FIND_CLIPPED_LABELS) == []
    page.fill("#search", "zebra")
    assert page.inner_text("#match-count") == "0 of 5 topics"
