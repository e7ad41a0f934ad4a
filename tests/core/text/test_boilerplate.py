import random
import textwrap

import numpy as np
import pytest

from dccc_core import TextVectorizer
from dccc_core.errors import InputError
from dccc_core.text import patterns
from dccc_core.text.boilerplate import Boilerplate, find_removed_spans, strip_texts
from dccc_core.text.passages import learn_boilerplate
from dccc_core.text.sampling import sample_texts
from dccc_core.text.shingles import list_shingles, scan_tokens

DISCLAIMER = (
    "This message is confidential and intended solely for the named recipient. "
    "If it reached you in error, notify the sender and delete every copy."
)
BANNER = "CAUTION: external sender. Do not open attachments unless you expect them."
CHINESE_DISCLAIMER = "本邮件含有保密信息，仅限收件人使用。如果您错收了本邮件，请立即删除。"
NAMES = ["Quill", "Brandt", "Osei", "Marlow", "Ito", "Ferreira"]
LATIN_WORDS = [f"{a}{b}o{c}a" for a in "bdfgk" for b in "lrn" for c in "mpstvz"]
HAN_WORDS = [chr(0x5400 + index) + chr(0x5600 + index) for index in range(90)]


def make_texts(count=300, topic_count=3, words=LATIN_WORDS, separator=" "):
    """Text `index` has words of topic `index % topic_count` only."""
    generator = random.Random(0)
    return [
        separator.join(generator.choices(words[index % topic_count :: topic_count], k=10)) + "."
        for index in range(count)
    ]


def append_to_fifth(texts, make_footer):
    return [
        f"{text} {make_footer(index)}" if index % 5 == 0 else text
        for index, text in enumerate(texts)
    ]


def learn_and_strip(texts):
    return strip_texts(texts, learn_boilerplate(texts)[0])


def format_signature(index):
    name = random.Random(index).choice(NAMES)
    signature = f"Kind regards, {name}, Customer Care. Case {index} is with {name} from Leeds."
    return textwrap.fill(f"{signature} {DISCLAIMER}", 30 + index % 47, subsequent_indent="> ")


@pytest.mark.parametrize(
    "make_footer",
    [
        lambda index: DISCLAIMER,
        lambda index: DISCLAIMER.upper() if index % 2 else DISCLAIMER,
        lambda index: "Sent from my phone",
        format_signature,
        lambda index: f"{DISCLAIMER} Regards, {NAMES[index % 6]} {LATIN_WORDS[index % 89].title()}",
        lambda index: f"{NAMES[index % 6]} {LATIN_WORDS[index % 89].title()}\n{DISCLAIMER}",
    ],
    ids=["constant", "case", "short", "name, number and wrapping", "name last", "name first"],
)
def test_footer_is_removed_and_other_text_stays(make_footer):
    texts = make_texts()
    assert learn_and_strip(append_to_fifth(texts, make_footer)) == texts


def test_name_before_a_footer_is_removed_but_a_common_last_word_stays():
    texts = [
        f"{text[:-1]} account." if n % 2 else f"account {text}"
        for n, text in enumerate(make_texts(600))
    ]
    assert learn_and_strip(append_to_fifth(texts, lambda index: DISCLAIMER)) == texts
    signed = append_to_fifth(texts, lambda index: f"{NAMES[index // 15 % 3]} | {DISCLAIMER}")
    assert learn_and_strip(signed) == texts


def test_chinese_footer_is_removed():
    texts = make_texts(words=HAN_WORDS, separator="")
    mails = append_to_fifth(texts, lambda index: textwrap.fill(CHINESE_DISCLAIMER, 9 + index % 7))
    assert [text.strip("。. ") for text in learn_and_strip(mails)] == [t[:-1] for t in texts]


def test_banner_and_footer_with_overlapping_documents_are_both_listed():
    texts = make_texts()
    mails = [
        f"{BANNER * (index % 10 < 3)}\n{text}\n{DISCLAIMER * (0 < index % 10 < 6)}".strip()
        for index, text in enumerate(texts)
    ]
    vectorizer = TextVectorizer().fit(mails)
    assert [(p.text, p.share) for p in vectorizer.passages_] == [(DISCLAIMER, 0.5), (BANNER, 0.3)]
    assert vectorizer.strip_texts(mails) == texts


def test_short_text_between_banner_and_footer_stays():
    mails = [f"{BANNER}\n{text}\n{DISCLAIMER}" for text in make_texts()]
    vectorizer = TextVectorizer().fit(mails)
    assert vectorizer.strip_texts([f"{BANNER}\nRefund please\n{DISCLAIMER}"]) == ["Refund please"]


def test_subject_before_a_banner_stays():
    texts = make_texts()
    stripped = learn_and_strip([f"{text.split()[0].title()}\n{BANNER}\n{text}" for text in texts])
    assert stripped == [f"{text.split()[0].title()} ... {text}" for text in texts]


def test_auto_reply_is_removed_only_where_it_is_quoted():
    replies = [f"We have received request {n} and will reply within two days." for n in range(100)]
    mails = append_to_fifth(make_texts(), lambda index: replies[index % 100])
    assert learn_and_strip(mails + replies) == make_texts() + replies


def test_listed_passage_has_no_varying_value():
    _, described = learn_boilerplate(append_to_fifth(make_texts(), format_signature))
    [passage] = described.passages
    assert passage.text.replace("> ", "").startswith("Kind regards, … Customer Care. Case … is")


@pytest.mark.parametrize("topic_count", [2, 3, 9])
@pytest.mark.parametrize("phrase", ["My card has not arrived.", BANNER])
def test_phrase_of_one_topic_stays(topic_count, phrase):
    texts = [
        f"{phrase} {text}" if index % topic_count == 0 and index % 5 else text
        for index, text in enumerate(make_texts(topic_count=topic_count))
    ]
    assert learn_and_strip(texts) == texts


def test_template_for_the_whole_text_stays():
    generator = random.Random(0)
    templates = [
        "Disk usage on {} is above the limit of {} percent for volume {}",
        "The certificate of {} expires in {} days and was issued to {}",
    ]
    texts = [
        templates[index % 2].format(generator.choice(LATIN_WORDS), index, generator.choice(NAMES))
        for index in range(300)
    ]
    assert learn_and_strip(texts) == texts


def test_text_that_is_only_a_passage_stays_and_so_do_a_few_of_its_words():
    boilerplate, _ = learn_boilerplate(append_to_fifth(make_texts(), lambda index: DISCLAIMER))
    texts = [DISCLAIMER, "How do I delete every copy of my data?", ""]
    assert strip_texts(texts, boilerplate) == texts


def test_row_order_and_duplicates_have_no_effect():
    texts = append_to_fifth(make_texts(), format_signature)
    shuffled = random.Random(1).sample(texts + texts[:40] * 3, len(texts) + 120)
    (first, first_passages), (second, second_passages) = map(learn_boilerplate, (texts, shuffled))
    assert first_passages == second_passages
    assert np.array_equal([first.hashes, first.passage_ids], [second.hashes, second.passage_ids])


def test_sample_is_independent_of_order_across_batches():
    texts = [f"text {index}" for index in range(25_000)]
    assert sample_texts(texts, 50) == sample_texts(reversed(texts), 50)
    assert len(sample_texts(texts, 50)) == 50


def test_spans_are_disjoint_and_independent_of_other_texts():
    boilerplate, _ = learn_boilerplate(append_to_fifth(make_texts(), format_signature), ["x+"])
    generator = random.Random(2)
    parts = [
        DISCLAIMER,
        format_signature(3),
        "😀",
        "\ud800",
        "\0",
        "\n",
        "a@b.org",
        "xx",
        "é",
        "中",
    ]
    texts = [" ".join(generator.choices(parts, k=generator.randrange(6))) for _ in range(100)]
    assert strip_texts(texts, boilerplate) == [strip_texts([t], boilerplate)[0] for t in texts]
    for text in texts:
        offsets = np.ravel(find_removed_spans(text, boilerplate))
        assert (np.diff(offsets) > 0).all()
    text = f"😀 My parcel is late. {DISCLAIMER} It was due."
    [(start, end)] = find_removed_spans(text, boilerplate)
    assert text[start:end] == DISCLAIMER


@pytest.mark.parametrize(
    "texts",
    [
        [],
        ["one"],
        [" " * n for n in range(9)],
        [f"Same six words in every text {n}" for n in range(9)],
    ],
)
def test_degenerate_corpus_has_no_boilerplate(texts):
    assert not learn_boilerplate(texts)[0]


def test_stored_shingle_hashes_are_unchanged():
    assert list_shingles(scan_tokens(["Kind regards", "谢谢合作"])).hashes.tolist() == [
        17231071796290650112,
        17231071796290715648,
        5856745580111986688,
        5856745580112052224,
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "See https://example.com/a?utm_source=mail&b=1.",
            ["https://example.com/a?utm_source=mail&b=1"],
        ),
        ("请看www.example.cn/help然后回复", ["www.example.cn/help"]),
        (
            "Ask first.last+tag@mail.example.org, or @helper_1",
            ["first.last+tag@mail.example.org", "@helper_1"],
        ),
        (
            "<@U024BE7LH> in <#C024BE7LR|general> :slightly_smiling_face:",
            ["<@U024BE7LH>", "<#C024BE7LR|general>", ":slightly_smiling_face:"],
        ),
        ("std::vector::size at 10:30:15 in ASP.NET, key:value:other, 5 @ 3, awww.", []),
    ],
)
def test_links_addresses_and_chat_ids_are_removed(text, expected):
    assert [text[start:end] for start, end in find_removed_spans(text)] == expected


def test_vectorizer_counts_are_those_of_the_clean_texts():
    texts = make_texts()
    mails = append_to_fifth(texts, lambda index: f"{DISCLAIMER} https://example.com/unsubscribe")
    vectorizer, expected = TextVectorizer(), TextVectorizer().fit_transform(texts).toarray()
    assert np.array_equal(vectorizer.fit_transform(mails).toarray(), expected)
    assert np.array_equal(vectorizer.transform(mails).toarray(), expected)
    words = TextVectorizer(keep_boilerplate=True).fit(mails).get_feature_names_out()
    assert "confidential" in words
    assert "unsubscribe" not in words


def test_language_is_detected_without_the_banner():
    generator = random.Random(0)
    sentence = "die Rechnung ist nicht angekommen und ich möchte mein Geld zurück bitte"
    words = sentence.split()
    texts = [f"{DISCLAIMER} {BANNER} {' '.join(generator.sample(words, 8))}" for _ in range(60)]
    assert TextVectorizer().fit(texts).language_ == "german"
    assert TextVectorizer(keep_boilerplate=True).fit(texts).language_ == "english"


def test_strip_patterns_match_per_line_and_no_phrase_spans_them():
    texts = ["Queue: billing\ncredit SECRET card", "credit card\nQueue: billing", "credit card"]
    vectorizer = TextVectorizer(
        phrases=True, keep_boilerplate=True, strip=["^Queue:.*$", "SECRET|"]
    )
    assert vectorizer.fit_transform(texts).toarray().tolist() == [[1, 1, 0], [1, 1, 1], [1, 1, 1]]
    assert [passage.share for passage in vectorizer.passages_] == [2 / 3, 1 / 3]


def test_invalid_pattern_is_an_input_error():
    with pytest.raises(InputError, match=r"'\(a' is not a valid regular expression: missing \)"):
        TextVectorizer(strip=["(a"]).fit(["a b", "a b"])
    with pytest.raises(InputError, match="strip must be a list"):
        TextVectorizer(strip="abc").fit(["a b", "a b"])


def test_catastrophic_backtracking_is_an_input_error(monkeypatch):
    monkeypatch.setattr(patterns, "TIMEOUT_SECONDS", 0.01)
    with pytest.raises(InputError, match="exceeded the timeout"):
        strip_texts(["a" * 60 + "!"], Boilerplate((r"(a|aa)+$",)))
