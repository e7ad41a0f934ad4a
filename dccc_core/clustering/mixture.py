"""A tempered multinomial mixture with leave-one-out scoring."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from dccc_core.linalg import kernels
from dccc_core.linalg.matrices import multiply_sparse_dense
from dccc_core.results import Floats, Labels

_SMOOTHING = 0.6
# A prior of more than this many times a cluster's counts would hide them, at a very large K.
_MAX_PRIOR_RATIO = 2
# Keeps the distribution of an empty cluster defined.
_MIN_PRIOR_SCALE = 1e-3
# Terms are not independent, so an average document counts as at most this many terms.
_EFFECTIVE_DOCUMENT_LENGTH = 15
# Long documents share most of their terms; with more tempering, clusters would merge.
_MIN_INVERSE_TEMPERATURE = 0.1
# Smaller memberships are zeroed, so an iteration costs little more than hard EM.
_MIN_MEMBERSHIP = 0.05
_STEP_SIZE = 0.7


@dataclass(frozen=True)
class Mixture:
    """Scores a row for each cluster as `values @ weights + bias`."""

    weights: Floats
    """Shape (n_terms, n_clusters): the log of each term's lift, times `term_weights`."""
    bias: Floats
    term_weights: Floats
    """Shape (n_terms,): how well each term discriminates between clusters."""
    counts: Floats
    """Shape (n_terms, n_clusters), including the prior."""
    prior: Floats
    """Shape (n_terms,): the pseudocounts of a cluster of mean size."""
    prior_scales: Floats
    """Shape (n_clusters,): the factor of `prior` in each cluster."""


def encode_one_hot(labels: Labels, n_clusters: int) -> Floats:
    """Return indicators of shape (n_rows, n_clusters). Label -1 gives a row of zeros."""
    return np.asarray(labels[:, None] == np.arange(n_clusters), np.float32)


def estimate_mixture(values: csr_array, memberships: Floats) -> Mixture:
    """Run the M-step on `values` (n_rows, n_terms) and `memberships` (n_rows, n_clusters)."""
    n_rows, n_terms = values.shape
    n_clusters = memberships.shape[1]
    counts = np.zeros((n_terms, n_clusters), np.float32)
    kernels.add_by_membership(values.indptr, values.indices, values.data, memberships, counts)
    term_totals = np.einsum("tc->t", counts)
    # Half of the prior is uniform, and half is proportional to term frequency.
    mean_total = max(float(term_totals.mean()), 1e-30)
    smoothing = min(_SMOOTHING, _MAX_PRIOR_RATIO * mean_total / n_clusters)
    prior = smoothing / 2 * (1 + term_totals / mean_total)
    # Scale the prior with cluster size. An equal prior would flatten the distribution of a small
    # cluster, which would then lose rows in every iteration until it is empty.
    cluster_totals = np.einsum("tc->c", counts)
    prior_scales = np.maximum(cluster_totals / max(cluster_totals.mean(), 1e-30), _MIN_PRIOR_SCALE)
    counts += prior[:, None] * prior_scales
    term_totals += prior_scales.sum() * prior
    background = term_totals / term_totals.sum()
    weights = counts / np.einsum("tc->c", counts)
    weights /= background[:, None]
    np.log(weights, out=weights)
    information = np.einsum("tc,tc->t", counts, weights) / term_totals
    term_weights = np.sqrt(np.maximum(information, 1e-6))
    inverse_temperature = min(
        1, max(_MIN_INVERSE_TEMPERATURE, _EFFECTIVE_DOCUMENT_LENGTH * n_rows / values.nnz)
    )
    term_weights *= inverse_temperature / (term_weights * background).sum()
    # Normalize by the weighted totals. Otherwise a cluster with many discriminative terms would
    # lose the documents that match only its common terms.
    totals = np.einsum("t,tc->c", term_weights, counts)
    weights -= np.log(totals / np.einsum("tc->c", counts) / inverse_temperature)
    weights *= term_weights[:, None]
    bias = np.log1p(np.einsum("nc->c", memberships))
    return Mixture(weights, bias, term_weights, counts, prior, prior_scales)


def compute_leave_one_out_scores(values: csr_array, memberships: Floats) -> Floats:
    """Return leave-one-out log-odds, up to a constant, of shape (n_rows, n_clusters)."""
    mixture = estimate_mixture(values, memberships)
    scores = multiply_sparse_dense(values, mixture.weights)
    kernels.apply_leave_one_out(
        values.indptr,
        values.indices,
        values.data,
        memberships,
        mixture.counts,
        np.einsum("t,tc->c", mixture.term_weights, mixture.counts),
        mixture.prior,
        mixture.prior_scales,
        mixture.term_weights,
        scores,
    )
    scores += mixture.bias
    return scores


def run_em(
    values: csr_array,
    memberships: Floats,
    n_iterations: int,
    compute_scores: Callable[[csr_array, Floats], Floats] = compute_leave_one_out_scores,
) -> tuple[Floats, Floats]:
    """Run EM and return the memberships and last scores, both of shape (n_rows, n_clusters)."""
    for iteration in range(n_iterations):
        scores = compute_scores(values, memberships)
        # Damp the update: two documents that share a rare term would otherwise oscillate.
        step_size = _STEP_SIZE if iteration else 1.0
        previous, memberships = memberships, np.empty_like(scores)
        kernels.update_memberships(scores, previous, step_size, _MIN_MEMBERSHIP, memberships)
    return memberships, scores
