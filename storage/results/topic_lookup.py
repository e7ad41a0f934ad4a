"""Resolves the id or name by which a user refers to a topic or parent."""

from collections.abc import Iterable

from sqlalchemy import Connection

from dccc_core.edits.records import follow_successors
from dccc_core.topics.identity import TopicEvent
from storage.errors import TopicNotFoundError
from storage.results.parents import PublishedParent, list_run_parents
from storage.results.topics import PublishedTopic, get_user_names, list_run_topics
from storage.runs import Run

type TopicOrParent = PublishedTopic | PublishedParent


class TopicLookup:
    """The topics and parents of one run. A retired topic resolves to its successor."""

    def __init__(self, connection: Connection, run: Run) -> None:
        self.topics = list_run_topics(connection, run)
        self.parents = list_run_parents(connection, run)
        items: list[TopicOrParent] = [*self.parents, *self.topics]
        self.by_id = {item.id: item for item in items}
        self.user_names = get_user_names(connection, run.corpus_id)
        self._successors = get_successors(run)
        # Later entries take precedence: a parent of one topic has that topic's name.
        retired_names = {i: name for i, name in self.user_names.items() if i in self._successors}
        self._ids = (
            {_normalize_reference(name): topic_id for topic_id, name in retired_names.items()}
            | {_normalize_reference(item.name): item.id for item in items}
            | {str(topic_id): topic_id for topic_id in (*self._successors, *self.by_id)}
        )

    def find_id(self, reference: str | int) -> int | None:
        """Return the published or retired id that `reference` names, without following it."""
        return self._ids.get(_normalize_reference(str(reference)))

    def find_topic(self, reference: str | int) -> TopicOrParent | None:
        if (topic_id := self.find_id(reference)) is None:
            return None
        return self.by_id.get(follow_successors(topic_id, self._successors, self.by_id))

    def get_topic(self, reference: str | int) -> TopicOrParent:
        if topic := self.find_topic(reference):
            return topic
        raise TopicNotFoundError(f"There is no topic '{reference}'.")


def get_successors(run: Run | None) -> dict[int, int]:
    """Return, by retired id, the topic or parent that received most of its documents."""
    stored = run.summary.get("successors", {}) if run else {}
    return {int(retired_id): successor for retired_id, successor in stored.items()}


def update_successors(head: Run | None, events: Iterable[TopicEvent]) -> dict[str, int]:
    """Return the `successors` of the run that replaces `head` and has `events`."""
    successors = get_successors(head)
    for event in events:
        successors.pop(event.topic, None)
        if event.kind == "merged" and event.other is not None:
            successors[event.topic] = event.other
    return {str(retired_id): successor for retired_id, successor in successors.items()}


def _normalize_reference(reference: str) -> str:
    return " ".join(reference.split()).casefold()
