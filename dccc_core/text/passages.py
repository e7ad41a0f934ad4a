"""Learns a corpus's boilerplate: passages that repeat across otherwise dissimilar documents.

Frequent shingles that occur in the same documents form a candidate passage. It is boilerplate if
those documents have other text too, and that text is about as diverse as the corpus.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dccc_core.text.boilerplate import Boilerplate, Passage, Passages
from dccc_core.text.matching import expand_ranges, fill_slots, match_passages
from dccc_core.text.patterns import compile_pattern, find_pattern_spans
from dccc_core.text.sampling import sample_texts
from dccc_core.text.shingles import (
    ROW_BITS,
    WORD_WIDTH,
    TokenSpans,
    is_anchor,
    list_shingles,
    scan_tokens,
)
from dccc_core.text.similarity import SimilarityTest

_SAMPLE_DOCUMENTS = 4000
_SAMPLE_CHARACTERS = 2_500_000
_MIN_DOCUMENTS = 5
_MIN_SHARE = 0.005
_MAX_CANDIDATES = 300
# The Jaccard similarity of two shingles' documents from which they belong to one passage.
_MIN_JACCARD = 0.7
# A shingle that a passage's documents repeat more often than this is also in their other text.
_MAX_REPETITION_RATIO = 1.25
# Halfway between random documents and a topic: see `SimilarityTest.measure_cohesion`.
_MAX_COHESION = 0.6
# A short passage also stays if its cohesion is significantly above this.
_MAX_SHORT_COHESION = 0.2
# The limit grows with a passage's length, up to this factor: a disclaimer that only some
# departments use would still outweigh the rest of their documents.
_MAX_LENGTH_FACTOR = 2.5
# The tokens next to a passage are not compared: they can be a name from a small set.
_MARGIN = np.arange(-2, 3)
_MIN_ATTACHED_SHARE = 0.7
# A short passage in few documents is an idiom, such as "at the end of the day".
_SHORT_WIDTH, _MIN_SHORT_SHARE = 12 * WORD_WIDTH, 0.02
# With less other text in its median document, a passage is a template for the whole text.
_MIN_REMAINDER_WIDTH = 5 * WORD_WIDTH
_MIN_QUOTED_SHARE = 0.25


def learn_boilerplate(
    texts: Iterable[str], patterns: Sequence[str] = (), *, find_passages: bool = True
) -> tuple[Boilerplate, Passages]:
    """Return the rules that remove `patterns` and the passages of `texts`, and their description.

    `texts` is iterated once, in bounded memory. Its order and its duplicates have no effect.
    """
    for pattern in patterns:
        compile_pattern(pattern)
    sample = sample_texts(texts, _SAMPLE_DOCUMENTS) if patterns or find_passages else []
    del sample[np.searchsorted(np.cumsum(list(map(len, sample))), _SAMPLE_CHARACTERS) :]
    described = [Passage(pattern, _measure_share(pattern, sample), True) for pattern in patterns]
    if not find_passages or len(sample) < _MIN_DOCUMENTS:
        return Boilerplate(tuple(patterns)), Passages(described)
    tokens = scan_tokens(sample)
    candidates = _group_shingles(tokens, len(sample))
    if not candidates:
        return Boilerplate(tuple(patterns)), Passages(described)
    accepted_ids, passages = _select_passages(sample, tokens, candidates)
    is_accepted = np.isin(candidates.passage_ids, accepted_ids)
    # A passage's id is the index of its first hash, so that it does not depend on frequencies.
    _, first_indices, inverse = np.unique(
        candidates.passage_ids[is_accepted], return_index=True, return_inverse=True
    )
    passage_ids = first_indices[inverse].astype(np.int32)
    boilerplate = Boilerplate(tuple(patterns), candidates.hashes[is_accepted], passage_ids)
    return boilerplate, Passages(described + passages)


def _measure_share(pattern: str, sample: list[str]) -> float:
    return sum(bool(find_pattern_spans(pattern, text)) for text in sample) / max(len(sample), 1)


def _group_shingles(tokens: TokenSpans, row_count: int) -> Boilerplate:
    """Return the candidate passages, numbered by decreasing document frequency."""
    shingles = list_shingles(tokens)
    pairs = np.sort(shingles.hashes | tokens.rows[shingles.starts].astype(np.uint64))
    # Most shingles are rare. Dropping them first shortens every later pass.
    min_frequency = max(_MIN_DOCUMENTS, math.ceil(_MIN_SHARE * row_count))
    heads, tails = pairs[: 1 - min_frequency], pairs[min_frequency - 1 :]
    repeated = np.unique(heads[(heads ^ tails) >> ROW_BITS == 0] >> ROW_BITS << ROW_BITS)
    bounds = np.searchsorted(pairs, [repeated, repeated + row_count])
    pairs = pairs[expand_ranges(*bounds)]
    first_indices = np.flatnonzero(np.diff(pairs, prepend=~pairs[:1]))
    repeats, pairs = np.diff(first_indices, append=len(pairs)), pairs[first_indices]
    pair_hashes = pairs >> ROW_BITS << ROW_BITS
    starts = np.flatnonzero(np.diff(pair_hashes, prepend=~pair_hashes[:1]))
    frequencies = np.diff(starts, append=len(pairs))
    is_frequent = frequencies >= min_frequency
    rows = (pairs - pair_hashes)[np.repeat(is_frequent, frequencies)].astype(np.int32)
    hashes, frequencies = pair_hashes[starts[is_frequent]], frequencies[is_frequent]
    repetitions = np.add.reduceat(repeats, starts)[is_frequent] / frequencies
    indptr = np.append(0, np.cumsum(frequencies))
    by_row = csr_array((np.ones(len(rows), bool), rows, indptr), (len(hashes), row_count)).tocsc()

    passage_ids, passage_count = np.full(len(hashes), -1, np.int32), 0
    order = np.argsort(-frequencies, kind="stable")
    for leader in order[is_anchor(hashes[order])].tolist():
        if passage_ids[leader] < 0 and passage_count < _MAX_CANDIDATES:
            leader_rows = rows[indptr[leader] : indptr[leader + 1]]
            entries = expand_ranges(by_row.indptr[leader_rows], by_row.indptr[leader_rows + 1])
            overlaps = np.bincount(by_row.indices[entries], minlength=len(hashes))
            is_member = overlaps >= _MIN_JACCARD * (frequencies + len(leader_rows) - overlaps)
            is_member &= repetitions <= _MAX_REPETITION_RATIO * repetitions[leader]
            passage_ids[is_member & (passage_ids < 0)] = passage_count
            passage_count += 1
    return Boilerplate((), hashes[passage_ids >= 0], passage_ids[passage_ids >= 0])


def _select_passages(
    sample: list[str], tokens: TokenSpans, candidates: Boilerplate
) -> tuple[list[int], list[Passage]]:
    """Return the ids of the `candidates` that are boilerplate, and their descriptions."""
    token_indices = list(match_passages(tokens, candidates.hashes, candidates.passage_ids).values())
    passage_rows = [np.unique(tokens.rows[indices]) for indices in token_indices]
    filled_indices = [fill_slots(tokens, indices) for indices in token_indices]

    # A passage weighs as much in all its documents together as other text does in one. Otherwise
    # a banner and a footer would each make the other's documents look similar.
    weights = np.ones(len(tokens.rows))
    for indices, rows in zip(filled_indices, passage_rows, strict=True):
        weights[indices] = np.minimum(weights[indices], 1 / len(rows))
    get_similarity = cache(lambda: SimilarityTest(tokens, weights, len(sample)))

    remainder_widths = np.bincount(tokens.rows, tokens.widths, len(sample))
    is_removed = np.zeros(len(tokens.rows), bool)
    accepted_ids, passages = [], []
    for passage_id, (indices, rows) in enumerate(zip(filled_indices, passage_rows, strict=True)):
        new_indices = indices[~is_removed[indices]]
        widths = np.bincount(tokens.rows[new_indices], tokens.widths[new_indices], len(sample))
        # A variant extends an accepted passage, as with a footer that starts with an agent's name.
        is_variant, share = 2 * len(new_indices) <= len(indices), len(rows) / len(sample)
        width = np.median(widths[rows])
        is_idiom = share < _MIN_SHORT_SHARE and width < _SHORT_WIDTH
        if _is_template((remainder_widths - widths)[rows]) or (is_idiom and not is_variant):
            continue
        if (
            is_variant
            and width < _SHORT_WIDTH
            and not _is_attached(tokens, new_indices, is_removed)
        ):
            continue
        cohesion, error = get_similarity().measure_cohesion(rows, np.add.outer(indices, _MARGIN))
        if _may_mark_topic(cohesion, error, width):
            continue
        accepted_ids.append(passage_id)
        is_removed[indices] = True
        remainder_widths -= widths
        if not is_variant:
            passages.append(
                Passage(_format_passage(sample, tokens, token_indices[passage_id]), share)
            )
    return accepted_ids, sorted(passages, key=lambda passage: -passage.share)


def _is_template(remainder_widths: NDArray[Any]) -> bool:
    """Return whether a passage is nearly the whole text of its documents.

    Documents with no other word keep it anyway, so an auto-reply is judged where it is quoted.
    """
    nonzero = remainder_widths[remainder_widths > 0]
    is_quoted = len(nonzero) >= _MIN_QUOTED_SHARE * len(remainder_widths)
    return not is_quoted or bool(np.median(nonzero) < _MIN_REMAINDER_WIDTH)


def _is_attached(tokens: TokenSpans, indices: NDArray[Any], is_removed: NDArray[np.bool_]) -> bool:
    """Return whether the words at `indices` occur mostly in or next to removed text.

    An agent's name before a footer does. The word with which many requests end does not.
    """
    if not len(indices):
        return False
    occurrences = np.flatnonzero(np.isin(tokens.hashes, tokens.hashes[indices]))
    neighbors = np.add.outer(occurrences, _MARGIN).clip(0, len(is_removed) - 1)
    return bool(is_removed[neighbors].any(axis=1).mean() >= _MIN_ATTACHED_SHARE)


def _may_mark_topic(cohesion: float, error: float, width: float) -> bool:
    if width < _SHORT_WIDTH:
        return cohesion + error > _MAX_COHESION or cohesion - error > _MAX_SHORT_COHESION
    return cohesion + error > _MAX_COHESION * min(width / _SHORT_WIDTH, _MAX_LENGTH_FACTOR)


def _format_passage(sample: list[str], tokens: TokenSpans, indices: NDArray[Any]) -> str:
    """Return a passage's median occurrence, with "…" for other words, numbers and addresses."""
    rows, lengths = np.unique(tokens.rows[indices], return_counts=True)
    row = rows[np.argsort(lengths, kind="stable")[len(rows) // 2]]
    indices = indices[tokens.rows[indices] == row]
    text, spans = sample[row], np.transpose([tokens.starts[indices], tokens.ends[indices]]).tolist()
    parts = [text[slice(*spans[0])]]
    for (_, previous_end), (start, end) in pairwise(spans):
        gap = text[previous_end:start]
        parts += [" … " if any(map(str.isalnum, gap)) else gap, text[start:end]]
    return " ".join("".join(parts).split())
