"""What a user can ask of an edit. A topic or parent is given by its id or name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

type TopicReference = int | str


@dataclass(frozen=True)
class Merge:
    """Merge topics, or merge parents."""

    topics: Sequence[TopicReference]
    name: str | None = None


@dataclass(frozen=True)
class Split:
    """Split a topic by clustering its documents, or a parent by grouping its topics."""

    topic: TopicReference
    part_count: int = 2


@dataclass(frozen=True)
class Move:
    """Pin documents to topics. If the target is a parent, the keys are topics to move to it."""

    targets: Mapping[str, TopicReference]  # by document id
    create_topics: bool = False  # a target that names no topic becomes a new topic


@dataclass(frozen=True)
class AddTopic:
    """Add a topic that consists of these documents. Unlike a move, it pins none of them."""

    document_ids: Sequence[str]
    name: str | None = None


@dataclass(frozen=True)
class Undo:
    number: int


type EditRequest = Merge | Split | Move | AddTopic | Undo
