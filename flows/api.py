"""Reading a store from Python: the topics, assignments and fitted model of any run."""

import operator
import os
from collections.abc import Iterator, Mapping
from datetime import date
from typing import TYPE_CHECKING, Self

from dccc_core.errors import InputError
from flows.queries.assignments import iter_assignments
from flows.queries.breakdown import Breakdown, compute_breakdowns
from flows.queries.cache import QueryCache
from flows.queries.document_filter import DocumentFilter
from flows.queries.documents import DocumentEntry, list_documents
from flows.queries.runs import get_published_run, list_runs
from flows.queries.topics import list_parents, list_topics
from storage.corpus import DEFAULT_CORPUS, Corpus, find_corpus
from storage.migrate import open_database
from storage.results.assignments import Assignment
from storage.results.parents import PublishedParent
from storage.results.topics import PublishedTopic
from storage.runs import Run

if TYPE_CHECKING:
    from flows.queries.calibration import Threshold
    from flows.queries.explain import Explanation
    from flows.queries.predict import FittedModel
    from flows.queries.trends import Trend


class Store:
    """A read-only view of one corpus. Without `run`, a method uses the published run."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._cache = QueryCache()

    def runs(self) -> list[Run]:
        """Return every run, newest first."""
        return list_runs(self._corpus)

    def published(self, run: int | None = None) -> Run:
        """Return the published run, or the run that was published when `run` ended."""
        return get_published_run(self._corpus, _parse_run_id(run))

    def topics(self, run: int | None = None) -> list[PublishedTopic]:
        """Return the topics, largest first."""
        return list_topics(self._corpus, self.published(run))

    def parents(self, run: int | None = None) -> list[PublishedParent]:
        """Return the parent topics with their `topics`, largest first; none for a single level."""
        return list_parents(self._corpus, self.published(run))

    def assignments(self, run: int | None = None) -> Iterator[Assignment]:
        """Stream one named tuple per document. An unknown `run` raises before the first row."""
        return iter_assignments(self._corpus, self.published(run))

    def trends(
        self, period: str = "7d", by: str | None = None, run: int | None = None
    ) -> list[Trend]:
        """Return each topic's observed and expected count in the latest period, spikes first."""
        from flows.queries.trends import compute_trends

        return compute_trends(self._corpus, self.published(run), period, by).rows

    def documents(
        self,
        *,
        topic: int | str | None = None,
        where: Mapping[str, object] | None = None,
        search: str | None = None,
        similar_to: str | int | None = None,
        since: str | date | None = None,
        until: str | date | None = None,
        limit: int | None = None,
        offset: int = 0,
        run: int | None = None,
    ) -> list[DocumentEntry]:
        """Return the documents that pass every filter: the best matches or the newest first."""
        selection = DocumentFilter(topic, where or {}, search, similar_to, since, until)
        published = self.published(run)
        page = list_documents(self._corpus, published, selection, limit, offset, self._cache)
        return page.documents

    def breakdown(self, column: str, run: int | None = None) -> Breakdown:
        """Count each topic's documents by the most frequent values of a metadata column."""
        return compute_breakdowns(self._corpus, self.published(run), [column])[0]

    def model(self, run: int | None = None) -> FittedModel:
        """Load the fitted model into memory, where it still works after the store is closed."""
        from flows.queries.predict import load_model

        return load_model(self._corpus, self.published(run))

    def explain(self, id: str | int, run: int | None = None) -> Explanation:
        """Return the document's topic, with the evidence, history and lineage."""
        from flows.queries.explain import explain_document

        return explain_document(self._corpus, self.published(run), str(id))

    def calibrate(self, precision: float, run: int | None = None) -> Threshold:
        """Return the confidence threshold for `precision`, and the share that reaches it."""
        from flows.queries.calibration import calibrate_threshold

        return calibrate_threshold(self._corpus, self.published(run), precision)

    def close(self) -> None:
        self._corpus.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _parse_run_id(run: int | None) -> int | None:
    """Convert `run` to int. SQLite would bind a NumPy integer as a blob, and match no run."""
    try:
        return None if run is None else operator.index(run)
    except TypeError:
        raise InputError(f"run must be an integer id; got a {type(run).__name__}.") from None


def open_store(store: str | os.PathLike[str] | None = None, corpus: str = DEFAULT_CORPUS) -> Store:
    """Open a SQLite file or a PostgreSQL URL; by default DCCC_STORE, else ./dccc.db."""
    database = open_database(store and os.fspath(store))
    try:
        return Store(find_corpus(database, corpus))
    except BaseException:
        database.close()
        raise
