"""The server's state, and the dependencies through which views receive it."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from fastapi import Depends, HTTPException
from starlette.requests import HTTPConnection

from flows.queries.cache import QueryCache
from flows.queries.document_filter import sanitize_text
from flows.queries.documents import DocumentEntry, load_documents
from flows.queries.runs import get_published_run
from flows.runs.update import Request
from flows.web.jobs import UpdateJobs
from flows.web.predictor import Predictor
from storage.corpus import Corpus, find_corpus
from storage.database import Database
from storage.errors import DocumentNotFoundError
from storage.results.documents import find_version_number
from storage.results.topic_lookup import TopicLookup
from storage.runs import Run


class RunCache:
    """Values computed once per run. They must not be relied on for names, as renames add no run."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._values: dict[Hashable, Any] = {}
        self._locks: defaultdict[Hashable, threading.Lock] = defaultdict(threading.Lock)

    def get_or_load[T](self, key: Hashable, load: Callable[[], T]) -> T:
        with self._locks[key]:
            if key not in self._values:
                self._values[key] = load()
            value: T = self._values[key]
            return value


@dataclass
class Explorer:
    database: Database
    request: Request  # the template of updates
    is_read_only: bool
    query_cache: QueryCache = field(default_factory=QueryCache)
    jobs: UpdateJobs = field(default_factory=UpdateJobs)
    # Concurrent edits queue here, instead of failing on the corpus lock.
    edit_lock: threading.Lock = field(default_factory=threading.Lock)
    run_caches: dict[int, RunCache] = field(default_factory=dict)  # by corpus id

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.database)

    def open_view(self, corpus: Corpus) -> View:
        run, cache = get_published_run(corpus), self.run_caches.get(corpus.id)
        # Erasure changes a run's summary, so it also invalidates the cache.
        if cache is None or cache.run != run:
            cache = self.run_caches[corpus.id] = RunCache(run)
        return View(self, corpus, run, cache)


@dataclass
class View:
    """A corpus's published run, for the duration of one request."""

    explorer: Explorer
    corpus: Corpus
    run: Run
    cache: RunCache

    @cached_property
    def lookup(self) -> TopicLookup:
        with self.corpus.database.read() as connection:
            return TopicLookup(connection, self.run)

    def load_document(self, document_id: str) -> DocumentEntry:
        with self.corpus.database.read() as connection:
            number = find_version_number(connection, self.run, sanitize_text(document_id))
        if number is None:
            raise DocumentNotFoundError(f"Run {self.run.id} has no document '{document_id}'.")
        numbers = np.array([number], np.int64)
        return load_documents(self.corpus, self.run, numbers, self.explorer.query_cache)[0]


def get_explorer(connection: HTTPConnection) -> Explorer:
    explorer: Explorer = connection.app.state.explorer
    return explorer


ExplorerParameter = Annotated[Explorer, Depends(get_explorer)]


def get_corpus(explorer: ExplorerParameter, corpus: str) -> Corpus:
    return find_corpus(explorer.database, corpus)


CorpusParameter = Annotated[Corpus, Depends(get_corpus)]


def get_view(explorer: ExplorerParameter, corpus: CorpusParameter) -> View:
    return explorer.open_view(corpus)


ViewParameter = Annotated[View, Depends(get_view)]


def require_write_access(explorer: ExplorerParameter) -> None:
    if explorer.is_read_only:
        raise HTTPException(403, "This server is read-only. Restart it without --read-only.")


WRITE_ACCESS = [Depends(require_write_access)]
