"""Compares the published table rows of a run with the artifacts that they were written from."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest

from dccc_core.results import Predictions
from flows.engine.context import Ref
from flows.engine.step import get_output
from flows.runs.publish import Publication
from flows.steps.describe import Descriptions
from flows.steps.parents import Parents
from storage.database import Transaction
from storage.documents.index import compute_short_hash
from storage.documents.snapshots import Shard, Snapshot
from storage.results.assignments import build_assignment_rows, iter_stored_rows, iter_text_hashes
from storage.results.parents import list_run_parents
from storage.results.topics import list_run_topics
from storage.runs import Run


def count_differing_rows(connection: Transaction, run: Run) -> dict[str, int]:
    """Return the number of wrong, missing or surplus rows of each table that has any."""
    snapshot, publication = get_output(run, Snapshot).load(), get_output(run, Publication).load()
    predictions, topic_ids = get_output(run, Predictions).load(), publication.topic_ids
    rows = build_assignment_rows(run.fit_run_id or run.id, snapshot.numbers, predictions, topic_ids)
    terms = [description.terms for description in get_output(run, Descriptions).load().clusters]
    expected_topics = zip(topic_ids, publication.sizes, terms, strict=True)
    topics = [(topic.id, topic.size, topic.terms) for topic in list_run_topics(connection, run)]
    parents = [
        (topic.id, parent.id, parent.terms)
        for parent in list_run_parents(connection, run)
        for topic in parent.topics
    ]
    counts = {
        "assignments": _count_mismatches(rows, iter_stored_rows(connection, run)),
        "documents": _count_mismatches(_hash_texts(snapshot), iter_text_hashes(connection, run)),
        "topics": _count_mismatches(sorted(expected_topics), sorted(topics)),
        "parents": _count_mismatches(_list_expected_parents(run, publication), sorted(parents)),
    }
    return {table: count for table, count in counts.items() if count}


def _list_expected_parents(run: Run, publication: Publication) -> list[tuple[int, int, list[str]]]:
    """Return each topic's id with its parent's id and terms, ordered by topic id."""
    if not publication.parent_ids:
        return []
    parents = get_output(run, Parents).load()
    terms = [parents.descriptions[index].terms for index in parents.parent_by_cluster]
    return sorted(zip(publication.topic_ids, publication.parent_ids, terms, strict=True))


def _hash_texts(snapshot: Snapshot) -> Iterator[int]:
    for shard, rows in snapshot.list_rows_since():
        texts = Ref(shard.digest, Shard).load().texts
        yield from (compute_short_hash(texts[row]) for row in rows.tolist())


def _count_mismatches(expected: Iterable[object], actual: Iterable[object]) -> int:
    return sum(left != right for left, right in zip_longest(expected, actual))
