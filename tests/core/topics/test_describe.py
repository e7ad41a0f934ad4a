import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from dccc_core.results import DeduplicatedCounts
from dccc_core.text.counts import Vocabulary
from dccc_core.topics.describe import describe_clusters

DELIVERIES = [f"please parcel {word}" for word in ("late", "lost", "late courier", "courier")]
BATTERIES = [f"please battery {word}" for word in ("drains", "hot", "drains charger", "charger")]


def describe_texts(*topics, confidence=None):
    """Describe topics given as lists of texts; input rows run through them in order."""
    texts = [text for topic in topics for text in topic]
    distinct = sorted(set(texts) - {""})
    words = sorted({word for text in distinct for word in text.split()})
    counts = [[text.split().count(word) for word in words] for text in distinct]
    row_of = np.array([distinct.index(text) if text else -1 for text in texts])
    collection = DeduplicatedCounts(
        csr_array(np.float32(counts)), np.bincount(row_of[row_of >= 0]), row_of
    )
    cluster = np.repeat(np.arange(len(topics)), [len(topic) for topic in topics])
    cluster[row_of < 0] = -1
    confidence = np.ones(len(texts)) if confidence is None else np.array(confidence)
    return describe_clusters(collection, cluster, Vocabulary(words, words), confidence)


def test_common_and_discriminating_terms_lead_and_shared_ones_are_left_out():
    deliveries, batteries = describe_texts(DELIVERIES, BATTERIES)
    assert deliveries.terms[:3] == ["parcel", "courier", "late"]
    assert batteries.terms[0] == "battery"
    assert "please" not in deliveries.terms + batteries.terms


def test_duplicates_do_not_change_descriptions():
    copies = ["parcel autoreply"] * 1000
    assert describe_texts(BATTERIES, DELIVERIES + copies) == describe_texts(
        BATTERIES, DELIVERIES + copies[:1]
    )


def test_a_huge_document_gives_neither_the_terms_nor_the_first_example():
    huge = "parcel late " + "minutes " * 5000 + " ".join(f"item{n}" for n in range(200))
    deliveries, _ = describe_texts([huge, *DELIVERIES], BATTERIES)
    assert deliveries.terms[:3] == ["parcel", "late", "courier"]
    assert deliveries.examples[0] != 0


def test_coherence_is_the_mean_npmi_of_the_terms():
    always, partly, never = describe_texts(["a b"], ["c d", "c"], ["e", "f"])
    assert always.coherence == pytest.approx(1)
    # Of five documents, two have c, one has d and one has both.
    assert partly.coherence == pytest.approx(math.log(0.2 / (0.4 * 0.2)) / -math.log(0.2))
    assert never.coherence == -1


def test_examples_are_input_rows_and_near_copies_are_shown_once():
    form = "order parcel late sorry team regards"
    topic = ["", f"{form} one", f"{form} two", "parcel lost courier"]
    examples = describe_texts(topic, BATTERIES)[0].examples
    assert sorted(examples) in ([1, 3], [2, 3])


def test_examples_come_from_the_confident_documents():
    topic = [f"parcel a{n} b{n}" for n in range(60)]
    confidence = [0.1] * 30 + [0.9] * 30 + [1] * len(BATTERIES)
    examples = describe_texts(topic, BATTERIES, confidence=confidence)[0].examples
    assert len(examples) == 5
    assert all(30 <= row < 60 for row in examples)


def test_examples_cover_the_subtopics():
    late = [f"parcel late delayed waiting a{n} b{n} c{n}" for n in range(30)]
    damaged = [f"parcel damaged crushed d{n} e{n} f{n} g{n}" for n in range(12)]
    examples = describe_texts(late + damaged, BATTERIES)[0].examples
    assert examples[0] < len(late)
    assert any(row >= len(late) for row in examples)


def test_single_topic_is_described_by_most_frequent_terms():
    (topic,) = describe_texts(DELIVERIES)
    assert set(topic.terms[:2]) == {"parcel", "please"}


texts = st.lists(st.sampled_from("abcdef"), min_size=1, max_size=6).map(" ".join)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(texts, min_size=1, max_size=12, unique=True), st.integers(1, 4))
def test_every_topic_is_described_from_its_own_documents(distinct, size):
    topics = [distinct[start : start + size] for start in range(0, len(distinct), size)]
    for topic, description in zip(topics, describe_texts(*topics), strict=True):
        assert description.terms
        assert set(description.terms) <= set(" ".join(topic).split())
        assert description.examples
        assert {distinct[row] for row in description.examples} <= set(topic)
        assert -1 <= description.coherence <= 1


def test_parts_of_a_chinese_word_are_left_out_unless_they_stand_alone():
    internet = [f"互联网 互联 联网 {word}" for word in ("手机", "软件", "手机 软件")]
    banks = ["银行 贷款", "银行 利率", "银行 利率 贷款", "银行 银行卡", "利率 银行 银行卡"]
    first, second = describe_texts(internet, banks)
    assert set(first.terms) == {"互联网", "手机", "软件"}
    assert {"银行", "银行卡"} <= set(second.terms)


def test_boilerplate_is_downweighted_but_two_word_name_is_not():
    footer = "confidential intended recipient notify sender delete"
    signed = [f"parcel late a{n} {footer}" for n in range(4)]
    signed += [f"lost b{n} {footer}" for n in range(4)] + ["parcel lost", "parcel c"]
    cities = [f"los angeles d{n}" for n in range(8)] + [f"traffic e{n}" for n in range(5)]
    deliveries, places = describe_texts(signed, cities)
    assert deliveries.terms[0] == "parcel"
    assert set(places.terms[:2]) == {"los", "angeles"}
