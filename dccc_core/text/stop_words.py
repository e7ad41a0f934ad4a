"""Stop word filtering."""

from collections import defaultdict
from functools import cache
from typing import Any

import numpy as np
import stopwordsiso
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dccc_core.text.arrow import is_in, to_string_array
from dccc_core.text.counts import TextSettings, count_matrix
from dccc_core.text.language import CODES
from dccc_core.text.stems import fold_words, stem_words
from dccc_core.text.stop_lists import ENGLISH, MISSING_WORDS, TOPIC_WORDS
from dccc_core.text.tokens import Tokens, tokenize
from dccc_core.text.words import GAP, fold_spellings, normalize_text

# English occurs in most corpora, and the other languages have distinct scripts.
_DEFAULT_LANGUAGES = ("english", "arabic", "chinese", "hindi", "japanese", "russian")
# One match is not enough: "car" and "war" are stop words in French and German.
_MIN_FOREIGN_WORDS = 2


def find_stop_tokens(
    tokens: Tokens, folded: Any, terms: Any, settings: TextSettings
) -> NDArray[np.bool_]:
    """Return a mask of the stop tokens. `folded` and `terms` align with `tokens.words`."""
    is_default = is_in(folded, _load_default_stop_words(settings.language))
    is_stop_word = is_default
    if settings.stop_words:
        is_stop_word = is_default | is_in(terms, _stem_custom_stop_words(settings))
    return is_stop_word[tokens.ids] | _find_foreign_stop_tokens(tokens, folded, is_default)


def _stem_custom_stop_words(settings: TextSettings) -> Any:
    """Stem the custom stop words, both segmented and whole: segmentation depends on context."""
    tokens = tokenize(settings.stop_words, settings.language, stop_words=settings.stop_words)
    words = tokens.words.to_pylist()
    words += map(normalize_text, settings.stop_words)
    return stem_words(fold_words(to_string_array(words)), settings.language)


def _find_foreign_stop_tokens(
    tokens: Tokens, folded: Any, is_default: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Mask another language's stop words in documents where they outnumber default ones."""
    languages_by_word = _index_languages_by_stop_word()
    foreign = is_in(folded, _load_all_stop_words()) & ~is_default
    listed = np.zeros((foreign.sum(), len(CODES)), bool)
    for row, word in enumerate(folded.filter(foreign).to_pylist()):
        listed[row, languages_by_word[word]] = True

    indices = np.flatnonzero(foreign[tokens.ids])
    rows = (np.cumsum(foreign) - 1)[tokens.ids[indices]]
    starts = np.searchsorted(indices, tokens.starts)
    counts = count_matrix(np.ones(len(rows)), rows, starts, len(listed))
    distinct = (counts.sign() @ csr_array(listed)).toarray()
    best = distinct.argmax(axis=1)

    documents = np.repeat(np.arange(len(best)), np.diff(starts))
    in_best = listed[rows, best[documents]]
    foreign_counts = np.bincount(documents[in_best], minlength=len(best))
    default_counts = np.diff(np.searchsorted(np.flatnonzero(is_default[tokens.ids]), tokens.starts))
    is_foreign = (distinct.max(axis=1) >= _MIN_FOREIGN_WORDS) & (foreign_counts > default_counts)
    stopped = np.zeros(len(tokens.ids), bool)
    stopped[indices] = in_best & is_foreign[documents]
    return stopped


@cache
def _load_default_stop_words(language: str) -> Any:
    """Return the default stop words and `GAP`, so that source code does not look foreign."""
    return to_string_array(
        [GAP, *(word for name in (language, *_DEFAULT_LANGUAGES) for word in _load_stop_list(name))]
    )


@cache
def _load_all_stop_words() -> Any:
    return to_string_array(list(_index_languages_by_stop_word()))


@cache
def _index_languages_by_stop_word() -> dict[str, list[int]]:
    languages = defaultdict(list)
    for index, language in enumerate(CODES):
        for word in _load_stop_list(language):
            languages[word].append(index)
    return dict(languages)


@cache
def _load_stop_list(language: str) -> set[str]:
    if language == "english":
        return set(ENGLISH.split())
    words = stopwordsiso.stopwords(CODES.get(language, "")) | {
        *MISSING_WORDS.get(language, "").split()
    }
    words -= {*TOPIC_WORDS.get(language, "").split()}
    return set(fold_spellings(normalize_text("\n".join(words)).splitlines()))
