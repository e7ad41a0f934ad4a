"""Parent topics. They are stored per run, as an update without a refit may regroup the topics."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, insert, select

from dccc_core.topics.identity import TopicEvent
from storage.corpus import Corpus
from storage.results.topics import (
    PublishedTopic,
    add_topic_events,
    list_run_topics,
    reserve_topic_ids,
)
from storage.runs import Run
from storage.schema import run_parents


@dataclass(frozen=True)
class RunParent:
    topic_id: int  # from the same sequence as the ids of topics
    name: str  # the default name
    terms: list[str]
    coherence: float


@dataclass(frozen=True)
class PublishedParent:
    id: int
    name: str
    size: int
    terms: list[str]
    coherence: float
    topics: list[PublishedTopic]  # largest first


def add_parents(
    connection: Connection,
    corpus: Corpus,
    run_id: int,
    parents: Sequence[RunParent],
    events: Sequence[TopicEvent],
) -> None:
    """Insert the parents and parent events of a run, and reserve its new parent ids."""
    reserve_topic_ids(connection, corpus, [parent.topic_id for parent in parents])
    if parents:
        connection.execute(insert(run_parents).values(run_id=run_id), list(map(vars, parents)))
    add_topic_events(connection, run_id, events, is_parent=True)


def list_stored_parents(connection: Connection, run_id: int) -> list[RunParent]:
    """Return the parents of a run with their default names, ordered by id."""
    query = select(*(run_parents.c[name] for name in RunParent.__annotations__))
    query = query.where(run_parents.c.run_id == run_id).order_by(run_parents.c.topic_id)
    return [RunParent(*row) for row in connection.execute(query)]


def list_run_parents(connection: Connection, run: Run) -> list[PublishedParent]:
    """Return the parents of `run` with their topics, largest first; none for a single level."""
    topics, parents = list_run_topics(connection, run), []
    for parent in list_stored_parents(connection, run.id):
        if children := [topic for topic in topics if topic.parent_id == parent.topic_id]:
            name, size = children[0].parent_name or parent.name, sum(t.size for t in children)
            parents.append(
                PublishedParent(
                    parent.topic_id, name, size, parent.terms, parent.coherence, children
                )
            )
    return sorted(parents, key=lambda parent: -parent.size)
