"""Term weightings: the strength of each term's association with each cluster."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dccc_core.errors import InputError
from dccc_core.linalg.matrices import iter_blocks, sum_by_label, with_values
from dccc_core.results import Floats, Labels

Doubles = NDArray[np.float64]


@dataclass(frozen=True)
class TermStatistics:
    """The inputs of a weighting for a block of terms, of shape (n_terms, n_clusters)."""

    p: Doubles
    """The term's probability inside the cluster."""
    q: Doubles
    """Its probability in all other clusters together."""
    cluster_priors: Doubles
    """Shape (n_clusters,): each cluster's fraction of the documents."""
    counts: Doubles
    x_log_x: Doubles
    """The sum of x ln x over the cluster's documents. Computed only for "dc"."""


def _compute_relative_risk(statistics: TermStatistics) -> Doubles:
    return np.maximum(statistics.p / statistics.q, statistics.q / statistics.p)


def _compute_discrimination_information(statistics: TermStatistics) -> Doubles:
    # One of the two terms is always negative, so this sum covers both cases of the paper.
    inside, outside = (
        statistics.cluster_priors * statistics.p,
        (1 - statistics.cluster_priors) * statistics.q,
    )
    mixture = inside + outside
    return np.asarray(
        inside * np.log(statistics.p / mixture) + outside * np.log(statistics.q / mixture)
    )


def _compute_domain_relevance(statistics: TermStatistics) -> Doubles:
    p, q = statistics.p, statistics.q
    positive, negative = p / p.max(axis=1, keepdims=True), q / q.max(axis=1, keepdims=True)
    return np.asarray(np.where(p > q, positive, negative))


def _compute_domain_consensus(statistics: TermStatistics) -> Doubles:
    is_positive = statistics.p > statistics.q
    total = np.where(is_positive, statistics.counts, _sum_other_clusters(statistics.counts))
    x_log_x = np.where(is_positive, statistics.x_log_x, _sum_other_clusters(statistics.x_log_x))
    total = np.where(total > 0, total, 1)
    return np.maximum(np.log(total) - x_log_x / total, 0)


def _sum_other_clusters(per_cluster: Doubles) -> Doubles:
    total: Doubles = per_cluster.sum(axis=-1, keepdims=True)
    return total - per_cluster


WEIGHTINGS: dict[str, Callable[[TermStatistics], Doubles]] = {
    "rr": _compute_relative_risk,
    "mdi": _compute_discrimination_information,
    "dr": _compute_domain_relevance,
    "dc": _compute_domain_consensus,
}


def check_weighting(name: str) -> None:
    if name not in WEIGHTINGS:
        raise InputError(f"weighting must be one of {', '.join(WEIGHTINGS)}; got {name!r}.")


def compute_term_weights(
    counts: csr_array, labels: Labels, n_clusters: int, weighting: str
) -> Floats:
    """Return signed term weights of shape (n_terms, n_clusters).

    A weight is positive if the term is more probable inside the cluster than outside. Rows whose
    label is -1 are ignored.
    """
    check_weighting(weighting)
    weights = sum_by_label(counts, labels, n_clusters)
    x_log_x = weights[:0]
    if weighting == "dc":
        x_log_x = sum_by_label(
            with_values(counts, counts.data * np.log(counts.data)), labels, n_clusters
        )
    n_terms = len(weights)
    totals = weights.sum(axis=0, dtype=np.float64)
    sizes = np.bincount(labels[labels >= 0], minlength=n_clusters)
    # A weighting allocates about 16 temporary arrays, which should fit in the CPU cache.
    for rows in iter_blocks(n_terms, 16 * n_clusters):
        inside = weights[rows].astype(np.float64)
        p = (inside + 1) / (totals + n_terms)
        q = (_sum_other_clusters(inside) + 1) / (_sum_other_clusters(totals) + n_terms)
        statistics = TermStatistics(
            p, q, sizes / sizes.sum(), inside, x_log_x[rows].astype(np.float64)
        )
        weights[rows] = np.sign(p - q) * WEIGHTINGS[weighting](statistics)
    return weights
