"""Compares two published runs."""

from collections import Counter
from dataclasses import dataclass

from sqlalchemy import Connection

from dccc_core.topics.identity import TopicEvent
from storage.corpus import Corpus
from storage.lineage.executions import describe_changes
from storage.results.assignments import select_assigned_documents
from storage.results.parents import list_run_parents
from storage.results.topics import list_run_topics, list_topic_events
from storage.runs import Run, get_run
from storage.schema import assignments, documents


@dataclass(frozen=True)
class Move:
    id: str
    old_topic: int | None
    new_topic: int | None


@dataclass(frozen=True)
class Flow:
    """The number of documents that moved between two topics."""

    old_topic: int | None
    new_topic: int | None
    documents: int


@dataclass(frozen=True)
class ParentChange:
    """A topic of both runs whose parent differs. None stands for a single level."""

    topic: int
    old_parent: int | None
    new_parent: int | None


@dataclass(frozen=True)
class Difference:
    old_run: int | None
    new_run: int
    causes: list[str]  # of every run after the old one: data, settings, code, request or edit
    reason: str | None  # None if the new run is not the later one
    settings: list[str]
    events: list[TopicEvent]  # of every fit after the old run, oldest first
    names: dict[int, str]
    documents: dict[str, int]  # added, removed, stayed and moved
    flows: list[Flow]  # largest first
    moved: list[Move]
    parent_events: list[TopicEvent]  # of every run after the old one, oldest first
    parent_changes: list[ParentChange]


def compare_runs(
    connection: Connection, corpus: Corpus, old: Run | None, new: Run, limit: int | None
) -> Difference:
    """Compare `new` with `old`. `limit` caps the list of moved documents, not their counts."""
    columns = documents.c.origin, assignments.c.topic_id
    old_topics: dict[int, int | None] = {}
    if old:
        query = select_assigned_documents(old).with_only_columns(*columns)
        rows = connection.execute(query.execution_options(yield_per=10_000))
        old_topics = {row[0]: row[1] for row in rows}
    counts = dict.fromkeys(("added", "removed", "stayed", "moved"), 0)
    flows: Counter[tuple[int | None, int | None]] = Counter()
    moved: list[Move] = []
    new_query = select_assigned_documents(new).with_only_columns(*columns, documents.c.id)
    new_query = new_query.order_by(documents.c.number).execution_options(yield_per=10_000)
    for first_version_number, new_topic, document_id in connection.execute(new_query):
        if first_version_number not in old_topics:
            counts["added"] += 1
        elif (old_topic := old_topics.pop(first_version_number)) == new_topic:
            counts["stayed"] += 1
        else:
            flows[old_topic, new_topic] += 1
            if limit is None or len(moved) < limit:
                moved.append(Move(document_id, old_topic, new_topic))
    counts |= {"removed": len(old_topics), "moved": flows.total()}

    intervening_runs = _list_runs_since(connection, corpus, old, new)
    fits = [run for run in intervening_runs if run.fit_run_id == run.id]
    parent_events = {
        run.id: list_topic_events(connection, run.id, is_parent=True) for run in intervening_runs
    }
    naming_runs = [run for run in intervening_runs if run in fits or parent_events[run.id]]
    runs_with_names = [run for run in (old, *naming_runs, new) if run]
    return Difference(
        old.id if old else None,
        new.id,
        list(
            dict.fromkeys(
                cause for run in intervening_runs for cause in run.summary.get("causes", ())
            )
        ),
        "; ".join(dict.fromkeys(run.reason or "" for run in naming_runs or intervening_runs))
        or None,
        describe_changes(old.settings or {}, new.settings or {}) if old else [],
        [event for fit in fits for event in list_topic_events(connection, fit.id)],
        {
            topic.id: topic.name
            for run in runs_with_names
            for topic in list_run_topics(connection, run)
        }
        | {
            parent.id: parent.name
            for run in runs_with_names
            for parent in list_run_parents(connection, run)
        },
        counts,
        [Flow(*pair, count) for pair, count in flows.most_common()],
        moved,
        [event for events in parent_events.values() for event in events],
        _list_parent_changes(connection, old, new) if old else [],
    )


def _list_parent_changes(connection: Connection, old: Run, new: Run) -> list[ParentChange]:
    old_parents = {topic.id: topic.parent_id for topic in list_run_topics(connection, old)}
    return [
        ParentChange(topic.id, old_parents[topic.id], topic.parent_id)
        for topic in list_run_topics(connection, new)
        if old_parents.get(topic.id, topic.parent_id) != topic.parent_id
    ]


def _list_runs_since(
    connection: Connection, corpus: Corpus, old: Run | None, new: Run
) -> list[Run]:
    """Return the published runs after `old`, up to and including `new`, oldest first."""
    chain: list[Run] = []
    run: Run | None = new
    while run and run.id > (old.id if old else new.id - 1):
        chain.append(run)
        run = get_run(connection, corpus, run.replaced_run_id) if run.replaced_run_id else None
    return chain[::-1]
