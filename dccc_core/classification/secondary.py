"""Finds the second cluster of a document that is about two topics.

The runner-up is usually a topic that resembles the first. A secondary cluster instead needs terms
of its own: terms that weigh more for it than for any other cluster.
"""

import numpy as np
from scipy.sparse import csr_array

from dccc_core.linalg.kernels import Indices, compile_kernel
from dccc_core.results import UNASSIGNED, Floats, Labels

_MIN_TERMS = 2
# The evidence for the secondary cluster, in log-odds and as a fraction of that for the first.
_MIN_EVIDENCE = 3.0
_MIN_EVIDENCE_RATIO = 0.3


def find_secondary_clusters(
    values: csr_array, weights: Floats, inverse_temperature: float, clusters: Labels
) -> Labels:
    """Return the secondary cluster of each row of `values`, or -1. `clusters` holds the first."""
    secondary = np.full(len(clusters), UNASSIGNED, np.int32)
    arrays = values.indptr, values.indices, values.data, np.ascontiguousarray(weights)
    min_evidence = _MIN_EVIDENCE / inverse_temperature
    _select_secondary(*arrays, clusters, min_evidence, _MIN_EVIDENCE_RATIO, secondary)
    return secondary


@compile_kernel
def _select_secondary(
    indptr: Indices,
    indices: Indices,
    data: Floats,
    weights: Floats,
    clusters: Labels,
    min_evidence: float,
    min_ratio: float,
    out: Labels,
) -> None:
    n_clusters = weights.shape[1]
    evidence, term_counts = np.zeros(n_clusters), np.zeros(n_clusters, np.int32)
    for row in range(len(out)):
        first = clusters[row]
        if first < 0:
            continue
        evidence[:], term_counts[:] = 0, 0
        for index in range(indptr[row], indptr[row + 1]):
            term, best = indices[index], first
            for cluster in range(n_clusters):
                if weights[term, cluster] > weights[term, best]:
                    best = cluster
            evidence[best] += data[index] * (weights[term, best] - weights[term, first])
            term_counts[best] += 1
        second = evidence.argmax()
        if evidence[second] < min_evidence or term_counts[second] < _MIN_TERMS:
            continue
        first_evidence = 0.0
        for index in range(indptr[row], indptr[row + 1]):
            term = indices[index]
            first_evidence += data[index] * max(weights[term, first] - weights[term, second], 0)
        if evidence[second] >= min_ratio * first_evidence:
            out[row] = second
