"""A run's fitted model, which predicts the topics of new texts and stores nothing."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from dccc_core.classification.predictions import predict_clusters
from dccc_core.errors import InputError
from dccc_core.results import Model
from dccc_core.semantic.vectors import as_vectors
from dccc_core.text.boilerplate import strip_texts
from dccc_core.text.cleaning import clean_text
from dccc_core.text.counts import TextSettings, Vocabulary
from dccc_core.text.merge import project_counts
from flows.embedding import embed
from flows.embedding_model import ModelVersion
from flows.queries.topics import list_topics_by_cluster
from flows.steps.preprocess import count_shard_words
from storage.corpus import Corpus
from storage.database import iter_batches
from storage.documents.snapshots import Shard
from storage.results.outputs import has_output, load_output
from storage.results.topics import PublishedTopic
from storage.runs import Run

BATCH_SIZE = 2000


@dataclass(frozen=True)
class Prediction:
    """The topic is None if the text has neither a word in the vocabulary nor an embedding."""

    topic_id: int | None
    topic_name: str | None
    confidence: float
    runner_up_id: int | None
    runner_up_name: str | None
    secondary_id: int | None  # set only if the text is clearly about a second topic too
    secondary_name: str | None


@dataclass(frozen=True)
class FittedModel:
    run: int
    topics: list[PublishedTopic] = field(repr=False)  # one per column of the classifier's weights
    text: TextSettings = field(repr=False)
    vocabulary: Vocabulary = field(repr=False)
    classifier: Model = field(repr=False)
    embedder: ModelVersion | None = None

    def predict(self, texts: Iterable[str], *, is_count_matrix: bool = False) -> list[Prediction]:
        """Return one prediction per text. Each is independent of the other texts.

        With `is_count_matrix`, each text is a row of alternating tab-separated terms and counts.
        """
        if isinstance(texts, str):
            raise InputError("predict takes a list of texts; got a str. Use predict([text]).")
        return [
            prediction
            for batch in iter_batches(texts, BATCH_SIZE)
            for prediction in self._predict_batch(batch, is_count_matrix)
        ]

    def _predict_batch(self, texts: list[str], is_count_matrix: bool) -> list[Prediction]:
        for text in texts:
            if not isinstance(text, str):
                raise InputError(f"predict takes a list of str; got a {type(text).__name__} in it.")
        texts = [clean_text(text) for text in texts]
        words = count_shard_words(Shard(texts, is_count_matrix), self.text)
        counts, unknown_counts = project_counts(words, self.vocabulary)
        vectors = None
        if self.embedder and not is_count_matrix:
            stripped = strip_texts(texts, self.text.boilerplate)
            vectors = as_vectors(embed(stripped, self.embedder), len(texts))
        predictions = predict_clusters(self.classifier, counts, vectors, unknown_counts)
        # Cluster -1 (unassigned) selects the appended None.
        ids = [*(topic.id for topic in self.topics), None]
        names = [*(topic.name for topic in self.topics), None]
        return [
            Prediction(
                topic_id=ids[first],
                topic_name=names[first],
                confidence=round(confidence, 4),
                runner_up_id=ids[runner_up],
                runner_up_name=names[runner_up],
                secondary_id=ids[secondary],
                secondary_name=names[secondary],
            )
            for first, confidence, runner_up, secondary in zip(
                predictions.cluster.tolist(),
                predictions.confidence.tolist(),
                predictions.runner_up.tolist(),
                predictions.secondary.tolist(),
                strict=True,
            )
        ]


def load_model(corpus: Corpus, run: Run) -> FittedModel:
    return FittedModel(
        run.id,
        list_topics_by_cluster(corpus, run),
        load_output(corpus, run, TextSettings),
        load_output(corpus, run, Vocabulary),
        load_output(corpus, run, Model),
        load_output(corpus, run, ModelVersion) if has_output(run, ModelVersion) else None,
    )
