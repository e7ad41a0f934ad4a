"""Adds the parts of camelCase identifiers, so that HttpClient and HttpRequest share a term."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dccc_core.text.arrow import is_in, to_string_array
from dccc_core.text.words import NOISE_LENGTH

# Both sides need some length, which excludes "iPhone", "McDonald" and "URLs".
_CASE_CHANGE = r"([a-z\d]{2}|[A-Z]{2})[A-Z][a-z]{2}"
_CAPITALIZED_PART = r"([A-Z][a-z]+)"
# A single camelCase word in a text is usually a brand name, such as PayPal or JavaScript.
_MIN_IDENTIFIERS = 2


class Chunks(NamedTuple):
    """Texts split at whitespace and ASCII punctuation."""

    strings: Any  # Arrow strings
    ids: NDArray[np.int32]  # every chunk in order, as an index into `strings`
    starts: NDArray[Any]  # shape (n_documents + 1,): offsets into `ids`


def append_identifier_parts(chunks: Chunks, stop_words: Sequence[str]) -> Chunks:
    """Append the parts of its identifiers to each text that has several distinct identifiers.

    An identifier among `stop_words` is not split, as its parts would remain after its removal.
    """
    identifiers, ids, rows = _find_identifiers(chunks, stop_words)
    distinct_rows = np.unique(rows * len(identifiers) + ids) // max(len(identifiers), 1)
    is_split = np.bincount(distinct_rows)[rows] >= _MIN_IDENTIFIERS
    # A period before each part keeps it out of phrases.
    spaced = pc.replace_substring_regex(identifiers, _CAPITALIZED_PART, r" . \1 . ")
    parts = pc.ascii_split_whitespace(pc.binary_replace_slice(spaced, 0, 0, ". "))
    strings, part_ids, rows = _expand_lists(parts, ids[is_split], rows[is_split])
    return Chunks(
        pa.concat_arrays([chunks.strings, strings]),
        np.insert(chunks.ids, chunks.starts[rows + 1], part_ids + len(chunks.strings)),
        chunks.starts + np.searchsorted(rows, np.arange(len(chunks.starts))),
    )


def _find_identifiers(
    chunks: Chunks, stop_words: Sequence[str]
) -> tuple[Any, NDArray[Any], NDArray[Any]]:
    """Return the distinct identifiers, and each occurrence's identifier index and row."""
    is_candidate = _has_case_change(chunks.strings)
    is_candidate &= pc.binary_length(chunks.strings).to_numpy() < NOISE_LENGTH
    positions = np.flatnonzero(is_candidate.take(chunks.ids))
    words, ids, rows = _expand_lists(
        pc.split_pattern_regex(chunks.strings.filter(is_candidate), r"[^\pL\pM\d]+"),
        (np.cumsum(is_candidate) - 1)[chunks.ids[positions]],
        np.searchsorted(chunks.starts, positions, side="right") - 1,
    )
    excluded = to_string_array(" ".join(stop_words).lower().split())
    is_identifier = _has_case_change(words) & ~is_in(pc.utf8_lower(words), excluded)
    selected = is_identifier[ids]
    return (
        words.filter(is_identifier),
        (np.cumsum(is_identifier) - 1)[ids[selected]],
        rows[selected],
    )


def _has_case_change(strings: Any) -> NDArray[np.bool_]:
    return np.array(pc.match_substring_regex(strings, _CASE_CHANGE), bool)


def _expand_lists(
    lists: Any, indices: NDArray[Any], rows: NDArray[Any]
) -> tuple[Any, NDArray[Any], NDArray[Any]]:
    """Return the distinct strings of `lists`, and the id and row of each in `lists[indices]`."""
    encoded = pc.dictionary_encode(lists.values)
    selected = pa.ListArray.from_arrays(lists.offsets, encoded.indices).take(indices)
    lengths = np.diff(selected.offsets.to_numpy())
    return encoded.dictionary, selected.values.to_numpy(), np.repeat(rows, lengths)
