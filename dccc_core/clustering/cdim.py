"""CDIM: clustering by maximising discrimination information."""

import numpy as np
from scipy.sparse import csr_array

from dccc_core.linalg.matrices import find_best_columns
from dccc_core.results import Labels
from dccc_core.weightings import compute_term_weights

MAX_ITERATIONS = 30


def run_cdim(
    counts: csr_array,
    labels: Labels,
    n_clusters: int,
    weighting: str,
    n_iterations: int = MAX_ITERATIONS,
) -> Labels:
    """Alternate term weighting and reassignment until `labels` converge or `n_iterations`."""
    for _ in range(n_iterations):
        # Length normalization is skipped, because it does not change the argmax.
        new_labels = find_best_columns(
            counts, compute_term_weights(counts, labels, n_clusters, weighting)
        )
        if np.array_equal(new_labels, labels):
            break
        labels = new_labels
    return labels
