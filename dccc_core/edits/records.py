"""The stored form of users' edits. It holds numbers and users' names, and no document's words."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from dccc_core.stored_names import artifact

# A key identifies a document across its versions. Newer documents have larger keys.
Keys = NDArray[np.int64]
EditKind = Literal["merge", "split", "add", "move", "merge-parents", "split-parent", "move-topics"]

PARENT_KINDS: tuple[EditKind, ...] = ("merge-parents", "split-parent", "move-topics")


@dataclass(frozen=True)
class Group:
    topic_id: int
    members: Keys  # document keys, or for an edit of parents, topic ids


@dataclass(frozen=True)
class Rename:
    topic_id: int
    name: str
    previous_name: str | None  # the user's name that undoing the edit restores


@dataclass(frozen=True)
class Edit:
    """One edit, anchored by its members so that it applies to any later fit.

    kind           groups
    merge          each merged topic; the first keeps its id
    split          each part; the first keeps the id
    add            the new topic
    move           each target topic, with the documents that are pinned to it
    merge-parents  each merged parent; the first keeps its id
    split-parent   each part; the first keeps the id
    move-topics    the target parent with the moved topics, then with its other topics
    """

    kind: EditKind
    groups: list[Group]
    next_key: int = 0  # the groups say nothing about documents from this key upwards
    new_topic_ids: list[int] = field(default_factory=list)
    renames: list[Rename] = field(default_factory=list)
    run_id: int = 0  # the run that published it
    undone: bool = False
    is_detected: bool = False  # an update added the topic, not a user

    @property
    def topic_ids(self) -> list[int]:
        return list(dict.fromkeys(group.topic_id for group in self.groups))

    @property
    def seeded_topic_ids(self) -> list[int]:
        """The topics that it creates from example documents, and that similar documents join."""
        return self.new_topic_ids if self.kind in ("add", "move") else []


@artifact("edits")
@dataclass(frozen=True)
class Edits:
    """All edits of a corpus, oldest first. An edit's number is its index plus one."""

    items: list[Edit] = field(default_factory=list)

    def get_active(self) -> dict[int, Edit]:
        """Return the edits that are not undone, by number."""
        return {number: edit for number, edit in enumerate(self.items, 1) if not edit.undone}

    def get_pending(self, last_edit: int) -> dict[int, Edit]:
        """Return the active edits after number `last_edit`, by number."""
        return {number: edit for number, edit in self.get_active().items() if number > last_edit}

    def get_merges(self) -> dict[int, int]:
        """Return the id that replaced each topic id that an active merge retired."""
        merges = [edit.topic_ids for edit in self.get_active().values() if edit.kind == "merge"]
        return {retired_id: topic_ids[0] for topic_ids in merges for retired_id in topic_ids[1:]}

    def find_move_targets(self, keys: Keys) -> NDArray[np.int64]:
        """Return the topic id of the latest move of each document in `keys`, or -1."""
        moves = [edit for edit in self.get_active().values() if edit.kind == "move"]
        topic_by_key = np.full(keys.max(initial=0) + 1, -1, np.int64)
        for group in (group for edit in moves for group in edit.groups):
            topic_by_key[group.members[group.members < len(topic_by_key)]] = group.topic_id
        return topic_by_key[keys]


@artifact("edit-outcome")
@dataclass(frozen=True)
class EditOutcome:
    topic_ids: list[int]  # by cluster
    successors: dict[int, int]  # by retired topic id
    notes: list[str]


def follow_successors(
    topic_id: int, successors: Mapping[int, int], published_ids: Collection[int]
) -> int:
    """Return the first published id in the chain of successors of `topic_id`, else the last id."""
    visited = {topic_id}
    while topic_id not in published_ids and successors.get(topic_id, topic_id) not in visited:
        topic_id = successors[topic_id]
        visited.add(topic_id)
    return topic_id
