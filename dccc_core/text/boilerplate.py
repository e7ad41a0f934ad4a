"""Removes boilerplate from texts: a fit's passages, the user's patterns, and links."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from dccc_core.stored_names import artifact
from dccc_core.text.links import Span, find_link_spans
from dccc_core.text.patterns import find_pattern_spans

# Replaces a removed span. It is punctuation, so that no two-word phrase is counted across it.
_SEPARATOR = " ... "
_BLOCK_CHARACTERS = 250_000


@artifact("boilerplate")
@dataclass(frozen=True)
class Boilerplate:
    """What to remove from texts. It has no statistics, so equal rules share cached results."""

    patterns: tuple[str, ...] = ()  # the user's regular expressions
    hashes: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))  # sorted
    # For each shingle in `hashes`, the passage that it belongs to.
    passage_ids: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))

    def __bool__(self) -> bool:
        return bool(self.patterns or len(self.hashes))


@dataclass(frozen=True)
class Passage:
    text: str  # with "…" for the parts that vary, or the regular expression if `is_pattern`
    share: float  # of the sampled documents that contain it
    is_pattern: bool = False


@artifact("passages")
@dataclass(frozen=True)
class Passages:
    """A `Boilerplate` for display: its patterns, then its passages by decreasing share."""

    passages: list[Passage] = field(default_factory=list)


def find_removed_spans(text: str, boilerplate: Boilerplate | None = None) -> list[Span]:
    """Return the sorted, disjoint character spans that `strip_texts` removes from `text`."""
    return next(_iter_removed_spans([text], boilerplate or Boilerplate()))


def strip_texts(texts: Sequence[str], boilerplate: Boilerplate | None = None) -> list[str]:
    """Return `texts` without `boilerplate` and links. Each result depends on its own text alone."""
    all_spans = _iter_removed_spans(texts, boilerplate or Boilerplate())
    return [
        _remove_spans(text, spans) if spans else text
        for text, spans in zip(texts, all_spans, strict=True)
    ]


def _iter_removed_spans(texts: Sequence[str], boilerplate: Boilerplate) -> Iterator[list[Span]]:
    for block in iter_blocks(texts, _BLOCK_CHARACTERS):
        passage_spans: dict[int, list[Span]] = {}
        if len(boilerplate.hashes):
            # Lazy import: a corpus without passages needs no numba to classify a text.
            from dccc_core.text.matching import find_passage_spans

            passage_spans = find_passage_spans(block, boilerplate.hashes, boilerplate.passage_ids)
        for row, text in enumerate(block):
            spans = find_link_spans(text) + passage_spans.get(row, [])
            for pattern in boilerplate.patterns:
                spans += find_pattern_spans(pattern, text)
            yield _merge_spans(spans) if len(spans) > 1 else spans


def iter_blocks(texts: Sequence[str], character_count: int) -> Iterator[Sequence[str]]:
    """Split `texts` into at least one block of about `character_count` characters."""
    first = block_characters = 0
    for index, text in enumerate(texts):
        if block_characters >= character_count:
            yield texts[first:index]
            first, block_characters = index, 0
        block_characters += len(text)
    yield texts[first:]


def _merge_spans(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _remove_spans(text: str, spans: list[Span]) -> str:
    parts, position = [], 0
    for start, end in [*spans, (len(text), 0)]:
        if part := text[position:start].strip():
            parts.append(part)
        position = end
    return _SEPARATOR.join(parts)
