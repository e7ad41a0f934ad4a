"""Draws a bounded sample of each topic's texts, independently of the order of the documents."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dccc_core.results import DeduplicatedCounts
from dccc_core.text.boilerplate import strip_texts
from dccc_core.text.counts import TextSettings

MAX_TOPIC_DOCUMENTS = 400
MAX_DOCUMENT_CHARACTERS = 800
MAX_UNSTRIPPED_CHARACTERS = 3_000  # leaves room for a banner or a form before the message
# The topics share this budget, but each gets at least MIN_TOPIC_CHARACTERS.
TOTAL_CHARACTERS = 1_000_000
MIN_TOPIC_CHARACTERS = 20_000
# Estimates a text's length from its counts, so that only the sampled texts are read.
CHARACTERS_PER_TERM = 12


@dataclass(frozen=True)
class TextSource:
    """Access to the texts behind a count matrix."""

    settings: TextSettings  # those with which the texts were counted
    read_texts: Callable[[list[int]], Iterable[str]]
    """Yields the texts of the documents with these ascending indices. It is called once."""
    known_stems: Mapping[str, str] | None = None
    """Stems by lowercase spelling, which replace the stemmer. Other words have no term."""
    skipped_labels: frozenset[int] = frozenset()
    """The topics whose texts are not sampled, and which get no candidate names."""

    @classmethod
    def from_texts(cls, texts: Sequence[str], settings: TextSettings) -> TextSource:
        return cls(settings, lambda indices: (texts[index] for index in indices))


def sample_topic_texts(
    collection: DeduplicatedCounts, members: list[NDArray[np.intp]], source: TextSource
) -> list[list[str]]:
    """Return each topic's stripped, truncated texts. `members` are its documents, by row."""
    budget = max(TOTAL_CHARACTERS // len(members), MIN_TOPIC_CHARACTERS)
    topic_rows = [
        _select_rows(collection, documents, 0 if label in source.skipped_labels else budget)
        for label, documents in enumerate(members)
    ]
    indices = np.flatnonzero(np.isin(collection.row_indices, np.concatenate(topic_rows)))
    rows = collection.row_indices[indices].tolist()
    text_by_row: dict[int, str] = {}
    for row, text in zip(rows, source.read_texts(indices.tolist()), strict=True):
        # Documents with equal counts may differ in case or stop words. The maximum does not depend
        # on their order, and prefers lowercase.
        text_by_row[row] = max(text_by_row.get(row, ""), text[:MAX_UNSTRIPPED_CHARACTERS])
    stripped = strip_texts(list(text_by_row.values()), source.settings.boilerplate)
    for row, text in zip(text_by_row, stripped, strict=True):
        text_by_row[row] = text[:MAX_DOCUMENT_CHARACTERS]
    return [[text_by_row[row] for row in sample_rows.tolist()] for sample_rows in topic_rows]


def _select_rows(
    collection: DeduplicatedCounts, documents: NDArray[np.intp], character_budget: int
) -> NDArray[np.int32]:
    """Return the rows of the first `documents` whose estimated lengths fit `character_budget`."""
    rows = collection.row_indices[documents[:MAX_TOPIC_DOCUMENTS]]
    lengths = CHARACTERS_PER_TERM * collection.counts[rows].sum(axis=1)
    return rows[np.cumsum(np.minimum(lengths, MAX_DOCUMENT_CHARACTERS)) <= character_budget]
