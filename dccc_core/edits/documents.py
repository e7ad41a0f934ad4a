"""The features of the documents that edits apply to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from dccc_core.classification.predictions import compute_scores, create_empty_votes, predict_rows
from dccc_core.collection import deduplicate_rows, select_document_counts
from dccc_core.edits.records import Keys
from dccc_core.features import transform_counts
from dccc_core.linalg.matrices import argmax_rows, as_counts, iter_row_blocks
from dccc_core.results import UNASSIGNED, DeduplicatedCounts, Labels, Model, Predictions, Vectors


@dataclass(frozen=True)
class Documents:
    collection: DeduplicatedCounts
    keys: Keys
    vectors: Vectors | None = None

    @cached_property
    def counts(self) -> csr_array:
        """Shape (n_documents, n_terms). Unlike `collection`, it tells duplicates apart."""
        return select_document_counts(self.collection, slice(None))

    @property
    def has_terms(self) -> NDArray[np.bool_]:
        return self.collection.row_indices >= 0

    def select_distinct(self, mask: NDArray[np.bool_]) -> NDArray[np.intp]:
        """Return one index per distinct, non-empty row in `mask`. Any prefix is a random sample."""
        indices = np.flatnonzero(mask & self.has_terms)
        return indices[np.unique(self.collection.row_indices[indices], return_index=True)[1]]

    def take_rows(self, indices: NDArray[np.intp]) -> tuple[DeduplicatedCounts, Vectors | None]:
        """Return the counts and embeddings of the documents at `indices`, in that order."""
        rows = np.arange(len(indices), dtype=np.int32)
        counts, unknown = (
            as_counts(self.counts[indices]),
            self.collection.get_unknown_counts(indices),
        )
        collection = DeduplicatedCounts(counts, np.ones_like(rows), rows, unknown)
        return collection, None if self.vectors is None else self.vectors[indices]

    def find_best_clusters(self, model: Model) -> Labels:
        """Return the cluster with the highest score, or -1 for a document without a term."""

        def classify_block(rows: slice) -> Labels:
            values = transform_counts(model.transform, self.counts[rows])
            vectors = None if self.vectors is None else self.vectors[rows]
            return argmax_rows(compute_scores(model, values, vectors))

        best = np.concatenate(
            list(map(classify_block, iter_row_blocks(self.counts, len(model.bias))))
        )
        best[~self.has_terms] = UNASSIGNED
        return best

    def predict_clusters(self, model: Model, labels: Labels) -> Predictions:
        """Classify every document. A label other than -1 overrides the model's choice."""
        _, votes = create_empty_votes(len(self.keys), model.n_members)
        unknown = self.collection.unknown_counts
        return predict_rows(model, self.counts, labels, votes, self.vectors, unknown)


def extend_counts(
    collection: DeduplicatedCounts,
    is_retained: NDArray[np.bool_],
    new_parts: list[tuple[csr_array, NDArray[np.float64]]],
) -> DeduplicatedCounts:
    """Return the documents in `is_retained`, then `new_parts`: counts and unknown tokens."""
    retained = np.flatnonzero(is_retained)
    unknown = collection.get_unknown_counts(retained)
    first_part = (
        select_document_counts(collection, retained),
        np.zeros(len(retained)) if unknown is None else unknown,
    )
    counts, unknown_counts = zip(first_part, *new_parts, strict=True)
    return deduplicate_rows(vstack(counts, format="csr"), np.concatenate(unknown_counts))
