"""Counts the words of one shard of documents."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dccc_core.errors import InputError
from dccc_core.text.arrow import join_strings, to_string_array
from dccc_core.text.boilerplate import strip_texts
from dccc_core.text.counts import TextSettings, WordCounts, compact_ids, count_matrix
from dccc_core.text.stems import fold_words, stem_words
from dccc_core.text.stop_words import find_stop_tokens
from dccc_core.text.tokens import tokenize


class _TokenStream(NamedTuple):
    words: Any  # Arrow strings, distinct
    terms: Any  # the term of each word
    ids: NDArray[Any]  # the tokens, as indices into `words`
    starts: NDArray[Any]  # shape (n_documents + 1,): offsets into `ids`


def count_words(texts: Sequence[str], settings: TextSettings) -> WordCounts:
    """Count each text's words. A row depends on its own text and the settings alone."""
    texts = strip_texts(texts, settings.boilerplate)
    tokens = tokenize(
        texts, settings.language, punctuation=settings.phrases, stop_words=settings.stop_words
    )
    folded = fold_words(tokens.words)
    terms = stem_words(folded, settings.language)
    kept_indices = np.flatnonzero(~find_stop_tokens(tokens, folded, terms, settings))
    stream = _TokenStream(
        tokens.words, terms, tokens.ids[kept_indices], np.searchsorted(kept_indices, tokens.starts)
    )
    if settings.phrases:
        stream = _add_phrases(stream, kept_indices)
    return _build_shard(stream, np.ones(len(stream.ids), np.float32))


def parse_count_rows(rows: Sequence[str]) -> WordCounts:
    """Parse rows of alternating tab-separated terms and counts, without preprocessing."""
    cells = pc.split_pattern(to_string_array([row or None for row in rows]), "\t")
    starts = cells.offsets.to_numpy()
    if (starts % 2).any():
        raise InputError("A matrix row has a term without a count. Give each term one count.")
    try:
        values = pc.cast(cells.values[1::2], pa.float32()).to_numpy()
    except pa.ArrowInvalid:
        raise InputError("A matrix row has a count that is not a number. Correct it.") from None
    if not (np.isfinite(values) & (values >= 0)).all():
        raise InputError("A matrix row has a negative or infinite count. Give term counts.")
    kept_indices = np.flatnonzero(values)
    terms = pc.dictionary_encode(cells.values.take(2 * kept_indices))
    ids, starts = terms.indices.to_numpy(), np.searchsorted(kept_indices, starts // 2)
    return _build_shard(
        _TokenStream(terms.dictionary, terms.dictionary, ids, starts), values[kept_indices]
    )


def _add_phrases(stream: _TokenStream, indices: NDArray[np.intp]) -> _TokenStream:
    """Add a bigram for each pair of tokens whose `indices` in the text are adjacent."""
    follows = np.append(np.diff(indices, prepend=-2) == 1, False)
    follows[stream.starts] = False
    second_indices = np.flatnonzero(follows)
    width = len(stream.words)
    pairs, pair_ids = np.unique(
        stream.ids[second_indices - 1].astype(np.int64) * width + stream.ids[second_indices],
        return_inverse=True,
    )
    words, terms = (
        pa.concat_arrays(
            [values, join_strings(values.take(pairs // width), values.take(pairs % width), " ")]
        )
        for values in (stream.words, stream.terms)
    )
    ids = np.insert(stream.ids, second_indices, pair_ids + width)
    return _TokenStream(
        words, terms, ids, stream.starts + np.searchsorted(second_indices, stream.starts)
    )


def _build_shard(stream: _TokenStream, values: NDArray[Any]) -> WordCounts:
    """Sum the tokens' `values` per document, dropping the words that do not occur."""
    used, ids = compact_ids(stream.ids, len(stream.words))
    words, column_indices = _encode_sorted(stream.words.take(used))
    terms, stem_indices = _encode_sorted(stream.terms.take(used))
    term_indices = np.empty(len(used), np.int32)
    term_indices[column_indices] = stem_indices
    counts = count_matrix(values, column_indices[ids], stream.starts, len(used))
    return WordCounts(counts, words, terms, term_indices)


def _encode_sorted(values: Any) -> tuple[list[str], NDArray[np.int32]]:
    indices = pc.rank(values, tiebreaker="dense").to_numpy().astype(np.int32) - 1
    representatives = np.empty(indices.max(initial=-1) + 1, np.intp)
    representatives[indices] = np.arange(len(indices))
    return values.take(representatives).to_pylist(), indices
