"""The context of the current run, and the artifact references that its steps exchange."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import cast

from flows.engine.artifact_cache import ArtifactCache, SizedValue
from flows.engine.runners import DirectRunner, Runner
from storage.artifacts import blobs
from storage.artifacts.codec import decode_artifact, encode_artifact
from storage.corpus import Corpus


@dataclass(frozen=True)
class Ref[T]:
    """A reference to a stored artifact. Tasks exchange references, never data."""

    digest: str
    type: type[T]

    def load(self) -> T:
        return get_run_context().load(self)


@dataclass
class RunContext:
    corpus: Corpus
    run_id: int
    runner: Runner
    _cache: ArtifactCache = field(default_factory=ArtifactCache)

    def save_artifact[T](self, value: T) -> Ref[T]:
        encoded = encode_artifact(value)
        digest = blobs.save_artifact(self.corpus, self.run_id, encoded)
        self._cache.add_artifact(digest, (encoded.size, value))
        return Ref(digest, type(value))

    def load[T](self, ref: Ref[T]) -> T:
        def read_artifact() -> SizedValue:
            encoded = blobs.read_encoded(self.corpus, ref.digest)
            return encoded.size, decode_artifact(encoded, ref.type)

        return cast(T, self._cache.get_or_load(ref.digest, read_artifact))


_run_context: ContextVar[RunContext] = ContextVar("run_context")


def get_run_context() -> RunContext:
    return _run_context.get()


def open_read_context(corpus: Corpus) -> AbstractContextManager[None]:
    """Activate a context in which references to `corpus` load outside a run."""
    return activate_context(RunContext(corpus, 0, DirectRunner()))


@contextmanager
def activate_context(context: RunContext) -> Iterator[None]:
    """Make `context` current, and close its runner on exit."""
    token = _run_context.set(context)
    try:
        with closing(context.runner):
            yield
    finally:
        _run_context.reset(token)
