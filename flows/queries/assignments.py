"""Each document's topic. It is separate from `topics`, which must not import SciPy."""

from collections.abc import Generator

from storage.corpus import Corpus
from storage.results import assignments
from storage.results.assignments import Assignment
from storage.runs import Run


def iter_assignments(corpus: Corpus, run: Run) -> Generator[Assignment]:
    """Stream one assignment per document. A read transaction is open until the iterator ends."""
    with corpus.database.read() as connection:
        yield from assignments.iter_assignments(connection, run)
