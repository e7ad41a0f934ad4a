"""The data types of text preprocessing."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from dccc_core.stored_names import artifact
from dccc_core.text.boilerplate import Boilerplate


@artifact("text-settings")
@dataclass(frozen=True)
class TextSettings:
    """Everything that turns a text into counts. `boilerplate` derives from documents' words."""

    language: str
    stop_words: tuple[str, ...] = ()
    phrases: bool = False
    boilerplate: Boilerplate | None = None


@artifact("vocabulary")
@dataclass(frozen=True)
class Vocabulary:
    """The columns of a count matrix: sorted stems, and the most frequent spelling of each."""

    terms: list[str]
    words: list[str]


@artifact("word-counts")
@dataclass(frozen=True)
class WordCounts:
    """The counts of one shard of documents, with its own vocabulary.

    Counts are per spelling, not per stem, so spelling frequencies are exact for any row subset.
    """

    counts: csr_array  # shape (n_documents, n_words)
    words: list[str]  # sorted; every word occurs in `counts`
    terms: list[str]  # the distinct stems of those words, sorted
    # shape (n_words,): each word's index in `terms`
    term_indices: NDArray[np.int32] = field(metadata={"stored_as": "term_of"})

    def take(self, rows: ArrayLike) -> WordCounts:
        """Return the shard of `rows` alone, without the words that only other rows contain."""
        rows = np.asarray(rows)
        counts = self.counts[rows if rows.size else slice(0)]
        words, columns = compact_ids(counts.indices, len(self.words))
        terms, term_indices = compact_ids(self.term_indices[words], len(self.terms))
        return WordCounts(
            count_matrix(counts.data, columns, counts.indptr, len(words)),
            [self.words[word] for word in words.tolist()],
            [self.terms[term] for term in terms.tolist()],
            term_indices,
        )


def compact_ids(ids: NDArray[Any], limit: int) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
    """Return the distinct `ids`, all below `limit`, and each id's rank among them."""
    used = np.zeros(limit, bool)
    used[ids] = True
    return np.flatnonzero(used), (np.cumsum(used, dtype=np.int32) - 1)[ids]


def count_matrix(
    values: NDArray[Any], columns: NDArray[Any], starts: NDArray[Any], n_columns: int
) -> csr_array:
    """Build a CSR matrix, summing duplicate entries and dropping negative `columns`."""
    valid_indices = np.flatnonzero(columns >= 0)
    unsorted = csr_array(
        (
            values[valid_indices].astype(np.float32, copy=False),
            columns[valid_indices].astype(np.int32, copy=False),
            np.searchsorted(valid_indices, starts).astype(np.int32),
        ),
        shape=(len(starts) - 1, n_columns),
    )
    # Conversion through CSC sorts in linear time, faster than sorting each row.
    by_column = unsorted.tocsc()
    by_column.sum_duplicates()
    return by_column.tocsr()
