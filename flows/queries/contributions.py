"""The word contributions to one document's scores. Only the rows that it needs are loaded."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np
from scipy.sparse import csr_array

from dccc_core.classification.decomposition import (
    Score,
    decompose_scores,
    find_weight_rows,
    restrict_transform,
)
from dccc_core.results import Model, Predictions, Vectors
from dccc_core.semantic.vectors import as_vectors
from dccc_core.text.counts import TextSettings, Vocabulary
from dccc_core.text.merge import project_counts
from flows.queries.cache import NO_CACHE, QueryCache
from flows.steps.embed import Embeddings
from flows.steps.preprocess import count_shard_words
from storage.artifacts.field_reads import open_fields
from storage.artifacts.partial_reads import load_artifact_rows
from storage.corpus import Corpus
from storage.documents.snapshots import Shard, ShardEntry, Snapshot
from storage.lineage.graph import list_executions
from storage.results.outputs import get_output_digest, load_output
from storage.runs import Run

# An upper estimate of the memory per document of a snapshot, or per term of a vocabulary.
_BYTES_PER_ITEM = 150


@dataclass(frozen=True)
class _CacheEntry[T]:
    value: T
    nbytes: int


@dataclass(frozen=True)
class ShardPosition:
    """A document's index in a snapshot, and the shard and row that store its text."""

    index: int
    shard: ShardEntry
    row: int


def find_shard_position(
    corpus: Corpus, run: Run, version_number: int, cache: QueryCache = NO_CACHE
) -> ShardPosition:
    snapshot = _load_cached_output(corpus, run, Snapshot, cache, len)
    index = int(np.searchsorted(snapshot.numbers, version_number))
    shard = next(shard for shard, span in snapshot.iter_spans() if index < span.stop)
    return ShardPosition(index, shard, int(snapshot.rows[index]))


def load_prediction(corpus: Corpus, run: Run, position: ShardPosition) -> Predictions:
    """Load the one row of the run's predictions at `position`."""
    field_names = [field.name for field in fields(Predictions)]
    digest = get_output_digest(run, Predictions)
    return load_artifact_rows(corpus, digest, Predictions, field_names, [position.index])


def load_document(corpus: Corpus, position: ShardPosition) -> Shard:
    """Load the text at `position` as a shard of one document."""
    with open_fields(corpus, position.shard.digest) as reader:
        texts = reader.read_string_rows("texts", np.array([position.row], np.int64))
    return Shard(texts, position.shard.is_count_matrix)


def compute_scores(
    corpus: Corpus,
    run: Run,
    position: ShardPosition,
    document: Shard,
    clusters: list[int],
    cache: QueryCache = NO_CACHE,
) -> list[Score]:
    """Return the score of `document` for each of `clusters`."""
    words = count_shard_words(document, load_output(corpus, run, TextSettings))
    vocabulary = _load_cached_output(corpus, run, Vocabulary, cache, lambda item: len(item.terms))
    counts, _ = project_counts(words, vocabulary)
    model = _load_partial_model(corpus, run, counts)
    vector = _load_embedding(corpus, run, position) if model.semantic else None
    return decompose_scores(model, vocabulary, words, counts, vector, clusters)


def _load_cached_output[T](
    corpus: Corpus, run: Run, cls: type[T], cache: QueryCache, count_items: Callable[[T], int]
) -> T:
    def load_entry() -> _CacheEntry[T]:
        value = load_output(corpus, run, cls)
        return _CacheEntry(value, _BYTES_PER_ITEM * count_items(value))

    # The cache must not outlive the deletion of a run's artifacts.
    key = cls.__name__, get_output_digest(run, cls)
    return (NO_CACHE if run.freed_by else cache).get_or_load(key, load_entry).value


def _load_embedding(corpus: Corpus, run: Run, position: ShardPosition) -> Vectors:
    """Load the stored embedding, which needs neither the `semantic` extra nor the ONNX model."""
    with corpus.database.read() as connection:
        digest = next(
            execution.outputs[0].digest
            for execution in list_executions(connection, run.id)
            if execution.step == "embed" and execution.inputs[0].digest == position.shard.digest
        )
    embeddings = load_artifact_rows(corpus, digest, Embeddings, ["vectors"], [position.row])
    return as_vectors(embeddings.vectors, 1)


def _load_partial_model(corpus: Corpus, run: Run, counts: csr_array) -> Model:
    """Load the run's model with only the weights of the terms in `counts`."""
    digest = get_output_digest(run, Model)
    transform = load_artifact_rows(corpus, digest, Model, ["weights"], []).transform
    rows = find_weight_rows(transform, counts)
    return restrict_transform(load_artifact_rows(corpus, digest, Model, ["weights"], rows), rows)
