"""Merges shards with separate vocabularies into one count matrix."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dccc_core.errors import InputError
from dccc_core.linalg.matrices import as_counts, sum_rows
from dccc_core.text.arrow import join_strings, to_string_array
from dccc_core.text.counts import Vocabulary, WordCounts, count_matrix

MIN_DOCUMENTS = 2


def merge_shards(parts: Iterable[WordCounts]) -> tuple[csr_array, Vocabulary]:
    """Stack the shards' rows, keeping the terms with a document frequency of at least 2.

    `parts` is iterated once, so a generator keeps only one shard in memory.
    """
    vocabulary_builder, rows = _VocabularyBuilder(), _MatrixBuilder()
    for part in parts:
        counts = _remap_columns(part.counts, part.term_indices, len(part.terms))
        vocabulary_builder.add_shard(part, counts)
        rows.append(counts)
    vocabulary, columns = vocabulary_builder.build()
    del vocabulary_builder
    pa.default_memory_pool().release_unused()  # otherwise Arrow retains its peak allocation
    if not vocabulary.terms:
        raise InputError(_explain_empty_vocabulary(rows.count, any(map(len, columns))))
    return rows.build(columns, len(vocabulary.terms)), vocabulary


def merge_with_unknown(
    shards: Iterable[WordCounts],
) -> tuple[csr_array, Vocabulary, NDArray[np.float64]]:
    """Like `merge_shards`, but also return each row's number of tokens that were dropped."""
    lengths = []

    def iter_shards() -> Iterator[WordCounts]:
        for shard in shards:
            lengths.append(sum_rows(as_counts(shard.counts)))
            yield shard

    counts, vocabulary = merge_shards(iter_shards())
    return counts, vocabulary, np.maximum(np.concatenate(lengths) - sum_rows(counts), 0)


def project_counts(
    part: WordCounts, vocabulary: Vocabulary
) -> tuple[csr_array, NDArray[np.float64]]:
    """Return the shard's counts in `vocabulary`, and each row's out-of-vocabulary count."""
    known = vocabulary.terms
    # Binary search avoids building a hash table of a large vocabulary.
    indices = [bisect_left(known, term) for term in part.terms]
    columns = [
        index if index < len(known) and known[index] == term else -1
        for index, term in zip(indices, part.terms, strict=True)
    ]
    column_indices = np.array(columns, np.int32)[part.term_indices]
    unknown_counts = part.counts @ (column_indices < 0).astype(np.float64)
    return _remap_columns(part.counts, column_indices, len(known)), unknown_counts


def _remap_columns(counts: csr_array, column_indices: NDArray[np.int32], width: int) -> csr_array:
    return count_matrix(counts.data, column_indices[counts.indices], counts.indptr, width)


class _PendingShard(NamedTuple):
    spellings: Any
    frequencies: NDArray[Any]  # of each spelling
    representatives: NDArray[np.intp]  # one spelling of each term
    documents: NDArray[Any]  # document frequency of each term


class _VocabularyBuilder:
    """Accumulates spellings as "term<tab>word" in Arrow, at a fifth of a dict's memory."""

    def __init__(self) -> None:
        self._spellings = to_string_array([])
        self._frequencies = np.zeros(0)
        self._document_frequencies = np.zeros(0)  # summed over a term's spellings
        self._representatives: list[NDArray[np.int32]] = []
        self._pending: list[_PendingShard] = []

    def add_shard(self, part: WordCounts, by_term: csr_array) -> None:
        representatives = np.empty(len(part.terms), np.intp)
        representatives[part.term_indices] = np.arange(len(part.words))
        shard = _PendingShard(
            join_strings(
                to_string_array(part.terms).take(part.term_indices),
                to_string_array(part.words),
                "\t",
            ),
            np.bincount(part.counts.indices, part.counts.data, len(part.words)),
            representatives,
            np.bincount(by_term.indices, minlength=len(part.terms)),
        )
        self._pending.append(shard)
        # Encoding rehashes the known spellings. Batching as many new ones keeps it amortized
        # linear.
        if sum(len(shard.frequencies) for shard in self._pending) > len(self._spellings):
            self._encode_pending()

    def _encode_pending(self) -> None:
        known = len(self._spellings)
        new_spellings = [shard.spellings for shard in self._pending]
        encoded = pc.dictionary_encode(
            pa.chunked_array([self._spellings, *new_spellings])
        ).combine_chunks()
        self._spellings, rest = encoded.dictionary, encoded.indices.to_numpy()[known:]
        self._frequencies = np.pad(self._frequencies, (0, len(self._spellings) - known))
        self._document_frequencies = np.pad(
            self._document_frequencies, (0, len(self._spellings) - known)
        )
        for shard in self._pending:
            ids, rest = np.split(rest, [len(shard.frequencies)])
            self._frequencies[ids] += shard.frequencies
            self._representatives.append(ids[shard.representatives])
            self._document_frequencies[self._representatives[-1]] += shard.documents
        self._pending = []
        pa.default_memory_pool().release_unused()

    def build(self) -> tuple[Vocabulary, list[NDArray[np.int32]]]:
        """Return the vocabulary, and each shard's term-to-column map (-1 for rare terms)."""
        self._encode_pending()
        term_word_pairs = pc.split_pattern(self._spellings, "\t")
        terms = pc.dictionary_encode(pc.list_element(term_word_pairs, 0))
        term_indices = terms.indices.to_numpy()
        kept_indices = np.flatnonzero(
            np.bincount(term_indices, self._document_frequencies) >= MIN_DOCUMENTS
        )
        kept_indices = kept_indices[pc.sort_indices(terms.dictionary.take(kept_indices)).to_numpy()]
        columns = np.full(len(terms.dictionary), -1, np.int32)
        columns[kept_indices] = np.arange(len(kept_indices))
        column_indices = columns[term_indices]

        # Each column shows its most frequent spelling; ties are broken by code point order.
        selected = np.flatnonzero(column_indices >= 0)
        candidates = pa.table(
            {
                "column": column_indices[selected],
                "rarity": -self._frequencies[selected],
                "word": pc.list_element(term_word_pairs.take(selected), 1),
            }
        ).sort_by([("column", "ascending"), ("rarity", "ascending"), ("word", "ascending")])
        first_indices = np.searchsorted(
            candidates["column"].to_numpy(), np.arange(len(kept_indices))
        )
        vocabulary = Vocabulary(
            terms.dictionary.take(kept_indices).to_pylist(),
            candidates["word"].take(first_indices).to_pylist(),
        )
        return vocabulary, [
            column_indices[representatives] for representatives in self._representatives
        ]


class _MatrixBuilder:
    """Builds a CSR matrix without a second copy, buffering counts as uint8 where they fit."""

    def __init__(self) -> None:
        self.count = 0
        self._starts: list[NDArray[np.int32]] = []  # of each shard's rows, within the shard
        self._values: list[NDArray[Any]] = []
        self._terms = array("i")

    def append(self, counts: csr_array) -> None:
        self.count += counts.shape[0]
        self._starts.append(counts.indptr)
        narrowed = counts.data.clip(max=255).astype(np.uint8)
        self._values.append(narrowed if np.array_equal(narrowed, counts.data) else counts.data)
        self._terms.frombytes(counts.indices.tobytes())

    def build(self, columns: list[NDArray[np.int32]], width: int) -> csr_array:
        """Return the matrix. Shards and columns share a term order, so indices stay sorted."""
        terms, values = np.asarray(self._terms), np.empty(len(self._terms), np.float32)
        new_starts = [np.zeros(1, np.intp)]
        read = written = 0
        for starts, shard_values, column_indices in zip(
            self._starts, self._values, columns, strict=True
        ):
            renumbered = column_indices[terms[read : read + len(shard_values)]]
            kept_indices = np.flatnonzero(renumbered >= 0)
            end = written + len(kept_indices)
            values[written:end], terms[written:end] = (
                shard_values[kept_indices],
                renumbered[kept_indices],
            )
            new_starts.append(written + np.searchsorted(kept_indices, starts[1:]))
            read, written = read + len(renumbered), end
        indptr = np.concatenate(new_starts).astype(np.int32)
        return csr_array((values[:written], terms[:written], indptr), shape=(self.count, width))


def _explain_empty_vocabulary(documents: int, any_words: bool) -> str:
    if documents < MIN_DOCUMENTS:
        amount = "only one document" if documents else "no documents"
        return f"The corpus has {amount}, and topics need at least two. Add more documents."
    if not any_words:
        return (
            f"None of the {documents:,} documents has a usable word: they are empty, or hold only "
            "stop words, digits, symbols or emoji. Check the text column and the stop words."
        )
    return (
        f"No word occurs in more than one of the {documents:,} documents, stop words aside, "
        "so nothing links them. Add more documents, or check the text column."
    )
