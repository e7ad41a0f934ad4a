"""`TopicModel`, a scikit-learn estimator from raw texts to named topics."""

from collections.abc import Iterable
from dataclasses import fields
from operator import attrgetter
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from dccc_core.categories.named import steer_by_names
from dccc_core.categories.records import TrainLabels
from dccc_core.classification.predictions import predict_clusters
from dccc_core.clustering.hierarchy import ParentCount, check_parent_count
from dccc_core.clustering.outliers import remove_outliers
from dccc_core.collection import deduplicate_rows
from dccc_core.errors import InputError
from dccc_core.estimators import DCCC, RandomState
from dccc_core.results import UNASSIGNED, Labels, Method
from dccc_core.text.vectorizer import TextVectorizer
from dccc_core.topic_model.inputs import get_index, read_texts, read_train_labels
from dccc_core.topic_model.records import Assignment
from dccc_core.topic_model.rendering import render_topics
from dccc_core.topic_model.topics import build_topics

CONFIDENCE_DIGITS = 4


class TopicModel(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Find named topics in raw texts, with the stages and defaults of a corpus's first fit.

    Parameters
    ----------
    n_topics : int or "auto", default="auto"
    n_parents : int, "auto" or None, default="auto"
        The number of parent topics. "auto" adds them if there are many topics.
    method, random_state
        As for `DCCC`.
    language, stop_words, phrases, keep_boilerplate, strip
        As for `TextVectorizer`.

    Attributes
    ----------
    topics_, parents_ : list of Topic
        Largest first. `parents_` is empty for a single level.
    labels_, parent_labels_ : ndarray of shape (n_documents,)
        Each text's topic id and parent id, or -1. With a single level, the two are equal.
    confidence_ : ndarray of shape (n_documents,)
    assignments_ : list of Assignment
    notes_ : list of str
    vectorizer_ : TextVectorizer
    """

    def __init__(
        self,
        n_topics: int | Literal["auto"] = "auto",
        *,
        n_parents: ParentCount = "auto",
        method: Method = "ensemble",
        language: str = "auto",
        stop_words: Iterable[str] = (),
        phrases: bool = False,
        keep_boilerplate: bool = False,
        strip: Iterable[str] = (),
        random_state: RandomState = 0,
    ) -> None:
        self.n_topics = n_topics
        self.n_parents = n_parents
        self.method = method
        self.language = language
        self.stop_words = stop_words
        self.phrases = phrases
        self.keep_boilerplate = keep_boilerplate
        self.strip = strip
        self.random_state = random_state

    def fit(
        self, X: Iterable[Any], y: object = None, *, train_labels: Iterable[Any] | None = None
    ) -> Self:
        """Find the topics of the texts `X`. None, NaN and empty texts get the label -1.

        `train_labels` holds each text's known category, or a blank. Each category becomes a topic
        of that name. `y` is ignored.
        """
        check_parent_count(self.n_parents, self.n_topics)
        all_texts = read_texts(X)
        labels = None if train_labels is None else self._read_labels(train_labels, X, all_texts)
        texts = [text for text in all_texts if text]
        if not texts:
            raise InputError(f"X holds no text: all of its {len(all_texts):,} items are blank.")
        vectorizer = TextVectorizer(
            self.language, self.stop_words, self.phrases, self.keep_boilerplate, self.strip
        )
        counts, unknown_counts = vectorizer.fit_counts(texts)
        settings, vocabulary = vectorizer.settings_, vectorizer.vocabulary_
        clusterer = DCCC(self.n_topics, method=self.method, random_state=self.random_state)
        clusterer.fit(counts, unknown_counts=unknown_counts)
        model, predictions = clusterer.model_, clusterer.verdicts_
        collection = remove_outliers(deduplicate_rows(counts, unknown_counts), self.method)
        notes, category_names = list(clusterer.agreement_.notes), []
        if labels and labels.names:
            model, predictions, steering = steer_by_names(
                collection, model, predictions, labels, [], vocabulary, settings, self.n_topics
            )
            notes, category_names = notes + steering.notes, steering.names
        topics, parents = build_topics(
            texts, settings, vocabulary, collection, predictions, self.n_parents, category_names
        )

        self.vectorizer_, self.notes_ = vectorizer, notes
        self._model, self._topics_by_cluster, self._index = model, topics, get_index(X)
        self.topics_, self.parents_ = (sorted(t, key=attrgetter("id")) for t in (topics, parents))
        is_text = np.array(list(map(bool, all_texts)))
        self._clusters = np.full(len(all_texts), UNASSIGNED, np.int32)
        self.confidence_ = np.zeros(len(all_texts))
        self._clusters[is_text] = predictions.cluster
        self.confidence_[is_text] = _round_confidence(predictions.confidence)
        self.labels_ = _map_to_ids(self._clusters, [topic.id for topic in topics])
        self.parent_labels_ = _map_to_ids(self._clusters, [t.parent_id or t.id for t in topics])
        return self

    @property
    def assignments_(self) -> list[Assignment]:
        check_is_fitted(self)
        return self._build_assignments(self._clusters, self.confidence_)

    def predict(self, X: Iterable[Any]) -> Labels:
        """Return each text's topic id, or -1 if it is blank or has no known word."""
        clusters, _ = self._predict_clusters(X)
        return _map_to_ids(clusters, [topic.id for topic in self._topics_by_cluster])

    def predict_assignments(self, X: Iterable[Any]) -> list[Assignment]:
        """Return each text's topic with its name, confidence and parent."""
        return self._build_assignments(*self._predict_clusters(X))

    def to_frame(self, X: Iterable[Any] | None = None) -> Any:
        """Return the assignments of `X`, or of the fitted texts, as a pandas DataFrame.

        It has the index of the Series that held the texts. Only this method needs pandas.
        """
        import pandas as pd

        rows = self.assignments_ if X is None else self.predict_assignments(X)
        names = [field.name for field in fields(Assignment)]
        index = self._index if X is None else get_index(X)
        frame = pd.DataFrame(list(map(attrgetter(*names), rows)), index, names)
        return frame.astype({"topic_id": "Int64", "parent_id": "Int64", "confidence": float})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        return tags

    def _repr_html_inner(self) -> str:
        """scikit-learn's `_repr_html_` calls this. An unfitted model shows its parameters."""
        if not hasattr(self, "topics_"):
            return str(super()._repr_html_inner())
        return render_topics(self.topics_, self.parents_, len(self.labels_))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_inner()}

    def _read_labels(self, values: Iterable[Any], X: object, texts: list[str]) -> TrainLabels:
        if self.method == "paper":
            raise InputError("method='paper' uses no train_labels. Use method='ensemble'.")
        index, text_index = get_index(values), get_index(X)
        if index is not None and text_index is not None and not index.equals(text_index):
            raise InputError("train_labels and X have different indexes. Use reindex(X.index).")
        return read_train_labels(values, texts)

    def _predict_clusters(self, X: Iterable[Any]) -> tuple[Labels, NDArray[np.float64]]:
        check_is_fitted(self)
        if not (texts := read_texts(X)):
            return np.empty(0, np.int32), np.empty(0)
        counts, unknown_counts = self.vectorizer_.transform_counts(texts)
        predictions = predict_clusters(self._model, counts, None, unknown_counts)
        return predictions.cluster, _round_confidence(predictions.confidence)

    def _build_assignments(
        self, clusters: Labels, confidence: NDArray[np.float64]
    ) -> list[Assignment]:
        return [
            Assignment(topic.id, topic.name, value, topic.parent_id, topic.parent_name)
            if cluster >= 0 and (topic := self._topics_by_cluster[cluster])
            else Assignment(None, None, value, None, None)
            for cluster, value in zip(clusters.tolist(), confidence.tolist(), strict=True)
        ]


def _map_to_ids(clusters: Labels, id_by_cluster: list[int]) -> Labels:
    return np.array([*id_by_cluster, UNASSIGNED], np.int32)[clusters]


def _round_confidence(confidence: NDArray[np.float32]) -> NDArray[np.float64]:
    return confidence.astype(np.float64).round(CONFIDENCE_DIGITS)
