"""Shards, their merging, and the transformer over them."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from dccc_core import TextVectorizer
from dccc_core.errors import InputError
from dccc_core.text import tokens, vectorizer
from dccc_core.text.counts import TextSettings
from dccc_core.text.language import CODES
from dccc_core.text.merge import merge_shards, project_counts
from dccc_core.text.preprocess import count_words, parse_count_rows

ENGLISH = TextSettings("english")
TICKETS = [
    "The deliveries are late, and my delivery is late",
    "Late deliveries again",
    "Batteries leak",
    "My battery and the spare batteries leak",
]
WORDS = (
    "the der und die war battery Batteries deliver delivered c++ 42 . 手机 電腦 电脑 カード café"
)
ANY_TEXT = st.text(st.characters(), max_size=12)
TEXTS = st.lists(st.lists(st.sampled_from(WORDS.split()) | ANY_TEXT).map(" ".join), max_size=8)
quick = settings(derandomize=True, deadline=None, database=None, max_examples=40)


def is_same_matrix(left, right):
    return left.shape == right.shape and (left != right).nnz == 0


def test_columns_are_stems_named_by_most_frequent_spelling():
    text = TextVectorizer()
    counts = text.fit_transform(TICKETS)
    assert text.get_feature_names_out().tolist() == ["batteries", "deliveries", "late", "leak"]
    assert counts.toarray().tolist() == [[0, 2, 2, 0], [0, 1, 1, 0], [1, 0, 0, 1], [2, 0, 0, 1]]


def test_german_corpus_has_no_articles_among_its_terms():
    texts = ["Der Akku und die Lampe sind kaputt", "Die Lampe und der Akku fehlen noch"]
    text = TextVectorizer().fit(texts)
    assert text.language_ == "german"
    assert text.get_feature_names_out().tolist() == ["akku", "lampe"]


@quick
@given(TEXTS, st.booleans(), st.data())
def test_sharding_and_row_order_change_nothing(texts, phrases, data):
    texts = [*texts, "spare part", "spare parts"]
    text = TextVectorizer(phrases=phrases)
    expected = text.fit_transform(texts)
    order = data.draw(st.permutations(range(len(texts))))
    cuts = sorted(data.draw(st.lists(st.integers(0, len(texts)), max_size=4)))
    shuffled = [texts[row] for row in order]

    shards = (count_words(shuffled[a:b], text.settings_) for a, b in pairwise([0, *cuts, None]))
    counts, vocabulary = merge_shards(shards)

    assert vocabulary == text.vocabulary_
    assert is_same_matrix(counts, expected[order])
    assert counts.has_canonical_format
    assert is_same_matrix(text.transform(shuffled), counts)


@quick
@given(TEXTS, st.sampled_from(sorted(CODES)), st.data())
def test_taking_rows_leaves_no_word_of_the_others(texts, language, data):
    rows = [row for row in range(len(texts)) if data.draw(st.booleans())]
    taken = count_words(texts, TextSettings(language)).take(rows)
    alone = count_words([texts[row] for row in rows], TextSettings(language))
    assert (taken.words, taken.terms) == (alone.words, alone.terms)
    assert taken.term_indices.tolist() == alone.term_indices.tolist()
    assert is_same_matrix(taken.counts, alone.counts)


def test_merged_shards_match_direct_count(monkeypatch):
    monkeypatch.setattr(vectorizer, "_SHARD_CHARACTERS", 400)
    monkeypatch.setattr(tokens, "_BLOCK_TEXTS", 3)
    draws = np.random.default_rng(0).zipf(1.3, (60, 12))
    documents = [[f"w{rank}" for rank in row] for row in draws] + [["w1"] * 300]
    spread = Counter(word for words in documents for word in set(words))
    terms = sorted(word for word in spread if spread[word] > 1)

    text = TextVectorizer()
    counts = text.fit_transform(map(" ".join, documents))

    assert text.vocabulary_.terms == terms
    assert counts.toarray().tolist() == [list(map(words.count, terms)) for words in documents]


def test_projection_counts_the_tokens_that_the_vocabulary_lacks():
    _, vocabulary = merge_shards([count_words(TICKETS, ENGLISH)])
    counts, unknown = project_counts(
        count_words(["a leaking zebra, zebras", ""], ENGLISH), vocabulary
    )
    assert counts.toarray().tolist() == [[0, 0, 0, 1], [0, 0, 0, 0]]
    assert unknown.tolist() == [2, 0]


def test_precomputed_counts_are_not_preprocessed():
    counts, vocabulary = merge_shards(
        [parse_count_rows(["the\t2\t17\t0.5", "", "17\t300\tthe\t1\tx\t1"])]
    )
    assert vocabulary.words == ["17", "the"]
    assert counts.toarray().tolist() == [[0.5, 2], [0, 0], [300, 1]]


@pytest.mark.parametrize("row", ["term", "term\tmany", "term\t-1", "term\tnan"])
def test_invalid_precomputed_count_is_rejected(row):
    with pytest.raises(InputError, match="matrix row"):
        parse_count_rows([row])


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ([], "no documents"),
        (["battery"], "only one document"),
        (["the and of", "123 456", "😀 😀", "the 123 😀"], "stop words, digits, symbols or emoji"),
        (["battery", "delivery"], "more than one"),
        ("one string", "got str"),
        (["battery", None], "Item 1"),
    ],
)
def test_unusable_corpus_is_refused_with_its_cause(texts, cause):
    with pytest.raises(InputError, match=cause):
        TextVectorizer().fit(texts)


def test_vectorizer_works_in_a_cloned_pipeline():
    pipeline = clone(make_pipeline(TextVectorizer("en", stop_words=["leaks"]), MultinomialNB()))
    pipeline.fit(TICKETS, ["post", "post", "power", "power"])
    assert pipeline.predict(["one battery", "a delivery"]).tolist() == ["power", "post"]
    assert pipeline[:-1].get_feature_names_out().tolist() == ["batteries", "deliveries", "late"]


def test_transform_needs_a_fit():
    with pytest.raises(NotFittedError):
        TextVectorizer().transform(TICKETS)
