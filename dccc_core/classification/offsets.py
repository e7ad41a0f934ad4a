"""Ridge-penalized logistic regression that corrects existing scores."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dccc_core.linalg.matrices import as_counts, multiply_sparse_dense
from dccc_core.linalg.threads import limit_blas_threads
from dccc_core.results import Floats

_MAX_ITERATIONS = 30


@limit_blas_threads()
def fit_offsets(
    features: csr_array, scores: Floats, weighted_targets: Floats, tolerance: float = 1e-6
) -> Floats:
    """Minimize the cross-entropy of `scores + features @ offsets`, plus |offsets|^2 / 2.

    `scores` and `weighted_targets` have shape (n_rows, n_clusters), and the result has shape
    (n_features, n_clusters). `tolerance` is the relative decrease of the loss at which to stop.
    """
    from scipy.optimize import minimize

    shape = features.shape[1], scores.shape[1]
    row_weights = weighted_targets.sum(axis=1, keepdims=True)
    transposed = as_counts(features.T)
    # Rescaling by the curvature's diagonal lets frequent and rare terms converge together.
    curvature = 1 + transposed.power(2) @ row_weights / (2 * shape[1])
    steps = (curvature**-0.5).astype(np.float32)

    def compute_loss(parameters: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        offsets = parameters.reshape(shape).astype(np.float32) * steps
        logits = scores + multiply_sparse_dense(features, offsets)
        logits -= logits.max(axis=1, keepdims=True)
        odds = np.exp(logits)
        totals = odds.sum(axis=1, keepdims=True)
        loss = (weighted_targets * (np.log(totals) - logits)).sum(dtype=np.float64)
        errors = np.asarray(odds * (row_weights / totals) - weighted_targets, np.float32)
        gradient = (multiply_sparse_dense(transposed, errors) + offsets) * steps
        return loss + (offsets**2).sum(dtype=np.float64) / 2, gradient.ravel().astype(np.float64)

    options = {"maxiter": _MAX_ITERATIONS, "maxcor": 5, "ftol": tolerance}
    result = minimize(
        compute_loss, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=options
    )
    return np.asarray(result.x.reshape(shape) * steps, np.float32)
