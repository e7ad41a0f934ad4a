"""Samples texts by content hash, so that their order and their duplicates have no effect."""

import zlib
from collections.abc import Iterable
from itertools import batched

# A longer text is sampled at its two ends, where banners and footers are.
_HEAD_CHARACTERS, _TAIL_CHARACTERS = 2000, 4000
_BATCH_SIZE = 10_000
_HASHED_CHARACTERS = 256


def sample_texts(texts: Iterable[str], size: int) -> list[str]:
    """Return the `size` distinct, clipped `texts` with the lowest hashes, ordered by hash."""
    selected: list[tuple[int, str]] = []
    for batch in batched(texts, _BATCH_SIZE, strict=False):
        limit = selected[-1][0] if len(selected) == size else 2**32
        entries = {(key, _clip_text(text)) for text in batch if (key := _hash_text(text)) <= limit}
        selected = sorted(entries.union(selected))[:size]
    return [text for _, text in selected]


def _hash_text(text: str) -> int:
    """Hash the length of `text` and evenly spaced characters of it, in constant time."""
    characters = text[:: len(text) // _HASHED_CHARACTERS + 1]
    return zlib.crc32(characters.encode(errors="replace"), len(text))


def _clip_text(text: str) -> str:
    if len(text) <= _HEAD_CHARACTERS + _TAIL_CHARACTERS + 1:
        return text
    return f"{text[:_HEAD_CHARACTERS]}\n{text[-_TAIL_CHARACTERS:]}"
