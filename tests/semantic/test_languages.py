import numpy as np
import pytest

from dccc_core.results import DeduplicatedCounts
from dccc_core.semantic.languages import Languages, select_main_language
from tests.synthetic_documents import group_by_topic, write_jsonl

FRAMES = {
    "english": "We would like to know what has happened with the {} and the {} and the {}",
    "german": "Wir möchten gerne wissen, was mit {} und {} und {} eigentlich geschehen ist",
}
WORDS = {
    "english": ["parcel courier warehouse shipment", "invoice refund payment receipt"],
    "german": ["Paket Bote Lager Sendung", "Rechnung Erstattung Zahlung Quittung"],
}


def make_mixed_documents():
    rng = np.random.default_rng(0)
    return [
        {"id": f"{subject}-{language}-{index}", "text": frame.format(*rng.choice(words.split(), 3))}
        for language, frame in FRAMES.items()
        for subject, words in enumerate(WORDS[language])
        for index in range(50 if language == "english" else 40)
    ]


@pytest.fixture
def source(tmp_path):
    return write_jsonl(tmp_path / "mixed.jsonl", make_mixed_documents())


@pytest.fixture
def bilingual_encoder(toy_encoder):
    """Translations share an axis, but the language dominates a vector, as in a real model."""
    axes = {
        word: 2 + index for index, frame in enumerate(FRAMES.values()) for word in frame.split()
    }
    for subjects in WORDS.values():
        axes |= {word: index for index, words in enumerate(subjects) for word in words.split()}
    toy_encoder.topic_by_word = axes
    return toy_encoder


def test_topics_follow_subject_and_are_described_in_main_language(dccc, source, bilingual_encoder):
    result = dccc.run(source, "--k", 2, "--semantic")
    topic_by_id = dccc.get_topic_by_id()
    assert group_by_topic(topic_by_id) == group_by_topic({key: key[0] for key in topic_by_id})
    assert not [note for note in result["notes"] if "language" in note]
    terms = {term for topic in dccc.run_json("topics") for term in topic["terms"]}
    assert {"parcel", "invoice"} <= terms
    assert not {term.lower() for term in terms} & set(" ".join(WORDS["german"]).lower().split())
    [prediction] = dccc.run_json("predict", FRAMES["german"].format("Paket", "Lager", "Bote"))
    assert prediction["topic_id"] == topic_by_id["0-english-0"]
    assert dccc.run_json("verify")["ok"]


def test_run_on_words_says_that_topics_follow_languages(dccc, source):
    [note] = [note for note in dccc.run(source, "--k", 2)["notes"] if "language" in note]
    assert "(English, German)" in note and "--semantic" in note


def test_english_model_on_other_languages_gets_note(dccc, source, bilingual_encoder):
    result = dccc.run(source, "--k", 2, "--semantic-model", "Xenova/all-MiniLM-L6-v2")
    assert any("reads only English" in note for note in result["notes"])


def test_topic_with_few_documents_in_main_language_keeps_all_documents():
    collection = DeduplicatedCounts(None, None, np.arange(40))
    labels, row_labels = np.arange(40) // 20, np.repeat([0, 1, 0], [10, 28, 2])
    selected = select_main_language(
        collection, labels, Languages(["english", "german"], row_labels), "english"
    )
    assert selected.tolist() == [0] * 10 + [-1] * 10 + [1] * 20
