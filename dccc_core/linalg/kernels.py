"""Numba kernels over the arrays of a CSR matrix.

Each kernel is serial, releases the GIL and sums in a fixed order, so results do not depend on the
thread count. Unsigned indices avoid numba's negative-index check in the inner loops.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
import numpy as np
from numpy.typing import NDArray

from dccc_core.results import Floats, Labels

Indices = NDArray[np.int32]


def compile_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on first use, and cache it on disk if a directory is writable."""
    kernel = numba.njit(nogil=True, error_model="numpy")(function)
    # Numba raises RuntimeError if no cache directory is writable, as in a read-only container.
    with suppress(RuntimeError):
        kernel.enable_caching()
    return cast(Function, kernel)


@compile_kernel
def hash_rows(indptr: Indices, indices: Indices, bits: Indices, out: NDArray[np.uint64]) -> None:
    """Hash each row's column indices and value `bits` into `out` with SplitMix64."""
    for row in range(len(out)):
        state = np.uint64(0)
        for index in range(indptr[row], indptr[row + 1]):
            state += (np.uint64(indices[index]) << np.uint64(32)) + np.uint64(bits[index])
            state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            state ^= state >> np.uint64(31)
        out[row] = state


@compile_kernel
def add_by_label(
    indptr: Indices, indices: Indices, data: Floats, labels: Labels, out: Floats
) -> None:
    """Add each row to `out[:, label]`, skipping rows with a negative label."""
    for row in range(len(labels)):
        label = labels[row]
        if label >= 0:
            for index in range(indptr[row], indptr[row + 1]):
                out[indices[index], label] += data[index]


@compile_kernel
def add_by_membership(
    indptr: Indices, indices: Indices, data: Floats, memberships: Floats, out: Floats
) -> None:
    """Add each row to `out`, of shape (n_terms, n_clusters), weighted by `memberships`."""
    for row in range(len(memberships)):
        for cluster in range(memberships.shape[1]):
            membership = memberships[row, cluster]
            if membership > 0:
                for index in range(np.uint32(indptr[row]), np.uint32(indptr[row + 1])):
                    out[np.uint32(indices[index]), cluster] += membership * data[index]


@compile_kernel
def apply_leave_one_out(
    indptr: Indices,
    indices: Indices,
    data: Floats,
    memberships: Floats,
    counts: Floats,
    totals: Floats,
    prior: Floats,
    prior_scales: Floats,
    term_weights: Floats,
    scores: Floats,
) -> None:
    """Update `scores` in place to exclude each row's own counts from its clusters."""
    # Gather each row into contiguous buffers, so that the divisions are vectorized.
    priors, weights, changes = np.empty_like(prior), np.empty_like(prior), np.empty_like(prior)
    for row in range(len(memberships)):
        terms, values = indices[indptr[row] : indptr[row + 1]], data[indptr[row] : indptr[row + 1]]
        weight = np.float32(0)
        for index in range(len(terms)):
            priors[index] = prior[np.uint32(terms[index])]
            weights[index] = values[index] * term_weights[np.uint32(terms[index])]
            weight += weights[index]
        for cluster in range(memberships.shape[1]):
            membership, prior_scale = memberships[row, cluster], prior_scales[cluster]
            if membership > 0:
                for index in range(len(terms)):
                    changes[index] = counts[np.uint32(terms[index]), cluster]
                for index in range(len(terms)):
                    count = changes[index]
                    own_count = min(membership * values[index], count - prior_scale * priors[index])
                    # A Padé approximant of ln(1 - own / count), which is five times as fast.
                    z = own_count / (count + count - own_count)
                    numerator = np.float32(30) - np.float32(8) * z * z
                    denominator = np.float32(15) - np.float32(9) * z * z
                    changes[index] = weights[index] * z * numerator / denominator
                change = np.float32(0)
                for index in range(len(terms)):
                    change -= changes[index]
                shrinkage = np.log1p(-membership * weight / totals[cluster])
                scores[row, cluster] += change - weight * shrinkage


@compile_kernel
def add_product(
    indptr: Indices, indices: Indices, data: Floats, dense: Floats, out: Floats
) -> None:
    """Add the sparse matrix times `dense` to `out`."""
    for row in range(len(out)):
        index, end = np.int64(indptr[row]), indptr[row + 1]
        # Unrolled by four, because stores to `out` are the bottleneck.
        while index + 4 <= end:
            a, b = np.uint32(indices[index]), np.uint32(indices[index + 1])
            c, d = np.uint32(indices[index + 2]), np.uint32(indices[index + 3])
            w, x, y, z = data[index], data[index + 1], data[index + 2], data[index + 3]
            for k in range(out.shape[1]):
                out[row, k] += w * dense[a, k] + x * dense[b, k] + y * dense[c, k] + z * dense[d, k]
            index += 4
        for last in range(index, end):
            a, w = np.uint32(indices[last]), data[last]
            for k in range(out.shape[1]):
                out[row, k] += w * dense[a, k]


@compile_kernel
def update_memberships(
    scores: Floats, previous: Floats, step_size: float, min_ratio: float, out: Floats
) -> None:
    """Move `previous` toward the softmax of `scores` by `step_size`, and normalize into `out`.

    Memberships below `min_ratio` times their row's maximum become zero.
    """
    zero, one, step = np.float32(0), np.float32(1), np.float32(step_size)
    n_clusters = scores.shape[1]
    buffer = np.empty(n_clusters, np.float32)
    for row in range(len(scores)):
        maximum = scores[row, 0]
        for cluster in range(n_clusters):
            maximum = max(maximum, scores[row, cluster])
        for cluster in range(n_clusters):
            # (1 + x / 256) ** 256 approximates exp(x) and is vectorized. The bound on x avoids
            # subnormal numbers, which are slow.
            odds = one + max(scores[row, cluster] - maximum, np.float32(-30)) / np.float32(256)
            for _ in range(8):
                odds *= odds
            buffer[cluster] = odds
        total = zero
        for cluster in range(n_clusters):
            total += buffer[cluster]
        scale, maximum = step / total, zero
        for cluster in range(n_clusters):
            buffer[cluster] = scale * buffer[cluster] + (one - step) * previous[row, cluster]
        for cluster in range(n_clusters):
            maximum = max(maximum, buffer[cluster])
        threshold, total = np.float32(min_ratio) * maximum, zero
        for cluster in range(n_clusters):
            buffer[cluster] *= np.float32(buffer[cluster] >= threshold)
            total += buffer[cluster]
        for cluster in range(n_clusters):
            out[row, cluster] = buffer[cluster] / total


@compile_kernel
def add_points_by_label(points: Floats, labels: Labels, out: Floats) -> None:
    """Add each dense row of `points` to the row of `out` that its label selects."""
    for row in range(len(labels)):
        label = labels[row]
        for dimension in range(points.shape[1]):
            out[label, dimension] += points[row, dimension]
