"""Locates known passages in texts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dccc_core.text.links import Span
from dccc_core.text.shingles import WORD_WIDTH, TokenSpans, is_anchor, list_shingles, scan_tokens

# A gap up to this width within a passage is a slot for a value that varies, such as a name.
_MAX_SLOT_WIDTH = 3 * WORD_WIDTH


def find_passage_spans(
    texts: Sequence[str], hashes: NDArray[np.uint64], passage_ids: NDArray[np.int32]
) -> dict[int, list[Span]]:
    """Return the character spans of the passages in `texts`, by row. No text loses every word."""
    tokens = scan_tokens(texts)
    token_counts = np.diff(np.searchsorted(tokens.rows, np.arange(len(texts) + 1, dtype=np.int32)))
    matches = list(match_passages(tokens, hashes, passage_ids).values())
    is_removed = np.zeros(len(tokens.rows), bool)
    # If the slots are all that a text has besides passages, they are its content.
    for candidates in matches, [fill_slots(tokens, indices) for indices in matches]:
        indices = np.unique(np.concatenate([np.empty(0, np.intp), *candidates]))
        rows = tokens.rows[indices]
        is_removed[indices] |= (np.bincount(rows, minlength=len(texts)) < token_counts)[rows]

    indices = np.flatnonzero(is_removed)
    keys = indices + tokens.rows[indices]  # consecutive only within one text
    firsts = indices[np.diff(keys, prepend=-2) > 1]
    lasts = indices[np.diff(keys, append=keys[-1:] + 2) > 1]
    spans: dict[int, list[Span]] = {}
    columns = tokens.rows[firsts], tokens.starts[firsts], tokens.ends[lasts]
    for row, start, end in np.transpose(columns).tolist():
        spans.setdefault(row, []).append((start, end))
    return spans


def match_passages(
    tokens: TokenSpans, hashes: NDArray[np.uint64], passage_ids: NDArray[np.int32]
) -> dict[int, NDArray[np.intp]]:
    """Return the sorted indices of the tokens that each passage covers, by ascending passage id.

    `hashes` is sorted. A shingle counts only in a text that has an anchor of the same passage.
    """
    shingles = list_shingles(tokens, hashes)
    ids = passage_ids[np.searchsorted(hashes, shingles.hashes)].astype(np.int64) << 32
    keys = ids | tokens.rows[shingles.starts]
    is_anchored = np.isin(keys, keys[is_anchor(shingles.hashes)])
    covered = np.sort(
        expand_ranges((ids + shingles.starts)[is_anchored], (ids + shingles.ends)[is_anchored])
    )
    covered = covered[np.diff(covered, prepend=-1) > 0]
    groups = np.split(covered, np.flatnonzero(np.diff(covered >> 32)) + 1)
    return {int(group[0] >> 32): group & 0xFFFFFFFF for group in groups if len(group)}


def fill_slots(tokens: TokenSpans, indices: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return the sorted token `indices` of one passage, with those of its slots added."""
    gaps = np.flatnonzero((np.diff(indices) > 1) & (np.diff(tokens.rows[indices]) == 0))
    starts, ends = indices[gaps] + 1, indices[gaps + 1]
    is_slot = (ends - starts) * tokens.widths[starts] <= _MAX_SLOT_WIDTH
    slots = expand_ranges(starts[is_slot], ends[is_slot])
    names = [_find_adjacent_names(tokens, indices, direction) for direction in (-1, 1)]
    return np.union1d(indices, np.concatenate([slots, *names]))


def _find_adjacent_names(
    tokens: TokenSpans, indices: NDArray[np.intp], direction: int
) -> NDArray[np.intp]:
    """Return the capitalized words between a passage and a nearby sentence boundary.

    These are the name above or below a signature. The start of a text is a subject, so it stays.
    """
    last_index = len(tokens.rows) - 1
    edges = indices[~np.isin(indices + direction, indices)]
    names = []
    for length in range(1, _MAX_SLOT_WIDTH // WORD_WIDTH + 1):
        words = (edges + direction * length).clip(0, last_index)
        is_name = tokens.is_capitalized[words] & (tokens.rows[words] == tokens.rows[edges])
        if direction < 0:
            is_name &= (words > 0) & (tokens.rows[words - 1] == tokens.rows[edges])
            is_complete = tokens.is_sentence_start[words]
        else:  # the first token starts a sentence, so it can follow the last one
            is_complete = tokens.is_sentence_start[(words + 1) % (last_index + 1)]
        is_name &= words == edges + direction * length
        names += [words[is_name & is_complete] - direction * offset for offset in range(length)]
        edges = edges[is_name & ~is_complete]
    return np.concatenate(names)


def expand_ranges(starts: NDArray[Any], ends: NDArray[Any]) -> NDArray[np.intp]:
    """Return the concatenation of `range(start, end)` for each pair of `starts` and `ends`."""
    lengths = ends - starts
    return np.asarray(np.repeat(ends - np.cumsum(lengths), lengths) + np.arange(lengths.sum()))
