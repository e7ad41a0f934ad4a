"""Stemming with NLTK's Snowball stemmers."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache
from threading import Lock
from typing import Any

import pyarrow.compute as pc

from dccc_core.text.arrow import replace_where
from dccc_core.text.language import OTHER, SCRIPTS
from dccc_core.text.words import fold_spellings

# The stemmer for words that are not in the main language's script.
_DEFAULT_LANGUAGES = {"latin": "english", "cyrillic": "russian", "arabic": "arabic"}
# Every suffix that the English stemmer changes ends in one of these. Many rare words do not.
_ENGLISH_ENDING = "(s|e|y|ed|ing|er|ator|ion|ism|ic|ant|ent|al|ful|ll|li|nci|iti|ogi)$"
_OTHER_STEMMED_LETTER = "[\u0080-\u06ff]"
# About 100 MB. An evicted word is rare, so it is unlikely to recur.
_CACHE_SIZE = 500_000
# Stemming holds the GIL anyway. Serializing it lets each shard reuse the cached stems.
_STEMMING_LOCK = Lock()


def fold_words(words: Any) -> Any:
    return replace_where(pc.invert(pc.string_is_ascii(words)), fold_spellings, words)


def stem_words(words: Any, language: str) -> Any:
    """Return the stems of the folded `words` for the main `language`, as Arrow strings."""
    may_change = pc.ascii_is_alpha(words)
    if _get_script_language("latin", language) == "english":
        may_change = pc.and_(may_change, pc.match_substring_regex(words, _ENGLISH_ENDING))
    may_change = pc.or_(may_change, pc.match_substring_regex(words, _OTHER_STEMMED_LETTER))
    with _STEMMING_LOCK:
        stem = _create_cached_stemmer(language)
        return replace_where(may_change, lambda selected: list(map(stem, selected)), words)


def _get_script_language(script: str, language: str) -> str:
    return (
        language
        if SCRIPTS.get(language) == script or language == OTHER
        else _DEFAULT_LANGUAGES[script]
    )


@lru_cache(2)
def _create_cached_stemmer(language: str) -> Callable[[str], str]:
    latin, cyrillic, arabic = (
        _get_script_language(script, language) for script in _DEFAULT_LANGUAGES
    )

    @lru_cache(_CACHE_SIZE)
    def stem(word: str) -> str:
        if not word.isalpha():
            return word
        if word.isascii() or (last := max(word)) <= "\u024f":
            return _load_stemmer(latin)(word) or word
        if min(word) >= "\u0400" and last <= "\u045f":
            return _load_stemmer(cyrillic)(word) or word
        if min(word) >= "\u0600" and last <= "\u06ff":
            return _load_stemmer(arabic)(word) or word
        return word

    return stem


@contextmanager
def _ensure_home_variable() -> Iterator[None]:
    """Set HOME temporarily if the user has no home directory, or `import nltk` would raise."""
    with ExitStack() as stack:
        if os.path.expanduser("~") == "~":  # noqa: PTH111
            os.environ["HOME"] = os.devnull
            stack.callback(os.environ.pop, "HOME")
        yield


@cache
def _load_stemmer(language: str) -> Callable[[str], str]:
    # Lazy import: NLTK loads scipy.stats and scikit-learn, which takes about a second.
    with _ensure_home_variable():
        from nltk.stem.snowball import ArabicStemmer, SnowballStemmer

    if language not in SnowballStemmer.languages:
        return str
    stem: Callable[[str], str] = SnowballStemmer(language).stem
    if language == "arabic":
        # ArabicStemmer keeps state between calls, so each word needs a new instance.
        return lambda word: ArabicStemmer().stem(word)
    return stem
