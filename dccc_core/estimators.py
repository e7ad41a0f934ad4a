"""CDIM, DTWC and DCCC as scikit-learn estimators."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, ClusterMixin
from sklearn.utils import ClassifierTags, Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from dccc_core.categories.steering import Supervision, as_train_labels, steer_fit
from dccc_core.classification.confidence import (
    as_unknown_counts,
    compute_familiarity,
    compute_probabilities,
)
from dccc_core.classification.custom_classifier import compute_custom_scores, fit_custom_classifier
from dccc_core.classification.dtwc import fit_dtwc
from dccc_core.classification.predictions import (
    build_predictions,
    compute_scores,
    create_empty_votes,
    expand_consensus,
    find_scorable_rows,
    predict_clusters,
)
from dccc_core.clustering.hierarchy import (
    ParentCount,
    check_parent_count,
    group_clusters,
    map_to_parents,
)
from dccc_core.clustering.initialization import initialize_partition
from dccc_core.clustering.members import DEFAULT_WEIGHTINGS, run_member
from dccc_core.clustering.outliers import remove_outliers
from dccc_core.collection import deduplicate_rows
from dccc_core.errors import InputError
from dccc_core.features import transform_counts
from dccc_core.in_memory_fit import InMemoryStages
from dccc_core.linalg.matrices import as_counts, find_best_columns
from dccc_core.results import (
    UNASSIGNED,
    ClusterCount,
    Consensus,
    Floats,
    Labels,
    Method,
    Model,
    Predictions,
    Vectors,
)
from dccc_core.semantic import classifier as semantic
from dccc_core.semantic.languages import as_languages, remove_language_directions
from dccc_core.semantic.vectors import as_vectors
from dccc_core.stages import run_stages
from dccc_core.weightings import compute_term_weights

RandomState = int | np.random.RandomState | None


class _CountEstimator(BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        return tags

    def _validate_counts(self, X: ArrayLike, *, reset: bool) -> csr_array:
        if not reset:
            check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float32, reset=reset)
        check_non_negative(X, type(self).__name__)
        return as_counts(X)


def _resolve_seed(random_state: RandomState) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


class CDIM(ClusterMixin, _CountEstimator):  # type: ignore[misc]
    """The paper's clusterer, randomly initialized. It may return fewer than `n_clusters`.

    Parameters
    ----------
    n_clusters : int, default=8
    weighting : {"rr", "mdi", "dr", "dc"}, default="rr"
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    labels_ : ndarray of shape (n_documents,)
        -1 for a document without a term.
    weights_ : ndarray of shape (n_terms, n_clusters_found)
        Positive if the term is more probable inside the cluster than outside.
    """

    def __init__(
        self, n_clusters: int = 8, *, weighting: str = "rr", random_state: RandomState = 0
    ) -> None:
        self.n_clusters = n_clusters
        self.weighting = weighting
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Cluster the counts `X`, of shape (n_documents, n_terms). `y` is ignored."""
        collection = deduplicate_rows(self._validate_counts(X, reset=True))
        initial_partition = initialize_partition(
            collection, self.n_clusters, "paper", _resolve_seed(self.random_state)
        )
        member_labels = run_member(
            f"cdim-{self.weighting}", collection, initial_partition, "paper"
        ).labels
        nonempty_clusters, labels = np.unique(member_labels, return_inverse=True)
        weights = compute_term_weights(
            collection.counts, member_labels, initial_partition.n_clusters, self.weighting
        )
        self.weights_ = np.ascontiguousarray(weights[:, nonempty_clusters])
        self.labels_ = np.append(labels, UNASSIGNED).astype(np.int32)[collection.row_indices]
        return self

    def predict(self, X: ArrayLike) -> Labels:
        """Return each document's highest-scoring cluster, or -1 if it has no term."""
        counts = self._validate_counts(X, reset=False)
        labels = find_best_columns(counts, self.weights_)
        labels[np.diff(counts.indptr) == 0] = UNASSIGNED
        return labels


class DTWC(ClassifierMixin, _CountEstimator):  # type: ignore[misc]
    """The paper's classifier: a linear discriminant on pooled term weights.

    Parameters
    ----------
    weighting : {"rr", "mdi", "dr", "dc"}, default="rr"

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    model_ : Model
    """

    def __init__(self, *, weighting: str = "rr") -> None:
        self.weighting = weighting

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # As for MultinomialNB: scikit-learn's test blobs are not counts.
        tags.classifier_tags.poor_score = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit on the counts `X`, of shape (n_documents, n_terms), and their classes `y`."""
        X, y = validate_data(self, X, y, accept_sparse="csr")
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        check_non_negative(X, "DTWC")
        self.model_ = fit_dtwc(as_counts(X), labels.astype(np.int32), self.weighting)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return each document's class; for an empty row, the one with the highest intercept."""
        class_indices = self._compute_scores(X).argmax(axis=1)
        return np.asarray(self.classes_[class_indices])

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return each class's discriminant; for two classes, the second's minus the first's."""
        scores = self._compute_scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return the softmax of the discriminants, of shape (n_documents, n_classes)."""
        return np.asarray(softmax(self._compute_scores(X).astype(np.float64), axis=1))

    def _compute_scores(self, X: ArrayLike) -> Floats:
        counts = self._validate_counts(X, reset=False)
        return compute_scores(self.model_, transform_counts(self.model_.transform, counts))


@dataclass(kw_only=True)
class _CustomClassifierStages(InMemoryStages):
    """The stages of a fit in which a scikit-learn classifier replaces DTWC."""

    classifier: BaseEstimator

    def train_classifier(self, consensus: Consensus) -> Any:
        return fit_custom_classifier(self.classifier, self.collection.counts, consensus)

    def predict_clusters(self, consensus: Consensus, model: Any) -> Predictions:
        scores = compute_custom_scores(model, self.collection.counts, consensus.n_clusters)
        rows = self.collection.row_indices
        labels, votes = expand_consensus(consensus, self.collection)
        return build_predictions(scores[rows], rows >= 0, labels, votes)


class DCCC(ClusterMixin, _CountEstimator):  # type: ignore[misc]
    """Ensemble clustering: a classifier trained on the consensus assigns the other documents.

    Parameters
    ----------
    n_clusters : int, "auto" or (minimum, maximum), default="auto"
    n_parents : int, "auto" or None, default="auto"
        The number of parent topics, which are unions of clusters. None gives a single level.
    method : {"ensemble", "paper"}, default="ensemble"
    weightings : sequence of {"rr", "mdi", "dr", "dc"}, default=("rr", "mdi")
        One CDIM member runs for each.
    classifier : scikit-learn classifier, default=None
        Replaces DTWC. A clone is fitted on the counts of the consensus documents.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    labels_ : ndarray of shape (n_documents,)
        -1 for a document without a term or an embedding, and for an outlier.
    n_clusters_ : int
    parent_labels_ : ndarray of shape (n_documents,)
        Each document's parent. It equals `labels_` if there is a single level.
    n_parents_ : int
    verdicts_ : Predictions
        Each document's cluster, runner-up, confidence and votes, its `secondary` cluster, and
        whether it was assigned `by_consensus` or `by_user`.
    agreement_ : Consensus
        The members' names, their rate of agreement and any notes.
    evidence_ : list of dict
        If K was automatic, each candidate's "k" and "score".
    semantic_weight_ : float
        From 0 to 1: the weight of the embeddings in the initial partition.
    model_ : Model or the fitted classifier
    """

    def __init__(
        self,
        n_clusters: ClusterCount = "auto",
        *,
        n_parents: ParentCount = "auto",
        method: Method = "ensemble",
        weightings: Sequence[str] = DEFAULT_WEIGHTINGS,
        classifier: BaseEstimator | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_parents = n_parents
        self.method = method
        self.weightings = weightings
        self.classifier = classifier
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # scikit-learn's checks read this tag of any sparse estimator with `predict_proba`.
        tags.classifier_tags = ClassifierTags(multi_class=self.n_clusters != 2)
        return tags

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        *,
        embeddings: ArrayLike | None = None,
        languages: ArrayLike | None = None,
        train_labels: ArrayLike | None = None,
        unknown_counts: ArrayLike | None = None,
    ) -> Self:
        """Cluster the counts `X`, of shape (n_documents, n_terms). `y` is ignored.

        `embeddings`, of shape (n_documents, n_dimensions), add the semantic view. With them,
        `languages` names each document's language, so that clusters do not follow it.
        `train_labels` holds each document's known class, or -1; class c becomes cluster c.
        `unknown_counts` holds each document's out-of-vocabulary tokens, which lower its confidence.
        """
        if isinstance(self.weightings, str):
            raise InputError(f"weightings must be a list of names; got {self.weightings!r}.")
        counts = self._validate_counts(X, reset=True)
        check_parent_count(self.n_parents, self.n_clusters)
        labels = as_train_labels(train_labels, counts.shape[0], self.n_clusters)
        collection = deduplicate_rows(counts, as_unknown_counts(unknown_counts, counts.shape[0]))
        collection = remove_outliers(collection, self.method)
        vectors = (
            None if embeddings is None else as_vectors(embeddings, len(collection.row_indices))
        )
        for name, value in ("embeddings", vectors), ("train_labels", labels):
            if value is not None and (self.method == "paper" or self.classifier is not None):
                raise InputError(
                    f"method='paper' and a custom classifier use words alone, but {name} is set. "
                    f"Use the default method and classifier, or pass {name}=None."
                )
        row_languages = as_languages(languages, collection, vectors)
        if vectors is not None:
            remove_language_directions(collection, vectors, row_languages)
        arguments = (
            collection,
            self.n_clusters,
            self.method,
            _resolve_seed(self.random_state),
            tuple(self.weightings),
        )
        stages = (
            InMemoryStages(*arguments, vectors, row_languages.is_mixed)
            if self.classifier is None
            else _CustomClassifierStages(*arguments, classifier=self.classifier)
        )
        result = run_stages(stages)
        self.semantic_weight_ = stages.neighbor_graph.weight if stages.neighbor_graph else 0.0
        self.agreement_ = result.consensus
        self.n_clusters_ = result.consensus.n_clusters
        self.evidence_ = result.initial_partition.evidence
        self.model_: Any = result.model
        self.verdicts_ = result.predictions
        if labels is not None:
            unsupervised = collection, result.model, result.predictions
            steered = steer_fit(*unsupervised, Supervision(labels), self.n_clusters, vectors)
            self.model_, self.verdicts_ = steered.model, steered.predictions
            self.n_clusters_ = len(steered.model.bias)
        self.labels_ = self.verdicts_.cluster
        parent_by_cluster = group_clusters(collection, self.labels_, self.n_parents, vectors)
        self.parent_labels_ = map_to_parents(self.labels_, parent_by_cluster)
        self.n_parents_ = int(self.parent_labels_.max()) + 1
        return self

    def predict(self, X: ArrayLike, *, embeddings: ArrayLike | None = None) -> Labels:
        """Return each document's cluster, or -1 if it has no known term and no embedding."""
        return self.predict_verdicts(X, embeddings=embeddings).cluster

    def predict_verdicts(
        self,
        X: ArrayLike,
        *,
        embeddings: ArrayLike | None = None,
        unknown_counts: ArrayLike | None = None,
    ) -> Predictions:
        """Return each document's cluster, runner-up and confidence. Rows are independent."""
        counts, vectors, unknown = self._validate_documents(X, embeddings, unknown_counts)
        if isinstance(self.model_, Model):
            return predict_clusters(self.model_, counts, vectors, unknown)
        consensus_labels, votes = create_empty_votes(counts.shape[0], len(self.agreement_.members))
        scores = compute_custom_scores(self.model_, counts, self.n_clusters_)
        return build_predictions(scores, np.diff(counts.indptr) > 0, consensus_labels, votes)

    def predict_proba(
        self,
        X: ArrayLike,
        *,
        embeddings: ArrayLike | None = None,
        unknown_counts: ArrayLike | None = None,
    ) -> NDArray[np.float64]:
        """Return probabilities of shape (n_documents, n_clusters_), whose rows sum to 1.

        A row tends toward uniform as its text is less familiar, and is uniform if unassigned.
        """
        counts, vectors, unknown = self._validate_documents(X, embeddings, unknown_counts)
        if not isinstance(model := self.model_, Model):
            scores = compute_custom_scores(model, counts, self.n_clusters_)
            return compute_probabilities(scores, np.diff(counts.indptr) > 0)
        values = transform_counts(model.transform, counts)
        scores = model.inverse_temperature * compute_scores(model, values, vectors)
        familiarity = compute_familiarity(model.calibration, counts, unknown, vectors)
        return compute_probabilities(
            scores, familiarity * find_scorable_rows(model, values, vectors)
        )

    def _validate_documents(
        self, X: ArrayLike, embeddings: ArrayLike | None, unknown_counts: ArrayLike | None
    ) -> tuple[csr_array, Vectors | None, Floats | None]:
        counts = self._validate_counts(X, reset=False)
        vectors = None if embeddings is None else as_vectors(embeddings, counts.shape[0])
        semantic.check_width(self.model_ if isinstance(self.model_, Model) else None, vectors)
        return counts, vectors, as_unknown_counts(unknown_counts, counts.shape[0])
