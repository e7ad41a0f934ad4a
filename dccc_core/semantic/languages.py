"""Corpora of several languages: keeps the language out of the embeddings and the descriptions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dccc_core.errors import InputError
from dccc_core.linalg.matrices import iter_blocks
from dccc_core.linalg.threads import limit_blas_threads
from dccc_core.results import UNASSIGNED, DeduplicatedCounts, Labels, Vectors
from dccc_core.row_vectors import get_row_vectors
from dccc_core.stored_names import artifact
from dccc_core.text.boilerplate import strip_texts
from dccc_core.text.language import iter_text_languages
from dccc_core.topics.text_sample import MAX_UNSTRIPPED_CHARACTERS, TextSource

_MAX_DETECTED_ROWS = 40_000
# The mean of fewer embeddings reflects their subjects rather than their language.
_MIN_LANGUAGE_ROWS = 10
# A topic is described in the main language if that has this many of its rows, and this fraction of
# the share that it has of the corpus.
_MIN_DESCRIBED_ROWS, _MIN_RELATIVE_SHARE = 5, 0.25


@artifact("languages")
@dataclass(frozen=True)
class Languages:
    """The languages of a corpus. With a single language, `row_labels` is empty."""

    names: list[str]
    """Those with a notable share of the documents, in alphabetical order."""
    row_labels: Labels
    """For each of the collection's leading rows, an index into `names`, or -1."""

    @property
    def is_mixed(self) -> bool:
        return len(self.names) > 1


def label_languages(
    collection: DeduplicatedCounts, names: list[str], source: TextSource
) -> Languages:
    """Detect which of the languages `names` each row of a sample of `collection` is written in."""
    names, row_indices = sorted(names), collection.row_indices
    if len(names) < 2:
        return Languages(names, np.empty(0, np.int32))
    rows, documents = np.unique(row_indices, return_index=True)
    documents = np.sort(documents[(rows >= 0) & (rows < _MAX_DETECTED_ROWS)])
    texts = [text[:MAX_UNSTRIPPED_CHARACTERS] for text in source.read_texts(documents.tolist())]
    labels = np.empty(len(documents), np.int32)
    labels[row_indices[documents]] = [
        names.index(name) if name in names else UNASSIGNED
        for name in iter_text_languages(strip_texts(texts, source.settings.boilerplate))
    ]
    return Languages(names, labels)


def as_languages(
    values: ArrayLike | None, collection: DeduplicatedCounts, vectors: Vectors | None
) -> Languages:
    """Validate the language names, one per document, that a caller passes with `vectors`."""
    if values is None:
        return Languages([], np.empty(0, np.int32))
    provided, rows = np.asarray(values, str), collection.row_indices
    if vectors is None or provided.shape != rows.shape:
        raise InputError(
            f"languages needs embeddings, and must hold {len(rows):,} names, one per document; "
            f"got shape {provided.shape}."
        )
    names, codes = np.unique(provided, return_inverse=True)
    labels = np.full(collection.counts.shape[0], UNASSIGNED, np.int32)
    np.maximum.at(labels, rows[rows >= 0], codes[rows >= 0])
    return Languages(names.tolist(), labels[:_MAX_DETECTED_ROWS])


@limit_blas_threads()
def remove_language_directions(
    collection: DeduplicatedCounts, vectors: Vectors, languages: Languages
) -> None:
    """Project `vectors`, in place, off the directions in which the languages' means differ.

    The projection is linear, so a classifier fitted to the result ignores those directions in a
    new document's embedding, whose language therefore need not be detected.
    """
    labels = languages.row_labels
    frequent = np.flatnonzero(np.bincount(labels[labels >= 0]) >= _MIN_LANGUAGE_ROWS)
    if len(frequent) < 2:
        return
    sample = get_row_vectors(collection, vectors, slice(0, len(labels)))
    means = np.array([sample[labels == label].mean(axis=0) for label in frequent])
    _, singular_values, axes = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)
    axes = axes[:-1][singular_values[:-1] > 1e-4]
    for rows in iter_blocks(*vectors.shape):
        block = vectors[rows].astype(np.float32)
        # Unlike a BLAS product, einsum rounds a row identically in any block.
        vectors[rows] = block - np.einsum("nl,ld->nd", np.einsum("nd,ld->nl", block, axes), axes)


def select_main_language(
    collection: DeduplicatedCounts, labels: NDArray[np.integer], languages: Languages, main: str
) -> Labels:
    """Return `labels` with -1 for other languages, in each cluster that has enough of `main`."""
    if not languages.is_mixed or main not in languages.names:
        return labels.astype(np.int32)
    rows = collection.row_indices
    is_detected = (rows >= 0) & (rows < len(languages.row_labels)) & (labels >= 0)
    is_main = is_detected.copy()
    is_main[is_detected] = languages.row_labels[rows[is_detected]] == languages.names.index(main)
    main_counts, sizes = (
        np.bincount(labels[mask], minlength=labels.max() + 1) for mask in (is_main, is_detected)
    )
    expected_counts = sizes * is_main.sum() / max(int(is_detected.sum()), 1)
    has_enough = main_counts >= np.maximum(
        _MIN_DESCRIBED_ROWS, _MIN_RELATIVE_SHARE * expected_counts
    )
    return np.where(has_enough[labels] & ~is_main, UNASSIGNED, labels).astype(np.int32)
