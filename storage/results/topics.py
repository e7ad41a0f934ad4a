"""Topics: their stable ids and names, their terms per fit and their sizes per run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, func, insert, select

from dccc_core.topics.identity import TopicEvent
from storage.corpus import Corpus
from storage.runs import Run
from storage.schema import (
    PARENT_NAME,
    TOPIC_NAME,
    fit_topics,
    join_parents,
    parent_events,
    topic_events,
    topic_sizes,
    topics,
)


@dataclass(frozen=True)
class FitTopic:
    topic_id: int
    cluster: int  # its column in the fit's model
    name: str  # the default name
    terms: list[str]
    coherence: float
    examples: list[int]  # version numbers


@dataclass(frozen=True)
class PublishedTopic:
    id: int
    name: str
    size: int
    terms: list[str]
    coherence: float
    parent_id: int | None  # None if the run has a single level
    parent_name: str | None


def get_next_topic_id(connection: Connection, corpus: Corpus) -> int:
    query = select(func.max(topics.c.id)).where(topics.c.corpus_id == corpus.id)
    return (connection.scalar(query) or 0) + 1


def add_fit(
    connection: Connection,
    corpus: Corpus,
    run_id: int,
    new_fit_topics: Sequence[FitTopic],
    events: Sequence[TopicEvent],
) -> None:
    """Insert the topics and topic events of a fit, and reserve its new topic ids."""
    reserve_topic_ids(connection, corpus, [topic.topic_id for topic in new_fit_topics])
    connection.execute(
        insert(fit_topics).values(run_id=run_id), [vars(topic) for topic in new_fit_topics]
    )
    add_topic_events(connection, run_id, events)


def reserve_topic_ids(connection: Connection, corpus: Corpus, topic_ids: Sequence[int]) -> None:
    """Record those of `topic_ids` that are new, so that they are never reused."""
    first_new_id = get_next_topic_id(connection, corpus)
    if rows := [{"id": topic_id} for topic_id in topic_ids if topic_id >= first_new_id]:
        connection.execute(insert(topics).values(corpus_id=corpus.id), rows)


def add_topic_events(
    connection: Connection, run_id: int, events: Sequence[TopicEvent], *, is_parent: bool = False
) -> None:
    rows = [
        {
            "position": position,
            "kind": event.kind,
            "topic_id": event.topic,
            "other_topic_id": event.other,
            "documents": event.documents,
        }
        for position, event in enumerate(events)
    ]
    if rows:
        table = parent_events if is_parent else topic_events
        connection.execute(insert(table).values(run_id=run_id), rows)


def add_sizes(
    connection: Connection, run_id: int, sizes: Mapping[int, int], parent_ids: Mapping[int, int]
) -> None:
    """Insert each topic's size and parent in a run. Both mappings are keyed by topic id."""
    rows = [
        {"topic_id": topic_id, "size": size, "parent_id": parent_ids.get(topic_id)}
        for topic_id, size in sizes.items()
    ]
    connection.execute(insert(topic_sizes).values(run_id=run_id), rows)


def list_fit_topics(connection: Connection, fit_run_id: int | None) -> list[FitTopic]:
    """Return the topics of a fit, ordered by cluster index."""
    query = select(*(fit_topics.c[name] for name in FitTopic.__annotations__))
    query = query.where(fit_topics.c.run_id == fit_run_id).order_by(fit_topics.c.cluster)
    return [FitTopic(*row) for row in connection.execute(query)]


def get_user_names(connection: Connection, corpus_id: int) -> dict[int, str]:
    """Return the names that users gave, by topic id, including those of retired topics."""
    query = select(topics.c.id, topics.c.name).where(
        topics.c.corpus_id == corpus_id, topics.c.name.is_not(None)
    )
    return {row.id: row.name for row in connection.execute(query)}


def list_run_topics(connection: Connection, run: Run) -> list[PublishedTopic]:
    """Return the topics of `run`, largest first. A user's name overrides the default name."""
    query = (
        select(
            topics.c.id,
            TOPIC_NAME,
            topic_sizes.c.size,
            fit_topics.c.terms,
            fit_topics.c.coherence,
            topic_sizes.c.parent_id,
            PARENT_NAME,
        )
        .join_from(fit_topics, topics, topics.c.id == fit_topics.c.topic_id)
        .join(topic_sizes, topic_sizes.c.topic_id == topics.c.id)
        .where(
            fit_topics.c.run_id == run.fit_run_id,
            topics.c.corpus_id == run.corpus_id,
            topic_sizes.c.run_id == run.id,
        )
        .order_by(topic_sizes.c.size.desc(), topics.c.id)
    )
    rows = connection.execute(join_parents(query, run.corpus_id))
    return [PublishedTopic(*row) for row in rows]


def list_topic_events(
    connection: Connection, run_id: int | None, *, is_parent: bool = False
) -> list[TopicEvent]:
    table = parent_events if is_parent else topic_events
    query = select(table).where(table.c.run_id == run_id)
    return [
        TopicEvent(row.kind, row.topic_id, row.other_topic_id, row.documents)
        for row in connection.execute(query.order_by(table.c.position))
    ]
