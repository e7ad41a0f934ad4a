"""The step that stores a corpus's counts and classes. Its words are not stored."""

from pathlib import Path

from flows.engine.step import step
from flows.experiment.corpora import LabelledCounts, add_error_context, count_terms, read_labelled


@step("read-{tag}")
def read_corpus(tag: str, path: str, fingerprint: str | None) -> LabelledCounts:
    """Read the corpus at `path`. `fingerprint` represents its content in the cache key."""
    documents, skipped_count = read_labelled(Path(path))
    with add_error_context(path):
        return count_terms(documents, skipped_count)
