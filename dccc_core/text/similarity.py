"""Tests whether the documents that contain a passage are otherwise as diverse as the corpus."""

from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dccc_core.text.matching import expand_ranges
from dccc_core.text.shingles import TokenSpans

_MAX_COMPARED_DOCUMENTS = 300
_POWER_ITERATIONS = 12
# In prose, length and style alone move a centroid about as far as the first component does. So the
# unit of cohesion is at least this fraction of the mean similarity.
_MIN_RELATIVE_UNIT = 0.6


class SimilarityTest:
    """Compares documents by the cosine of their tf-idf vectors, with term frequencies up to 1."""

    def __init__(self, tokens: TokenSpans, weights: NDArray[np.float64], row_count: int) -> None:
        self._terms = pc.dictionary_encode(tokens.hashes).indices.to_numpy()
        self._weights, self._rows = weights, tokens.rows
        self._starts = np.searchsorted(tokens.rows, np.arange(row_count + 1)).astype(np.int32)
        counts = csr_array((weights, self._terms, self._starts)).tocsc()
        counts.sum_duplicates()
        frequencies = np.diff(counts.indptr)
        self._idf = np.log((row_count + 1) / frequencies) * (frequencies > 1)
        self._vectors = self._normalize_rows(counts.tocsr())
        self._sum = self._vectors.sum(axis=0)
        self._is_nonzero = self._vectors.sum(axis=1) > 0
        mean_similarity = _average_pairs(self._sum, self._is_nonzero.sum())
        self._unit = max(self._compute_top_eigenvalue(), _MIN_RELATIVE_UNIT * mean_similarity)
        # Rows are ordered by hash, so neighbors are random pairs.
        pairs = [self._vectors[lag:] * self._vectors[:-lag] for lag in (1, 2, 3)]
        self._deviation = np.concatenate([pair.sum(axis=1) for pair in pairs]).std()

    def measure_cohesion(
        self, rows: NDArray[np.int32], excluded_indices: NDArray[Any]
    ) -> tuple[float, float]:
        """Return how much more similar `rows` are than random rows, and twice its standard error.

        Cohesion is the squared distance of their centroid from the corpus's, in units of the
        variance along the first principal component: 0 for random rows, and about 1 or more for a
        topic. The tokens at `excluded_indices` are left out.
        """
        other_sum = self._sum - self._vectors[rows].sum(axis=0)
        other_count = self._is_nonzero.sum() - self._is_nonzero[rows].sum()
        if other_count < 2:
            return 0, 0
        vectors = self._vectorize_rows(rows[:_MAX_COMPARED_DOCUMENTS], excluded_indices)
        vector_sum, count = vectors.sum(axis=0), int(np.count_nonzero(vectors.sum(axis=1)))
        if count < 2 or self._unit <= 0:
            return np.inf, 0
        distance = (
            _average_pairs(vector_sum, count)
            + _average_pairs(other_sum, other_count)
            - 2 * (vector_sum * other_sum).sum() / (count * other_count)
        )
        error = np.sqrt(2) * self._deviation * (1 / (count - 1) + 1 / (other_count - 1))
        # The corpus's centroid lies between that of `rows` and that of the other rows.
        scale = (other_count / self._is_nonzero.sum()) ** 2 / self._unit
        return distance * scale, 2 * error * scale

    def _vectorize_rows(self, rows: NDArray[np.int32], excluded_indices: NDArray[Any]) -> csr_array:
        indices = expand_ranges(self._starts[rows], self._starts[rows + 1])
        indices = indices[~np.isin(indices, excluded_indices, kind="table")]
        coordinates = np.searchsorted(rows, self._rows[indices]), self._terms[indices]
        shape = len(rows), len(self._idf)
        return self._normalize_rows(csr_array((self._weights[indices], coordinates), shape))

    def _compute_top_eigenvalue(self) -> float:
        """Return the top eigenvalue of the vectors' covariance, by power iteration."""
        scores = np.random.default_rng(0).standard_normal(self._vectors.shape[0])
        for _ in range(_POWER_ITERATIONS):
            scores /= np.sqrt(np.square(scores).sum()) or 1
            scores = self._vectors @ ((scores - scores.mean()) @ self._vectors)
            scores -= scores.mean()
        return float(np.sqrt(np.square(scores).sum()) / len(scores))

    def _normalize_rows(self, counts: csr_array) -> csr_array:
        rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        values = np.minimum(counts.data, 1) * self._idf[counts.indices]
        counts.data = values / np.maximum(np.sqrt(np.bincount(rows, values**2)), 1e-12)[rows]
        return counts


def _average_pairs(vector_sum: NDArray[np.float64], count: int) -> float:
    """Return the mean dot product of two different ones of `count` unit vectors."""
    return float((np.square(vector_sum).sum() - count) / max(count * (count - 1), 1))
