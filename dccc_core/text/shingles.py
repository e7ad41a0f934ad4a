"""Hashes the word sequences (shingles) by which repeated passages are recognized.

Case, punctuation, line breaks and words with digits do not affect a hash. Stored artifacts contain
these hashes, so a change to them is a change of the store's format.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from dccc_core.linalg.kernels import compile_kernel

# A token is a word, or one character of a script without spaces. Its width makes lengths
# comparable between scripts: a word equals two Chinese characters or four Thai letters.
WORD_WIDTH = 4
_LONG_WIDTH = 6 * WORD_WIDTH
_SHORT_WIDTH = 2 * WORD_WIDTH
# From this width, a capital letter can start a sentence: a table cell may lack the line break.
_MIN_CAPITALIZED_WIDTH = 4 * WORD_WIDTH

# Character classes. Those up to _UPPERCASE can be part of a word.
_SYMBOL, _STOP, _IDENTIFIER, _LETTER, _UPPERCASE, _SPACE, _BREAK, _IDEOGRAPH, _UNSPACED = range(9)
_CLASS_PATTERNS = {
    _LETTER: r"[\p{L}\p{M}]+",
    _UPPERCASE: r"\p{Lu}+",
    _IDENTIFIER: r"[\p{N}@/]+",
    _STOP: r"[.:;!?|।؟]+",
    _SPACE: r"[\s，、（）「」“”【】《》]+",
    _BREAK: r"[\n\r\t。：；！？]+",
    _IDEOGRAPH: r"[\p{Han}\p{Hiragana}\p{Katakana}ー]+",
    _UNSPACED: r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]+",
}
_TABLE_SIZE = 0x10000
_CASED_LIMIT = 0x2000
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_FILTER_SHIFT = np.uint64(44)
_FILTER_SIZE = 2**20
# The low bits of a shingle's hash are zero, so that a row index can be packed into them.
ROW_BITS = np.uint64(16)
# The lowest bit above them is set for an anchor: a long shingle, or a whole short sentence.
_ANCHOR_BIT = np.uint64(1) << ROW_BITS
_HASH_MASK = ~(_ANCHOR_BIT + _ANCHOR_BIT - np.uint64(1))


class TokenSpans(NamedTuple):
    """The tokens of several texts, in order."""

    hashes: NDArray[np.uint64]
    rows: NDArray[np.int32]
    starts: NDArray[np.int32]  # character offsets within the row's text
    ends: NDArray[np.int32]
    widths: NDArray[np.uint8]
    is_sentence_start: NDArray[np.bool_]
    is_capitalized: NDArray[np.bool_]


class Shingles(NamedTuple):
    hashes: NDArray[np.uint64]
    starts: NDArray[np.int32]  # token indices
    ends: NDArray[np.int32]  # exclusive


def scan_tokens(texts: Sequence[str]) -> TokenSpans:
    encoded = "\n".join([*texts, ""]).encode("utf-32-le", "surrogatepass")
    offsets = np.cumsum([0, *(len(text) + 1 for text in texts)])
    return TokenSpans(*_scan_tokens(np.frombuffer(encoded, np.uint32), offsets, *_build_tables()))


def list_shingles(tokens: TokenSpans, hashes: NDArray[np.uint64] | None = None) -> Shingles:
    """Return the shingles of `tokens`: all of them, or those that are in `hashes`."""
    hash_filter = np.full(_FILTER_SIZE, hashes is None)
    if hashes is not None:
        hash_filter[hashes >> _FILTER_SHIFT] = True
    shingles = Shingles(
        *_list_shingles(
            tokens.hashes,
            tokens.rows,
            tokens.widths,
            tokens.is_sentence_start,
            tokens.is_capitalized,
            hash_filter,
        )
    )
    if hashes is None:
        return shingles
    is_listed = np.isin(shingles.hashes, hashes)
    return Shingles._make(column[is_listed] for column in shingles)


def is_anchor(hashes: NDArray[np.uint64]) -> NDArray[np.bool_]:
    """Return a mask of the shingles that are specific enough to identify a passage."""
    return np.asarray(hashes & _ANCHOR_BIT != 0)


@cache
def _build_tables() -> tuple[NDArray[np.uint8], NDArray[np.uint32]]:
    """Return the class and the lowercase form of each character of the Basic Multilingual Plane."""
    lowercase = np.arange(_TABLE_SIZE, dtype=np.uint32)
    characters = lowercase.tobytes().decode("utf-32-le", "surrogatepass")
    classes = np.full(_TABLE_SIZE, _SYMBOL, np.uint8)
    for character_class, pattern in _CLASS_PATTERNS.items():
        for match in regex.finditer(pattern, characters):
            classes[match.start() : match.end()] = character_class
    lowercase[:_CASED_LIMIT] = [ord(letter.lower()[0]) for letter in characters[:_CASED_LIMIT]]
    return classes, lowercase


@compile_kernel
def _scan_tokens(
    codes: NDArray[np.uint32],
    offsets: NDArray[np.int64],
    classes: NDArray[np.uint8],
    lowercase: NDArray[np.uint32],
) -> tuple[Any, ...]:
    """Return the fields of `TokenSpans`. Words with a digit, "@" or "/" are skipped."""
    size = len(codes)
    hashes, widths = np.empty(size, np.uint64), np.empty(size, np.uint8)
    rows, starts, ends = np.empty((3, size), np.int32)
    is_sentence_start, is_capitalized = np.empty((2, size), np.bool_)
    count = 0
    for row in range(len(offsets) - 1):
        index, after_break = offsets[row], True
        while index < offsets[row + 1]:
            start, value, width = index, np.uint64(0), WORD_WIDTH
            first_class = last_class = classes[min(codes[index], _TABLE_SIZE - 1)]
            index += 1
            if last_class == _SPACE:
                continue
            if last_class >= _IDEOGRAPH:
                value = np.uint64(codes[start]) * _MULTIPLIER
                width = 2 if last_class == _IDEOGRAPH else 1
            elif last_class != _BREAK:
                index, is_identifier = start, False
                while True:  # every text ends in a line break
                    # Unsigned indices avoid numba's negative-index check.
                    code = np.uint32(min(codes[np.uint64(index)], _TABLE_SIZE - 1))
                    character_class = classes[code]
                    if character_class > _UPPERCASE:
                        break
                    last_class = character_class
                    if last_class >= _LETTER:
                        value = (value + lowercase[code]) * _MULTIPLIER
                    is_identifier |= last_class == _IDENTIFIER
                    index += 1
                if is_identifier:
                    value = np.uint64(0)
            if value:
                hashes[count], widths[count] = value ^ (value >> np.uint64(29)), width
                rows[count] = row
                starts[count], ends[count] = start - offsets[row], index - offsets[row]
                is_sentence_start[count] = after_break
                is_capitalized[count] = first_class == _UPPERCASE
                count, after_break = count + 1, False
            after_break |= last_class in (_STOP, _BREAK)
    return (
        hashes[:count],
        rows[:count],
        starts[:count],
        ends[:count],
        widths[:count],
        is_sentence_start[:count],
        is_capitalized[:count],
    )


@compile_kernel
def _list_shingles(
    tokens: NDArray[np.uint64],
    rows: NDArray[np.int32],
    widths: NDArray[np.uint8],
    is_sentence_start: NDArray[np.bool_],
    is_capitalized: NDArray[np.bool_],
    hash_filter: NDArray[np.bool_],
) -> tuple[Any, ...]:
    """Return the fields of `Shingles`, for the hashes whose top bits are set in `hash_filter`."""
    # At each token end at most: one short shingle, one long one, and a sentence per capital.
    hashes = np.empty(10 * len(tokens), np.uint64)
    starts, ends = np.empty((2, len(hashes)), np.int32)
    count = 0
    for last in range(len(tokens)):
        is_sentence_end = last + 1 == len(tokens) or is_sentence_start[last + 1]
        first, value, width, in_sentence = last, np.uint64(0), 0, is_sentence_end
        while first >= 0 and rows[first] == rows[last] and width < _LONG_WIDTH:
            value = (value + tokens[first]) * _MULTIPLIER
            previous_width, width = width, width + widths[first]
            shingle = value & _HASH_MASK
            if hash_filter[shingle >> _FILTER_SHIFT]:
                if previous_width < _SHORT_WIDTH <= width:
                    hashes[count], starts[count], ends[count] = shingle, first, last + 1
                    count += 1
                is_sentence = in_sentence and (
                    (is_sentence_start[first] and width >= _SHORT_WIDTH)
                    or (is_capitalized[first] and width >= _MIN_CAPITALIZED_WIDTH)
                )
                if is_sentence or width >= _LONG_WIDTH:
                    hashes[count], starts[count] = shingle | _ANCHOR_BIT, first
                    ends[count] = last + 1
                    count += 1
            in_sentence = in_sentence and not is_sentence_start[first]
            first -= 1
    return hashes[:count], starts[:count], ends[:count]
