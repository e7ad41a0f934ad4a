"""A 2-D layout in which each topic is a disc adjacent to its most similar topics.

A linear projection overlaps most topics, and t-SNE is slower than the fit. So the discs are packed
first, and then each topic's documents are positioned within its disc.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array
from scipy.spatial.distance import cdist

Doubles = NDArray[np.float64]

ASPECT = 1.15  # the width over the height that the layout tends to
GAP = 0.13  # between regions, in radii of a usual document's region
MIN_RADIUS = 0.16
N_CANDIDATE_ANGLES = 24
GRAVITY = 3  # keeps the map compact
SKETCH_COLUMNS = 48


@dataclass(frozen=True)
class TopicLayout:
    """Coordinates start at 0, and the longer side of the map is 1."""

    centres: Doubles  # shape (n_clusters, 2)
    radii: Doubles
    points: Doubles  # shape (n_documents, 2)


def compute_topic_layout(
    counts: csr_array, clusters: NDArray[Any], sizes: NDArray[Any]
) -> TopicLayout:
    """Lay out `counts`, of shape (n_documents, n_terms). Disc areas follow `sizes`."""
    rows = _normalize_rows(counts.log1p() @ diags_array(_compute_idf(counts)))
    members = csr_array(
        (np.ones(len(clusters)), (clusters, np.arange(len(clusters)))),
        shape=(len(sizes), len(clusters)),
    )
    centroids = _normalize_rows(members @ rows)
    radii = np.maximum(np.sqrt(sizes) / np.average(np.sqrt(sizes), weights=sizes), MIN_RADIUS)
    centres = _pack_regions((centroids @ centroids.T).toarray(), radii)

    similarity = (rows @ centroids.T).toarray()
    points = np.empty((len(clusters), 2))
    for cluster in np.unique(clusters):
        indices = np.flatnonzero(clusters == cluster)
        directions = centres - centres[cluster]
        target_offsets = similarity[indices] ** 2 @ (
            directions / np.maximum(_compute_norms(directions), 1)[:, None] ** 2
        )
        spread = _spread_over_disc(
            _rotate_points(_compute_principal_components(rows[indices]), target_offsets)
        )
        points[indices] = centres[cluster] + radii[cluster] * spread
    corner = (centres - radii[:, None]).min(axis=0)
    side = (centres + radii[:, None] - corner).max()
    return TopicLayout((centres - corner) / side, radii / side, (points - corner) / side)


def _compute_idf(counts: csr_array) -> Doubles:
    documents = np.bincount(counts.indices, minlength=counts.shape[1])
    return np.asarray(np.log((1 + counts.shape[0]) / np.maximum(documents, 1)))


def _normalize_rows(matrix: csr_array) -> csr_array:
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    return csr_array(diags_array(1 / np.maximum(lengths, 1e-9)) @ matrix)


def _compute_norms(vectors: Doubles) -> Doubles:
    return np.asarray(np.hypot(vectors[..., 0], vectors[..., 1]))


def _pack_regions(similarity: Doubles, radii: Doubles) -> Doubles:
    """Return disc centers, greedily packed by decreasing radius next to similar discs."""
    np.fill_diagonal(similarity, 0)
    similarity = similarity + 1e-6
    attraction = (similarity / similarity.max(axis=1, keepdims=True)) ** 4
    attraction = attraction + attraction.T
    angles = np.linspace(0, 2 * np.pi, N_CANDIDATE_ANGLES, endpoint=False)
    ring = np.c_[np.cos(angles), np.sin(angles)]
    centres = np.zeros((len(radii), 2))
    order = np.argsort(-radii, kind="stable")
    for count, region in enumerate(order[1:], 1):
        placed = order[:count]
        min_distances = radii[placed] + radii[region] + GAP
        positions = (centres[placed, None] + min_distances[:, None, None] * ring).reshape(-1, 2)
        gaps = cdist(positions, centres[placed]) - min_distances
        free = gaps.min(axis=1) > -1e-9
        positions, gaps = positions[free], gaps[free]
        middle = np.average(centres[placed], axis=0, weights=radii[placed] ** 2)
        dispersion = ((positions - middle) ** 2 @ [1 / ASPECT, ASPECT]) / (radii**2).sum()
        centres[region] = positions[
            (np.log1p(gaps) @ attraction[region, placed] + GRAVITY * dispersion).argmin()
        ]
    return centres


def _project_to_plane(rows: Doubles) -> Doubles:
    left, values, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    components = (left * values)[:, :2]
    return np.pad(components, [(0, 0), (0, 2 - components.shape[1])])


def _compute_principal_components(rows: csr_array) -> Doubles:
    """Return the first two principal components of `rows`, by randomized SVD."""
    sketch = np.random.default_rng(0).normal(size=(rows.shape[0], SKETCH_COLUMNS))
    for _ in range(2):
        sketch = rows @ (rows.T @ (sketch - sketch.mean(axis=0)))
    return _project_to_plane(sketch)


def _rotate_points(points: Doubles, target_offsets: Doubles) -> Doubles:
    """Align `points` with `target_offsets` by orthogonal Procrustes."""
    left, _, right = np.linalg.svd(points.T @ target_offsets)
    return np.asarray(points @ left @ right)


def _spread_over_disc(points: Doubles) -> Doubles:
    """Spread `points` uniformly over the unit disc, preserving angular and radial order."""
    count = len(points)
    angles = np.arctan2(points[:, 1], points[:, 0])
    angular_order = np.argsort(angles, kind="stable")
    uniform_angles = np.empty(count)
    uniform_angles[angular_order] = 2 * np.pi * np.arange(count) / count
    uniform_angles += np.angle(np.exp(1j * (angles - uniform_angles)).sum())
    # Ranked within a sector, or a direction in which documents differ little would stay empty.
    radial_ranks, rng = np.empty(count), np.random.default_rng(0)
    for sector in np.array_split(angular_order, max(1, round(count**0.5))):
        ranks = np.argsort(np.argsort(_compute_norms(points[sector]), kind="stable"))
        radial_ranks[sector] = (ranks + rng.random(len(sector))) / len(sector)
        uniform_angles[sector] = rng.permutation(uniform_angles[sector])
    return np.asarray(
        0.93 * radial_ranks[:, None] ** 0.56 * np.c_[np.cos(uniform_angles), np.sin(uniform_angles)]
    )
