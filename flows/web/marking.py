"""Splits a text into the segments that a document's page marks or dims."""

from collections.abc import Iterable
from itertools import groupby
from typing import Literal

import regex

Kind = Literal["plain", "word", "boilerplate"]
# A letter or digit of a script that separates its words with spaces.
_LETTER = r"[[\p{L}\p{N}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]]"
_BOUNDARY = rf"(?:(?<!{_LETTER})|(?!{_LETTER}))"


def split_segments(
    text: str, words: Iterable[str], boilerplate_spans: Iterable[tuple[int, int]]
) -> list[tuple[Kind, str]]:
    """Return consecutive segments that add up to `text`. Boilerplate takes precedence."""
    kinds: list[Kind] = ["plain"] * len(text)
    longest_first = sorted(filter(str.strip, words), key=len, reverse=True)
    if patterns := [r"\W*".join(map(regex.escape, word.split())) for word in longest_first]:
        pattern = f"(?iV1){_BOUNDARY}(?:{'|'.join(patterns)}){_BOUNDARY}"
        for match in regex.finditer(pattern, text):
            kinds[match.start() : match.end()] = ["word"] * len(match[0])
    for start, stop in boilerplate_spans:
        kinds[start:stop] = ["boilerplate"] * (stop - start)
    segments, offset = [], 0
    for kind, group in groupby(kinds):
        length = len(list(group))
        segments.append((kind, text[offset : offset + length]))
        offset += length
    return segments
