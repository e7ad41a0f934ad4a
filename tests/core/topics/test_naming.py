import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dccc_core import TextVectorizer
from dccc_core.collection import deduplicate_rows
from dccc_core.text.boilerplate import Boilerplate
from dccc_core.text.counts import TextSettings
from dccc_core.text.merge import merge_shards
from dccc_core.text.preprocess import count_words
from dccc_core.topics import text_sample
from dccc_core.topics.describe import Description, describe_clusters
from dccc_core.topics.naming import find_attested_names, has_topic_changed, name_topics
from dccc_core.topics.text_sample import TextSource

NOUNS = ["garden", "window", "laptop", "kitchen", "ticket", "river", "engine", "letter"]


def write_texts(template):
    """Return distinct texts. All topics share `NOUNS`, so these are no topic's top terms."""
    return [f"{template}. {first}, {second}" for first in NOUNS for second in NOUNS[:3]]


RATES = write_texts("What is the exchange rate")
PASSWORDS = write_texts("I asked for a password reset")


def describe_labelling(texts, labels, **options):
    vectorizer = TextVectorizer(**{"language": "english"} | options)
    collection = deduplicate_rows(vectorizer.fit_transform(texts))
    source = TextSource.from_texts(texts, vectorizer.settings_)
    descriptions = describe_clusters(
        collection, np.array(labels), vectorizer.vocabulary_, texts=source
    )
    return dict(enumerate(descriptions))


def describe_topics(*topics, **options):
    labels = np.repeat(np.arange(len(topics)), list(map(len, topics)))
    return describe_labelling([text for topic in topics for text in topic], labels, **options)


@pytest.mark.parametrize("phrases", [False, True])
@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("It is in Visual Studio", "Visual Studio"),
        ("How do I top up by cheque", "Top up by cheque"),
        ("Where is my iPhone", "iPhone"),
        ("It is about Mac OS X", "Mac OS X"),
        ("Why is my card not working", "Card not working"),
        ("Hello thanks XXXX XXXX mortgage XXXX INC40021", "Mortgage"),
    ],
)
def test_name_is_a_phrase_in_the_spelling_of_the_documents(template, expected, phrases):
    descriptions = describe_topics(write_texts(template), RATES, phrases=phrases)
    assert name_topics(descriptions) == {0: expected, 1: "Exchange rate"}


@pytest.mark.parametrize(
    ("language", "template", "expected"),
    [
        ("chinese", "我的信用卡账单呢", "信用卡账单"),
        ("chinese", "我的信用卡賬單呢", "信用卡賬單"),
        ("french", "Quel est le taux de change", "Taux de change"),
        ("russian", "Где мой почтовый индекс", "Почтовый индекс"),
        ("japanese", "そのパスワードは", "パスワード"),
        ("turkish", "Bu iade", "İade"),
    ],
)
def test_name_in_other_languages(language, template, expected):
    descriptions = describe_topics(write_texts(template), RATES, language=language)
    assert name_topics(descriptions)[0] == expected


def test_name_has_no_custom_stop_word():
    texts = write_texts("It is the mortgage Acme escrow")
    name = name_topics(describe_topics(texts, RATES, stop_words=["acme"]))[0]
    assert "mortgage" in name.lower() or "escrow" in name.lower()
    assert "acme" not in name.lower()


def test_name_is_not_taken_from_boilerplate():
    banner = "Parcel Courier, " * 60
    texts = [banner + text for text in write_texts("It is the courier parcel")] + RATES
    text_settings = TextSettings("english", boilerplate=Boilerplate(("(Parcel Courier, )+",)))
    counts, vocabulary = merge_shards([count_words(texts, text_settings)])
    labels, source = np.repeat([0, 1], len(RATES)), TextSource.from_texts(texts, text_settings)
    descriptions = describe_clusters(deduplicate_rows(counts), labels, vocabulary, texts=source)
    assert name_topics(dict(enumerate(descriptions)))[0] == "Courier parcel"


def test_parent_name_covers_both_children_and_differs_from_their_names():
    parcels = write_texts("Where is my parcel")
    assert name_topics(describe_topics(RATES + PASSWORDS, parcels))[0].lower() in (
        "exchange rate and password reset",
        "password reset and exchange rate",
    )
    descriptions = describe_topics(RATES + PASSWORDS[:2], parcels)
    assert name_topics(descriptions)[0] == "Exchange rate"
    assert name_topics(descriptions, None, {0: ["exchange rate"]})[0] != "Exchange rate"


def test_previous_name_is_retained_only_while_it_is_true():
    rates = RATES + write_texts("Where are the exchange rates, then")[:5]
    descriptions = describe_topics(rates, PASSWORDS)
    names = name_topics(descriptions, {0: "Exchange rates", 1: "Space shuttle"})
    assert names == {0: "Exchange rates", 1: "Password reset"}


def test_previous_name_is_replaced_when_it_covers_a_small_part():
    descriptions = describe_topics(RATES + PASSWORDS[:3], write_texts("Where is my parcel"))
    assert name_topics(descriptions, {0: "Password reset"})[0] == "Exchange rate"


def test_descriptions_do_not_depend_on_document_order(monkeypatch):
    monkeypatch.setattr(text_sample, "MAX_TOPIC_DOCUMENTS", 5)
    documents = [(text, 0) for text in RATES + [text.title() for text in RATES]]
    documents += [(text, 1) for text in PASSWORDS]
    results = []
    for seed in range(4):
        random.Random(seed).shuffle(documents)
        descriptions = describe_labelling(*zip(*documents, strict=True))
        results.append([description.name_candidates for description in descriptions.values()])
    assert all(results[0])
    assert results == [results[0]] * 4


def test_only_a_bounded_sample_of_texts_is_read(monkeypatch):
    monkeypatch.setattr(text_sample, "MAX_TOPIC_DOCUMENTS", 5)
    texts, vectorizer = [f"parcel a{n} a{n + 1}" for n in range(50)], TextVectorizer()
    collection = deduplicate_rows(vectorizer.fit_transform(texts))
    requests = []

    def read_texts(indices):
        requests.append(indices)
        return [texts[index] for index in indices]

    source = TextSource(vectorizer.settings_, read_texts)
    describe_clusters(collection, np.arange(50) % 2, vectorizer.vocabulary_, texts=source)
    [indices] = requests
    assert (len(indices), indices) == (10, sorted(indices))


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.integers(-1, 5), min_size=16, max_size=16))
def test_any_labelling_gets_distinct_names_from_its_documents(labels):
    texts = RATES[:6] + PASSWORDS[:6] + RATES[:3] + [""]
    names = name_topics(describe_labelling(texts, labels))
    assert len({name.casefold() for name in names.values()}) == max(labels) + 1
    for label, name in names.items():
        own_texts = [text for text, own in zip(texts, labels, strict=True) if own == label]
        assert f"topic {label}" in name or find_attested_names([name], [own_texts])


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        (["identity", "verify", "verification", "id"], "identity, verify, id"),
        (["israel", "israeli", "car", "card", "peace"], "israel, car, card"),
        (["top up", "top", "fee"], "top up, fee"),
        (["居", "平", "均价", "折", "开盘", "现房"], "均价, 开盘, 现房"),
        (["x", "matrix"], "matrix, x"),
        (["2", "17", "350", "41"], "2, 17, 350"),
    ],
)
def test_term_name_skips_variants_and_single_characters(terms, expected):
    assert name_topics({1: Description(terms, 0, [])}) == {1: expected}


def test_term_name_is_retained_only_while_all_its_terms_lead():
    descriptions = {
        1: Description(["car", "bike", "space", "nasa"], 0, []),
        2: Description(["courier", "lost", "late", "parcel"], 0, []),
    }
    names = name_topics(descriptions, {1: "jpl, orbit, nasa", 2: "parcel, late, lost"})
    assert names == {1: "car, bike, space", 2: "parcel, late, lost"}


def test_new_topic_does_not_take_the_words_of_a_retained_name():
    description = Description(["charge", "battery"], 0, [])
    names = name_topics({1: description, 2: description}, {2: "battery, charge"})
    assert names == {1: "charge, battery, topic 1", 2: "battery, charge"}


def test_topic_has_changed_if_it_gains_or_loses_half_of_its_leading_terms():
    space, mixed = ["orbit", "nasa", "moon", "jpl"], ["car", "bike", "ride", "ford", "orbit"]
    assert has_topic_changed(space, mixed)
    assert not has_topic_changed(space, ["moon", "shuttle", "orbit", "nasa"])
    assert not has_topic_changed([], mixed)  # erasure clears the terms of earlier fits


def test_name_is_attested_only_if_each_whole_phrase_occurs():
    batches = [["Anna has a CAR LOAN", "Schmidt, Annabel", "Anna"], ["Schmidt", "我的信用卡账单"]]
    attested = {"Car loan", "Car loan and Schmidt", "loan, anna", "信用卡"}
    missing = {"Anna Schmidt", "Car loan and escrow", "Ann", "Bel", "信用账单"}
    assert find_attested_names(attested | missing, batches) == attested
