"""A scan statistic over documents: finds regions in which recent documents are overrepresented.

A group of documents defines a score, and the documents above a threshold form a region. Without a
new topic, the recent documents' share of any region is their overall share.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack
from scipy.special import xlogy

from dccc_core.emerging.reference import ReferenceSample
from dccc_core.features import compute_document_frequency
from dccc_core.linalg.matrices import as_counts, iter_blocks, scale_columns, scale_rows, with_values

Indices = NDArray[np.intp]
Floats = NDArray[np.floating]

_N_NEIGHBORS = 12
_MIN_SEED_SIZE = 3
_MAX_SEED_ROWS = 400
_MAX_ITERATIONS = 6
_N_LOCAL_ROWS = 400
_N_EXPANSIONS = 2
# Of the members' median score. Below it, a run of recent documents is chance.
_MIN_RELATIVE_SCORE = 0.2
# A document is a member if documents like it are this many times as frequent as before.
_MEMBER_RATE_RATIO = 2.0


@dataclass(frozen=True)
class Region:
    members: Indices  # its recent documents, by descending score
    earlier_rows: Indices  # its rows of the reference sample
    log_likelihood_ratio: float = 0
    rate_ratio: float = 0  # how many times as frequent as before its core is

    @property
    def is_small(self) -> bool:
        """Whether the local model's rows include the region and its surroundings."""
        return len(self.members) + len(self.earlier_rows) < _N_LOCAL_ROWS * 0.75


class Scan:
    """Unit tf-idf rows of the recent documents, followed by those of the reference sample."""

    def __init__(self, recent: csr_array, reference: ReferenceSample) -> None:
        self._n_recent = recent.shape[0]
        self._odds = self._n_recent / reference.n_uniform
        earlier = reference.counts.copy()
        earlier.resize(earlier.shape[0], recent.shape[1])
        counts = as_counts(vstack([recent, earlier], format="csr"))
        idf = np.log((counts.shape[0] + 2) / (compute_document_frequency(counts) + 1))
        values = scale_columns(with_values(counts, np.log1p(counts.data)), idf)
        self._vectors = scale_rows(values, 1 / np.sqrt(values.power(2).sum(axis=1) + 1e-9))
        # Only a term that recent documents share can define a group.
        self._columns = np.flatnonzero(compute_document_frequency(recent) >= 2)
        self._values = self._vectors[:, self._columns]
        frequencies = compute_document_frequency(earlier)[self._columns]
        self._earlier_rates = (frequencies + 2) / earlier.shape[0]

    def list_seeds(self) -> list[Indices]:
        """Return the recent documents of the neighbourhoods that have the most of them."""
        recent = self._values[: self._n_recent]
        expected = self._earlier_rates * self._n_recent
        surprise = (compute_document_frequency(recent) - expected).clip(0) / np.sqrt(expected + 1)
        rows = np.argsort(-(recent @ surprise), kind="stable")[:_MAX_SEED_ROWS]
        count, neighborhoods = min(_N_NEIGHBORS, self._values.shape[0]), []
        for block in iter_blocks(len(rows), max(self._values.shape)):
            similarities = np.ascontiguousarray((self._values @ recent[rows[block]].T.toarray()).T)
            nearest = np.argpartition(-similarities, count - 1, axis=1)[:, :count]
            is_similar = np.take_along_axis(similarities, nearest, 1) > 0
            is_recent = is_similar & (nearest < self._n_recent)
            neighborhoods += [row[mask] for row, mask in zip(nearest, is_recent, strict=True)]
        seeds, is_used = list[Indices](), np.zeros(self._n_recent, bool)
        for row, seed in sorted(zip(rows, neighborhoods, strict=True), key=lambda x: -len(x[1])):
            if len(seed) >= _MIN_SEED_SIZE and not is_used[row]:
                is_used[seed] = True
                seeds.append(seed)
        return seeds

    def refine_region(self, members: Indices, *, is_local: bool = False) -> Region:
        """Alternate between the score of `members` and its most significant threshold."""
        share = self._odds / (1 + self._odds)
        for _ in range(_MAX_ITERATIONS):
            ranked, is_boundary = self._rank_documents(members, is_local)
            sizes, n_recent = np.arange(1, len(ranked) + 1), np.cumsum(ranked < self._n_recent)
            n_earlier = sizes - n_recent
            # The binomial log-likelihood ratio of every prefix.
            ratios = xlogy(n_recent, n_recent / (sizes * share))
            ratios += xlogy(n_earlier, n_earlier / (sizes * (1 - share)))
            ratios *= is_boundary & (n_recent > sizes * share) & (n_recent >= _MIN_SEED_SIZE)
            if not ratios.any():
                return Region(members, members[:0])
            inside = ranked[: ratios.argmax() + 1]
            previous, members = members, inside[inside < self._n_recent]
            if set(previous) == set(members):
                break
        is_core = is_boundary & (n_recent >= len(members) / 2)
        rate_ratio = (n_recent / (self._odds * (n_earlier + 1)))[is_core].max()
        earlier_rows = inside[inside >= self._n_recent] - self._n_recent
        return Region(members, earlier_rows, float(ratios.max()), float(rate_ratio))

    def expand_members(self, region: Region) -> Indices:
        """Lower the threshold, because the most significant region has only a group's core."""
        members = region.members
        for _ in range(_N_EXPANSIONS):
            ranked, is_boundary = self._rank_documents(members, region.is_small)
            if not len(ranked):
                break
            gains = np.where(ranked < self._n_recent, 1, -_MEMBER_RATE_RATIO * self._odds).cumsum()
            inside = ranked[: np.where(is_boundary, gains, -np.inf).argmax() + 1]
            if (inside < self._n_recent).sum() < len(members):
                break
            members = inside[inside < self._n_recent]
        return members

    def compute_similarity(self, first: Indices, second: Indices) -> float:
        """Return the cosine of two groups' centroids."""
        a, b = (self._vectors[rows].sum(axis=0) for rows in (first, second))
        return float(a @ b / np.sqrt((a @ a) * (b @ b)))

    def rank_terms(self, members: Indices) -> Indices:
        """Return the columns that several `members` contain, by descending weight."""
        frequencies = compute_document_frequency(self._values[members])
        weights = _compute_weights(frequencies, len(members), self._earlier_rates)
        order = np.argsort(-weights, kind="stable")
        return np.asarray(self._columns[order[frequencies[order] >= 2]])

    def _rank_documents(
        self, members: Indices, is_local: bool
    ) -> tuple[Indices, NDArray[np.bool_]]:
        """Return similar rows by descending score, and a mask of those that end a run of ties.

        Scores are leave-one-out: a member's own terms would make any group look significant.
        """
        group, size = self._values[members], len(members)
        frequencies = compute_document_frequency(group)
        scores = self._values @ _compute_weights(frequencies, size, self._earlier_rates)
        columns = group.indices
        weights = _compute_weights(frequencies[columns] - 1, size - 1, self._earlier_rates[columns])
        scores[members] = with_values(group, group.data * weights).sum(axis=1)
        ranked = np.flatnonzero(scores > 0)
        ranked = ranked[np.argsort(-scores[ranked], kind="stable")]
        if is_local and len(ranked):
            ranked, scores = ranked[:_N_LOCAL_ROWS], np.zeros_like(scores)
            scores[ranked] = _predict_held_out(self._vectors[ranked], np.isin(ranked, members))
            ranked = ranked[np.argsort(-scores[ranked], kind="stable")]
        ranked = ranked[scores[ranked] > _MIN_RELATIVE_SCORE * np.median(scores[members])]
        return ranked, np.diff(scores[ranked], append=-np.inf) < 0


def _compute_weights(frequencies: NDArray[np.integer], size: int, rates: Floats) -> Floats:
    """Weight terms by their log rate ratio, and by the share of the group that has them."""
    log_ratios = np.log1p(np.maximum(frequencies - 0.5, 0) / (size * rates))
    return np.asarray(log_ratios * np.sqrt(frequencies / size), np.float32)


def _predict_held_out(vectors: csr_array, targets: NDArray[np.bool_]) -> Floats:
    """Return the leave-one-out predictions of kernel ridge regression, in closed form.

    Negative weights and term pairs separate a group from a known topic that shares its words.
    """
    cosines = (vectors @ vectors.T).toarray().astype(np.float64)
    inverse = np.linalg.inv((cosines + cosines**2) / 2 + np.eye(len(cosines)))
    # Rounding keeps ties, and the result, independent of the BLAS library.
    return np.asarray((targets - inverse @ targets / np.diag(inverse)).round(6))
