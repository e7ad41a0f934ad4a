import random

import pytest
import stopwordsiso

from dccc_core.errors import InputError
from dccc_core.text.language import CODES, detect_language, detect_main_languages, resolve_language

SENTENCES = {
    "english": "My parcel has not arrived yet",
    "german": "Mein Paket ist noch nicht angekommen",
    "french": "Mon colis n'est pas encore arrivé",
    "spanish": "Mi paquete todavía no ha llegado",
    "russian": "Моя посылка ещё не пришла",
    "turkish": "Kargom hâlâ gelmedi, ne zaman gelecek",
    "hindi": "मेरा पार्सल अभी तक नहीं आया है",
    "chinese": "我的包裹還沒有到",
    "japanese": "荷物がまだ届いていません",
    "other": "என் பார்சல் இன்னும் வரவில்லை",
}


@pytest.mark.parametrize("language", SENTENCES)
def test_language_is_detected_from_one_short_text(language):
    assert detect_language([SENTENCES[language]]) == language


@pytest.mark.parametrize(
    ("language", "count", "is_listed"),
    [("other", 8, False), ("other", 30, True), ("german", 8, True)],
)
def test_unsupported_language_needs_a_larger_share(language, count, is_listed):
    languages = [language] * count + ["english"] * (100 - count)
    texts = [f"{SENTENCES[name]} {number}" for number, name in enumerate(languages)]
    assert detect_main_languages(texts) == ["english", *[language] * is_listed]


def test_majority_wins_and_copies_count_once():
    german = [f"{SENTENCES['german']} {number}" for number in range(5)]
    assert detect_language([SENTENCES["english"]] * 1000 + german) == "german"


def test_tie_is_independent_of_order():
    texts = [SENTENCES["german"], SENTENCES["french"]]
    assert detect_language(texts) == detect_language(texts[::-1])


@pytest.mark.parametrize(
    "texts",
    [
        [],
        ["", "😀", "\0\ud800"],
        [" ".join(f"w{n}" for n in random.Random(s).sample(range(9999), 20)) for s in range(50)],
        ["for (int i = 0; i < n; i++) { sum += x[i]; }", "SELECT id FROM users;", "ls -la /etc"],
    ],
    ids=["nothing", "no letters", "encoded tokens", "code"],
)
def test_text_in_no_language_is_read_as_english(texts):
    assert detect_language(texts) == "english"


@pytest.mark.parametrize(
    ("given", "name"),
    [("German", "german"), (" DE ", "german"), ("pt_BR", "portuguese"), ("nb", "norwegian")],
)
def test_language_is_given_by_name_or_code(given, name):
    assert resolve_language(given) == name


def test_unknown_language_is_refused_with_the_choices():
    with pytest.raises(InputError, match=r"'klingon'.*german.*'other'"):
        resolve_language("klingon")


def test_every_listed_language_has_stop_words():
    assert set(CODES.values()) <= stopwordsiso.langs()
