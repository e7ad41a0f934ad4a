import pytest

from dccc_core import DCCC, TextVectorizer
from tests.semantic.conftest import toy_encoder  # noqa: F401
from tests.synthetic_documents import group_by_topic, make_documents, write_jsonl
from tests.upkeep.traces import MARKER, find_traces

FOOTER = f"This message from {MARKER} is confidential and intended solely for the named recipient."
CLEAN_DOCUMENTS = make_documents()
DOCUMENTS = [
    document | {"text": f"{document['text']}\n{FOOTER}"} if index % 4 == 0 else document
    for index, document in enumerate(CLEAN_DOCUMENTS)
]
FOOTER_IDS = [document["id"] for document in DOCUMENTS[::4]]
CLEAN_TEXTS = {document["text"] for document in CLEAN_DOCUMENTS}


@pytest.fixture
def source(tmp_path):
    return write_jsonl(tmp_path / "tickets.jsonl", DOCUMENTS)


@pytest.fixture
def embedded_texts(request):
    return request.getfixturevalue("toy_encoder").texts


def list_counted_words(dccc, document_id):
    return {word["word"] for word in dccc.run_json("explain", document_id)["score"]["words"]}


def list_stored_digests(dccc, kind):
    query = f"SELECT digest FROM artifacts WHERE kind = '{kind}' AND manifest IS NOT NULL"
    return set(dccc.execute_sql(query))


def test_flow_and_estimators_give_the_partition_of_the_clean_texts(dccc, source):
    dccc.run(source, "--k", 7)
    for documents in DOCUMENTS, CLEAN_DOCUMENTS:
        counts = TextVectorizer().fit_transform([document["text"] for document in documents])
        expected = dict(zip((d["id"] for d in documents), DCCC(7).fit_predict(counts), strict=True))
        assert group_by_topic(dccc.get_topic_by_id()) == group_by_topic(expected)
    assert "shard" in find_traces(MARKER, dccc.store)


def test_arrivals_and_predict_use_the_passages_of_the_fit_after_gc(dccc, source, embedded_texts):
    # The footer's words are in the vocabulary, so only their removal keeps them from counting.
    others = [{"id": f"other-{n}", "text": f"battery confidential recipient {n}"} for n in (1, 2)]
    dccc.run(write_jsonl(source, DOCUMENTS + others), "--k", 3, "--semantic")
    assert set(embedded_texts) == CLEAN_TEXTS | {document["text"] for document in others}
    dccc("gc")
    embedded_texts.clear()

    write_jsonl(source, [*DOCUMENTS, *others, {"id": "new", "text": f"parcel {FOOTER}"}])
    assert dccc.run()["mode"] == "assign"
    assert (embedded_texts, list_counted_words(dccc, "new")) == (["parcel"], {"parcel"})
    dccc("predict", f"courier {FOOTER}")
    assert embedded_texts == ["parcel", "courier"]
    assert dccc.run_json("verify")["ok"]


def test_changed_boilerplate_embeds_only_the_texts_that_differ(dccc, source, embedded_texts):
    dccc.run(source, "--k", 3, "--semantic")
    embedded_texts.clear()
    assert "keep_boilerplate" in dccc.run("--keep-boilerplate")["reason"]
    assert set(embedded_texts) == {document["text"] for document in DOCUMENTS[::4]}
    assert MARKER in list_counted_words(dccc, FOOTER_IDS[0])


def test_refit_with_the_same_passages_reuses_the_counts(dccc, source):
    dccc.run(source, "--k", 3)
    digests = list_stored_digests(dccc, "text-settings")
    write_jsonl(source, [*DOCUMENTS, {"id": "new", "text": f"parcel courier depot\n{FOOTER}"}])
    assert dccc.run("--refit")["mode"] == "fit"
    assert list_stored_digests(dccc, "text-settings") == digests


def test_strip_is_repeatable_saved_and_cleared_by_an_empty_value(dccc, source):
    def list_terms():
        return {term for topic in dccc.run_json("topics") for term in topic["terms"]}

    dccc.run(source, "--k", 3, "--strip", r"parcel\w{0,2}", "--strip", "(?i)COURIER")
    assert not {"parcel", "courier"} & list_terms()
    assert dccc.run()["mode"] == "none"
    dccc.run("--strip", "")
    assert {"parcel", "courier"} <= list_terms()


def test_invalid_pattern_is_refused_before_a_store_is_created(dccc, source, tmp_path):
    message = dccc.run_expecting_error("run", "--direct", source, "--strip", "[a")
    assert "'[a' is not a valid regular expression" in message
    assert not (tmp_path / "store").exists()


def test_dry_run_and_report_list_what_is_removed(dccc, source, tmp_path):
    options = source, "--strip", "<b>|parcel"
    pattern, passage = dccc.run_json("run", *options, "--dry-run")["boilerplate"]
    assert (pattern["text"], pattern["is_pattern"]) == ("<b>|parcel", True)
    assert passage == {"text": FOOTER, "share": len(FOOTER_IDS) / 90, "is_pattern": False}
    assert f"25.6%  {FOOTER}" in dccc("run", *options, "--dry-run").stdout
    preview = dccc.run_json("run", source, "--dry-run", "--keep-boilerplate")
    assert (preview["boilerplate"], preview["sources"][0]["documents"]) == ([], 90)

    dccc.run(*options)
    dccc("report", "-o", "report.html")
    section = (tmp_path / "report.html").read_text().partition('<section id="boilerplate"')[2]
    assert FOOTER in section
    assert "--strip &lt;b&gt;|parcel" in section


@pytest.mark.both_stores
def test_forget_erases_the_passages_and_keeps_the_other_vectors(dccc, source, embedded_texts):
    dccc.run(source, "--k", 3, "--semantic")
    assert "passages" in find_traces(MARKER, dccc.store)
    # These two kinds hold hashes of the passage, which a search for the marker would miss.
    digests = {kind: list_stored_digests(dccc, kind) for kind in ("boilerplate", "text-settings")}
    embedded_texts.clear()
    dccc("forget", *FOOTER_IDS, "--yes")
    assert (find_traces(MARKER, dccc.store), embedded_texts) == (set(), [])
    assert not any(digests[kind] & list_stored_digests(dccc, kind) for kind in digests)


def test_forget_of_one_document_embeds_nothing(dccc, source, embedded_texts):
    dccc.run(source, "--k", 3, "--semantic")
    embedded_texts.clear()
    dccc("forget", FOOTER_IDS[0], "--yes")
    assert embedded_texts == []
    assert MARKER not in list_counted_words(dccc, FOOTER_IDS[1])
