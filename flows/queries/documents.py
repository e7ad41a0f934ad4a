"""Lists a run's documents by topic, metadata, time, words and similarity."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np

from dccc_core.errors import InputError
from flows.queries.cache import NO_CACHE, QueryCache
from flows.queries.document_filter import DocumentFilter, resolve_conditions, sanitize_text
from flows.queries.texts import load_layout, load_texts
from storage.corpus import Corpus
from storage.database import iter_batches
from storage.documents.snapshots import Numbers
from storage.errors import ArtifactDeletedError
from storage.results import documents
from storage.results.documents import Conditions
from storage.results.topics import list_run_topics
from storage.runs import Run

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class DocumentEntry:
    """One item of `dccc documents`. The field names are the JSON keys."""

    id: str
    topic_id: int | None
    topic_name: str | None
    confidence: float
    time: str | None  # ISO 8601, in UTC
    metadata: dict[str, str | None]
    text: str | None  # None for an outdated version in a run from before an erasure


@dataclass(frozen=True)
class DocumentPage:
    documents: list[DocumentEntry]
    total: int  # the number of matches on all pages


def list_documents(
    corpus: Corpus,
    run: Run,
    selection: DocumentFilter,
    limit: int | None,
    offset: int = 0,
    cache: QueryCache = NO_CACHE,
) -> DocumentPage:
    """Return a page of the matches: best first for a search or similarity, else newest first."""
    if offset < 0 or (limit is not None and limit < 0):
        raise InputError(f"limit and offset must not be negative; got {limit} and {offset}.")
    numbers = find_documents(corpus, run, selection, cache)
    return DocumentPage(load_documents(corpus, run, numbers[offset:][:limit], cache), len(numbers))


def find_documents(
    corpus: Corpus, run: Run, selection: DocumentFilter, cache: QueryCache = NO_CACHE
) -> Numbers:
    """Return the version numbers of all matches, in the order of `list_documents`."""
    with corpus.database.read() as connection:
        conditions = resolve_conditions(connection, run, selection)

    def select_numbers() -> Numbers:
        if selection.is_ranked:
            return _rank_documents(corpus, run, selection, conditions, cache)
        with corpus.database.read() as connection:
            return documents.select_newest_numbers(connection, run, conditions)

    # Only erasure changes a published run.
    if run.freed_by:
        return select_numbers()
    key = run.id, run.started_at, conditions, selection.search, selection.similar_to
    return cache.get_or_load(key, select_numbers)


def load_documents(
    corpus: Corpus, run: Run, numbers: Numbers, cache: QueryCache = NO_CACHE
) -> list[DocumentEntry]:
    """Return the documents with the version `numbers`, in that order."""
    with corpus.database.read() as connection:
        names = {topic.id: topic.name for topic in list_run_topics(connection, run)}
        blanks = dict.fromkeys(documents.list_metadata_columns(connection, run))
        rows = [
            row
            for batch in iter_batches(numbers.tolist())
            for row in documents.get_document_rows(connection, run, batch)
        ]
    stored_numbers = np.array([row.number for row in rows], np.int64)
    texts = load_texts(corpus, load_layout(corpus, run, cache), stored_numbers)
    return [
        DocumentEntry(
            row.id,
            row.topic_id,
            None if row.topic_id is None else names[row.topic_id],
            row.confidence,
            None if row.time is None else to_datetime(row.time).isoformat(),
            blanks | json.loads(row.metadata or "{}"),
            text,
        )
        for row, text in zip(rows, texts, strict=True)
    ]


def to_datetime(seconds: float) -> datetime:
    """Convert a Unix time. Unlike `fromtimestamp`, this accepts any year on every platform."""
    return _EPOCH + timedelta(seconds=seconds)


def _rank_documents(
    corpus: Corpus, run: Run, selection: DocumentFilter, conditions: Conditions, cache: QueryCache
) -> Numbers:
    from flows.queries.search.ranking import Ranker
    from flows.queries.search.shard_terms import TermIndex

    if run.freed_by:
        raise ArtifactDeletedError(f"Run {run.id} no longer has the word counts to search.")
    layout = load_layout(corpus, run, cache)
    ranker = Ranker(corpus, run, layout, TermIndex(corpus, run, cache))
    numbers, target = layout.numbers, None
    with corpus.database.read() as connection:
        if selection.similar_to is not None:
            document_id = sanitize_text(selection.similar_to)
            if (target := documents.find_version_number(connection, run, document_id)) is None:
                raise InputError(f"Run {run.id} has no document '{document_id}'.")
        if conditions != Conditions():
            numbers = documents.select_numbers(connection, run, conditions)
    if selection.search is not None:
        scores = ranker.score_query(sanitize_text(selection.search), numbers)
    if target is not None:
        numbers = numbers if selection.search is None else numbers[scores > 0]
        numbers = numbers[numbers != target]
        scores = ranker.score_similarity(target, numbers)
    matches = np.flatnonzero(scores > 0)[::-1]
    return numbers[matches[np.argsort(-scores[matches], kind="stable")]]
