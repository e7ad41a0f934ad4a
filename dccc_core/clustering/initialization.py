"""Selects the number of clusters and the initial partition of the ensemble members."""

from numbers import Integral
from typing import Any, get_args

import numpy as np
from scipy.sparse import csr_array

from dccc_core.clustering.candidates import compute_initial_memberships
from dccc_core.clustering.members import fit_mixture_labels
from dccc_core.clustering.model_selection import DEFAULT_RANGE, score_candidates
from dccc_core.errors import InputError
from dccc_core.features import Sample, take_sample
from dccc_core.linalg.threads import limit_blas_threads
from dccc_core.results import ClusterCount, DeduplicatedCounts, InitialPartition, Method

_MAX_INITIALIZATION_ROWS = 25_000
_MAX_INITIALIZATION_TERMS = 15_000
# Long documents need fewer rows, so the sample size is set by its non-zero count.
_TARGET_NONZEROS = 600_000
_MIN_ROWS_PER_CLUSTER = 400
_EM_ITERATIONS = 4


def initialize_partition(
    collection: DeduplicatedCounts, n_clusters: ClusterCount, method: Method, seed: int
) -> InitialPartition:
    """Return a spectral initialization, or a random one for method "paper"."""
    n_rows = collection.counts.shape[0]
    _check_parameters(n_clusters, method, seed, n_rows)
    rng = np.random.default_rng(seed)
    evidence: list[dict[str, Any]] = []
    with limit_blas_threads():
        if isinstance(n_clusters, str | tuple):
            k_range = DEFAULT_RANGE if n_clusters == "auto" else n_clusters
            # A separate generator makes an automatic K give the same partition as that explicit K.
            scores = score_candidates(collection.counts, np.random.default_rng(seed), k_range)
            n_clusters = max(scores, key=scores.__getitem__)
            evidence = [{"k": k, "score": score} for k, score in scores.items()]
        n_clusters = int(n_clusters)
        if method == "paper" or n_clusters == 1:
            labels = (rng.permutation(n_rows) % n_clusters).astype(np.int32)
        else:
            sample = _take_candidate_sample(collection.counts, n_clusters)
            memberships = compute_initial_memberships(sample, n_clusters, rng)
            labels = fit_mixture_labels(collection, sample, memberships, _EM_ITERATIONS)
    return InitialPartition(n_clusters, labels, evidence)


def take_initialization_sample(collection: DeduplicatedCounts, n_clusters: int) -> Sample:
    """Return the sample for initialization, which is smaller than the members' sample."""
    return take_sample(
        collection.counts, max(_MAX_INITIALIZATION_ROWS, n_clusters), _MAX_INITIALIZATION_TERMS
    )


def _take_candidate_sample(counts: csr_array, n_clusters: int) -> Sample:
    row_count = max(
        _TARGET_NONZEROS * counts.shape[0] // counts.nnz, _MIN_ROWS_PER_CLUSTER * n_clusters
    )
    return take_sample(
        counts, max(min(_MAX_INITIALIZATION_ROWS, row_count), n_clusters), _MAX_INITIALIZATION_TERMS
    )


def _check_parameters(n_clusters: object, method: str, seed: int, n_rows: int) -> None:
    if seed < 0:
        raise InputError(f"seed must be a non-negative integer; got {seed}.")
    if method not in get_args(Method):
        raise InputError(f"method must be one of {', '.join(get_args(Method))}; got {method!r}.")
    if n_clusters == "auto":
        return
    if isinstance(n_clusters, tuple):
        is_pair = len(n_clusters) == 2 and all(isinstance(k, Integral) for k in n_clusters)
        if not is_pair or n_clusters[0] > n_clusters[1]:
            raise InputError(
                f"A range for n_clusters must be (minimum, maximum); got {n_clusters!r}."
            )
        n_clusters = n_clusters[0]
    if not isinstance(n_clusters, Integral) or int(n_clusters) < 1:
        raise InputError(f"n_clusters must be a positive integer or 'auto'; got {n_clusters!r}.")
    if int(n_clusters) > n_rows:
        raise InputError(
            f"K is {n_clusters}, but the number of distinct documents with a usable term is only "
            f"{n_rows:,}. Reduce the number of clusters, or add documents."
        )
