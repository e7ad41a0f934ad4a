"""A linear discriminant over embeddings."""

import numpy as np

from dccc_core.results import Discriminant, Floats

# A fixed number of components gives embeddings of any width the same influence.
_DIMENSIONS = 128
_MAX_COVARIANCE_ROWS = 8000
_SHRINKAGE = 0.5
_MIN_VARIANCE = 1e-4


class PcaProjection:
    """PCA of `vectors`, of shape (n_rows, n_dimensions). Zero rows map to the origin."""

    def __init__(self, vectors: Floats) -> None:
        self.vectors = vectors
        self._present = vectors.any(axis=1, keepdims=True)
        self._mean = vectors.sum(axis=0) / max(1, int(self._present.sum()))
        stride = 1 + len(vectors) // _MAX_COVARIANCE_ROWS
        sample = (vectors[::stride] - self._mean) * self._present[::stride]
        self._axes = np.linalg.eigh(sample.T @ sample)[1][:, ::-1][:, :_DIMENSIONS].copy()
        points = (vectors @ self._axes - self._mean @ self._axes) * self._present
        self.points: Floats = np.asarray(points, np.float32)

    def fit_discriminant(self, memberships: Floats) -> Discriminant:
        """Fit shrinkage LDA to soft `memberships` of shape (n_rows, n_clusters)."""
        slopes, intercepts = self._fit_slopes(memberships)
        weights = self._axes @ slopes
        bias = intercepts - self._mean @ weights
        return Discriminant(weights.T.astype(np.float32, order="C"), bias.astype(np.float32))

    def compute_scores(self, memberships: Floats) -> Floats:
        """Return the scores of `fit_discriminant` for the projected rows, at a lower cost."""
        slopes, intercepts = self._fit_slopes(memberships)
        return np.asarray((self.points @ slopes + intercepts) * self._present, np.float32)

    def _fit_slopes(self, memberships: Floats) -> tuple[Floats, Floats]:
        memberships = memberships * self._present
        sizes = memberships.sum(axis=0) + 1e-3
        centers = self.points.T @ memberships / sizes
        weighted = self.points * np.sqrt(memberships.sum(axis=1, keepdims=True))
        within = (weighted.T @ weighted - (centers * sizes) @ centers.T) / sizes.sum()
        scaled_identity = max(within.diagonal().mean(), _MIN_VARIANCE) * np.eye(len(within))
        slopes = np.linalg.solve(within + _SHRINKAGE * (scaled_identity - within), centers)
        intercepts = -(centers * slopes).sum(axis=0, dtype=np.float32) / 2
        return slopes.astype(np.float32), np.asarray(intercepts, np.float32)
