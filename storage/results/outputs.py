"""Typed access to the artifacts that a finished run lists as its outputs."""

from dccc_core.stored_names import get_kind
from storage.artifacts.blobs import load_artifact
from storage.corpus import Corpus
from storage.runs import Run


def has_output(run: Run, cls: type) -> bool:
    return get_kind(cls) in run.outputs


def get_output_digest(run: Run, cls: type) -> str:
    return run.outputs[get_kind(cls)]


def load_output[T](corpus: Corpus, run: Run, cls: type[T]) -> T:
    """Load the output of `run` that has the artifact type `cls`."""
    return load_artifact(corpus, get_output_digest(run, cls), cls)
