"""The result types of a fit's stages."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dccc_core.stored_names import artifact

Method = Literal["ensemble", "paper"]
# A number of clusters, or the inclusive range from which it is chosen.
ClusterCount = int | Literal["auto"] | tuple[int, int]
Labels = NDArray[np.int32]
Floats = NDArray[np.float32]
Vectors = NDArray[np.float16]

UNASSIGNED = -1


@artifact("collection")
@dataclass(frozen=True)
class DeduplicatedCounts:
    """A count matrix reduced to its distinct, non-empty rows."""

    counts: csr_array
    """Shape (n_rows, n_terms), ordered by content hash."""
    duplicate_counts: NDArray[np.int32] = field(metadata={"stored_as": "copies"})
    """Shape (n_rows,): the number of input documents equal to each row."""
    row_indices: NDArray[np.int32] = field(metadata={"stored_as": "row_of"})
    """Shape (n_documents,): each document's row in `counts`, or -1 if empty or an outlier."""
    unknown_counts: Floats | None = None
    """Shape (n_documents,): the tokens that the vocabulary leaves out, if they were counted."""

    def get_unknown_counts(self, documents: NDArray[np.intp] | slice) -> Floats | None:
        return None if self.unknown_counts is None else self.unknown_counts[documents]


@artifact("start")
@dataclass(frozen=True)
class InitialPartition:
    """The partition that initializes every ensemble member."""

    n_clusters: int
    labels: Labels
    """Shape (n_rows,), with values in 0..n_clusters-1."""
    evidence: list[dict[str, Any]] = field(default_factory=list)
    """For an automatic K, the "k" and "score" of each candidate."""


@artifact("partition")
@dataclass(frozen=True)
class Partition:
    """One member's clustering of the collection's rows. Some clusters may be empty."""

    name: str
    labels: Labels
    n_clusters: int


@artifact("agreement")
@dataclass(frozen=True)
class Consensus:
    """The rows on which the members agree, which become the classifier's training set."""

    labels: Labels
    """Shape (n_rows,): 0..n_clusters-1 with no empty cluster, or -1 without consensus."""
    votes: Labels
    """Shape (n_rows, n_members), numbered like `labels`; -1 for a dropped cluster."""
    members: list[str]
    rate: float
    """The fraction of rows that all members assign to the same cluster."""
    notes: list[str]

    @property
    def n_clusters(self) -> int:
        return int(self.labels.max()) + 1


@dataclass(frozen=True)
class FeatureTransform:
    """The parameters that map a row of counts to a model's features."""

    terms: NDArray[np.int32]
    """The selected column indices, ascending."""
    damped: bool
    """If true, a row is log1p(counts), scaled to sum to the root of its sum; else it sums to 1."""
    scale: float
    """The factor applied after normalization."""
    max_length: float = field(metadata={"stored_as": "longest"})
    """The cap on a row's sum of logarithms."""


@dataclass(frozen=True)
class Discriminant:
    """A linear discriminant that scores embeddings by log-likelihood ratio per cluster."""

    weights: Floats
    """Shape (n_clusters, n_dimensions)."""
    bias: Floats

    def compute_scores(self, vectors: Vectors | Floats) -> Floats:
        """Return scores of shape (n_rows, n_clusters); zeros for a row without an embedding."""
        # Unlike a BLAS product, einsum rounds a row identically in any batch.
        scores = np.einsum("nd,kd->nk", vectors.astype(np.float32), self.weights)
        return np.asarray((scores + self.bias) * vectors.any(axis=1, keepdims=True))

    def scale_scores(self, factor: float) -> Discriminant:
        return Discriminant(factor * self.weights, factor * self.bias)


@dataclass(frozen=True)
class EmbeddingSupport:
    """Where a corpus's embeddings lie, so that a distant one gets a low confidence."""

    centers: Floats
    """Shape (n_centers, n_dimensions), of unit norm."""
    low_similarity: float
    """A low quantile of the documents' similarity to their nearest center."""
    spread: float
    """The standard deviation of that similarity."""


@dataclass(frozen=True)
class Calibration:
    """The parameters that turn scores into confidence. See `classification.confidence`."""

    inverse_temperature: float
    max_confidence: float
    typical_log_odds: float
    """The log-odds that a typical document is familiar."""
    unknown_share: float
    """The expected share of out-of-vocabulary tokens."""
    log_frequency: Floats
    """Shape (n_terms,): the logarithm of each term's document frequency."""
    mean_log_frequency: float
    term_variance: float
    """The variance of `log_frequency` between the terms of a document."""
    document_variance: float
    """The variance of its mean between long documents."""
    support: EmbeddingSupport | None = None


@artifact("model")
@dataclass(frozen=True)
class Model:
    """A linear classifier with everything needed to predict new documents."""

    transform: FeatureTransform = field(metadata={"stored_as": "reading"})
    weights: Floats
    """Shape (len(transform.terms), n_clusters)."""
    bias: Floats
    n_members: int
    semantic: Discriminant | None = None
    """The embedding discriminant, if the fit had embeddings."""
    calibration: Calibration | None = None
    """None in a model of format 0001, whose confidence is the softmax of its scores."""

    @property
    def inverse_temperature(self) -> float:
        return self.calibration.inverse_temperature if self.calibration else 1.0


@artifact("verdicts")
@dataclass(frozen=True)
class Predictions:
    """Cluster assignments. Every field has one row per document; -1 means unassigned."""

    cluster: Labels
    runner_up: Labels
    confidence: Floats
    by_consensus: NDArray[np.bool_]
    votes: Labels
    """Shape (n_documents, n_members)."""
    by_user: NDArray[np.bool_] = field(default_factory=lambda: np.empty(0, bool))
    secondary: Labels = field(default_factory=lambda: np.empty(0, np.int32))
    """The second cluster of a document that is about two."""

    def __post_init__(self) -> None:
        # Artifacts of format 0001 lack the last two fields.
        for name, value in ("by_user", False), ("secondary", np.int32(UNASSIGNED)):
            if not len(getattr(self, name)):
                object.__setattr__(self, name, np.full(len(self.cluster), value))

    def pin_labels(self, labels: Labels) -> Self:
        """Return a copy in which a user's `labels` override the clusters, where they are not -1."""
        is_pinned = labels >= 0
        is_moved = is_pinned & (labels != self.cluster)
        return replace(
            self,
            cluster=np.where(is_pinned, labels, self.cluster).astype(np.int32),
            runner_up=np.where(is_moved, self.cluster, self.runner_up),
            confidence=np.where(is_pinned, np.float32(1), self.confidence),
            by_consensus=self.by_consensus & ~is_pinned,
            by_user=self.by_user | is_pinned,
            secondary=np.where(is_moved, UNASSIGNED, self.secondary),
        )

    def select_rows(self, indices: NDArray[np.integer | np.bool_] | list[int] | slice) -> Self:
        """Return the rows that `indices` selects, by NumPy's indexing rules."""
        return type(self)(*(getattr(self, column.name)[indices] for column in fields(self)))

    @classmethod
    def concatenate(cls, parts: Sequence[Predictions]) -> Self:
        """Return the rows of all `parts`, in order. `parts` must not be empty."""
        names = [column.name for column in fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))
