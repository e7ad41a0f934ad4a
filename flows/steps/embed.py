"""The embed task: sentence embeddings, one shard at a time."""

import functools
import hashlib
from dataclasses import asdict, dataclass, field
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dccc_core.errors import InputError
from dccc_core.stored_names import artifact
from dccc_core.text.boilerplate import Boilerplate, strip_texts
from dccc_core.text.language import detect_main_languages
from flows.embedding import embed
from flows.embedding_model import (
    ModelVersion,
    choose_static_model,
    find_model,
    get_model_directory,
)
from flows.encoders.files import Pooling
from flows.encoders.hub import DownloadError
from flows.engine import progress
from flows.engine.context import Ref, get_run_context
from flows.engine.step import (
    build_step_spec,
    execute_step,
    get_output,
    step,
    task,
    to_edge,
    wait_for_results,
)
from flows.steps.language import load_text_sample
from storage.documents.snapshots import Shard, ShardEntry, Snapshot
from storage.lineage.executions import Edge, StepSpec, find_cached_result
from storage.results.outputs import has_output
from storage.runs import Run, get_head_run, get_last_finished_run

type _VectorsByHash = dict[int, NDArray[np.float16]]


@artifact("embeddings")
@dataclass(frozen=True)
class Embeddings:
    vectors: NDArray[np.float16]  # one per row of a shard
    # Of each row's text as it was embedded, without boilerplate.
    text_hashes: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))


def choose_model(snapshot: Ref[Snapshot], name: str | None) -> Ref[ModelVersion]:
    """Resolve the embedding model, downloading it if needed, and record its version.

    Without a `name`, a corpus keeps its published model, or gets the static one for its languages.
    """
    if any(shard.is_count_matrix for shard in snapshot.load().shards):
        raise InputError("--semantic: a count matrix has no text to embed. Use --no-semantic.")
    published = _load_published_model()
    if name is None and published:
        name = published.name
    elif name is None:
        name = choose_static_model(detect_main_languages(load_text_sample(snapshot.load())))
    try:
        model = find_model(name, progress.report_wait)
    except DownloadError:
        # Offline, the published version still works if only its configuration is not cached.
        if not published or published.name != name:
            raise
        get_model_directory(model := published)
    return _record_model(**asdict(model))


def _load_published_model() -> ModelVersion | None:
    corpus = get_run_context().corpus
    with corpus.database.read() as connection:
        head = get_head_run(connection, corpus)
    return (
        get_output(head, ModelVersion).load() if head and has_output(head, ModelVersion) else None
    )


@step("embedding-model", version=2)
def _record_model(
    name: str, revision: str, weights: str, pooling: dict[str, Any] | None = None
) -> ModelVersion:
    return ModelVersion(name, revision, weights, Pooling(**pooling or {}))


def embed_shards(
    snapshot: Snapshot, model: ModelVersion, boilerplate: Ref[Boilerplate] | None = None
) -> list[Ref[Embeddings]]:
    """Return the embeddings of each shard of `snapshot`, computing those that are not cached."""
    corpus = get_run_context().corpus
    with corpus.database.read() as connection:
        last_run, head = get_last_finished_run(connection, corpus), get_head_run(connection, corpus)
    previous_shards = get_output(last_run, Snapshot).load().shards if last_run else []
    live_digests = {shard.digest for shard in snapshot.shards}
    dropped_shards = [shard for shard in previous_shards if shard.digest not in live_digests]
    cache = _EmbeddingCache(dropped_shards, model, get_boilerplate(head) if head else None)
    *offsets, total = accumulate((shard.size for shard in snapshot.shards), initial=0)
    return wait_for_results(
        _embed_shard.submit_if_remote(shard, model, boilerplate, cache, offset, total)
        for shard, offset in zip(snapshot.shards, offsets, strict=True)
    )


def get_boilerplate(run: Run) -> Ref[Boilerplate] | None:
    """Return the boilerplate of the fit behind `run`. A run of store format 0001 has none."""
    return get_output(run, Boilerplate) if has_output(run, Boilerplate) else None


@dataclass
class _EmbeddingCache:
    """The published run's vectors by text hash.

    When shards are compacted or the boilerplate changes, only texts that differ are embedded.
    """

    dropped_shards: list[ShardEntry]
    model: ModelVersion
    boilerplate: Ref[Boilerplate] | None

    def load_vectors(self, shard: ShardEntry) -> _VectorsByHash:
        """Return the previous vectors of `shard` and of the dropped shards."""
        return self._dropped_vectors | self._load_shards([shard])

    @functools.cached_property
    def _dropped_vectors(self) -> _VectorsByHash:
        return self._load_shards(self.dropped_shards)

    def _load_shards(self, shards: list[ShardEntry]) -> _VectorsByHash:
        vectors_by_hash: _VectorsByHash = {}
        for shard in shards:
            spec = _build_spec(shard, self.model, self.boilerplate)
            if cached := find_cached_result(get_run_context().corpus, spec):
                embeddings = Ref(cached.outputs[0][1], Embeddings).load()
                vectors_by_hash.update(
                    zip(embeddings.text_hashes.tolist(), embeddings.vectors, strict=True)
                )
        return vectors_by_hash


@task("embed")
def _embed_shard(
    shard: ShardEntry,
    model: ModelVersion,
    boilerplate: Ref[Boilerplate] | None,
    cache: _EmbeddingCache,
    offset: int,
    total: int,
) -> Ref[Embeddings]:
    """Embed `shard` as a cached step. The last three arguments are not in its cache key."""

    def compute_outputs() -> list[Edge]:
        texts = Ref(shard.digest, Shard).load().texts
        # Rows of a count matrix have no text, so they get zero vectors.
        texts = [""] * len(texts) if shard.is_count_matrix else texts
        texts = strip_texts(texts, boilerplate.load() if boilerplate else None)
        hashes, vectors_by_hash = list(map(_hash_text, texts)), cache.load_vectors(shard)
        new_texts = {
            key: text for key, text in zip(hashes, texts, strict=True) if key not in vectors_by_hash
        }

        def report_count(count: int) -> None:
            progress.report_progress(
                f"embed: {offset + len(texts) - len(new_texts) + count:,} of {total:,}"
            )

        if new_texts:
            vectors = embed(list(new_texts.values()), model, report_count)
            vectors_by_hash.update(zip(new_texts, vectors, strict=True))
        embeddings = Embeddings(
            np.array([vectors_by_hash[key] for key in hashes]), np.array(hashes, np.uint64)
        )
        return [to_edge(get_run_context().save_artifact(embeddings))]

    [(_, digest)] = execute_step(_build_spec(shard, model, boilerplate), compute_outputs)
    return Ref(digest, Embeddings)


def _hash_text(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def _build_spec(
    shard: ShardEntry, model: ModelVersion, boilerplate: Ref[Boilerplate] | None
) -> StepSpec:
    inputs = {"shard": Ref(shard.digest, Shard), "boilerplate": boilerplate}
    return build_step_spec("embed", __name__, **inputs, model=asdict(model))
