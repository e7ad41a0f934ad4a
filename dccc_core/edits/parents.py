"""Applies users' edits of parent topics to a grouping of topics."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from dccc_core.edits.records import Edit, follow_successors


@dataclass
class Grouping:
    parent_by_topic: dict[int, int]  # parent indices by topic id
    parent_ids: dict[int, int]  # by parent index; a parent without one is matched by overlap

    def compact(self) -> Grouping:
        """Return this grouping with its non-empty parents numbered consecutively."""
        indices = {old: new for new, old in enumerate(sorted(set(self.parent_by_topic.values())))}
        return Grouping(
            {topic_id: indices[parent] for topic_id, parent in self.parent_by_topic.items()},
            {
                indices[old]: parent_id
                for old, parent_id in self.parent_ids.items()
                if old in indices
            },
        )


def regroup_parents(grouping: Grouping, edit: Edit, successors: Mapping[int, int]) -> bool:
    """Put each group of `edit` under one parent. Return False if its topics no longer exist."""
    parent_by_topic = grouping.parent_by_topic
    members: dict[int, list[int]] = {}
    is_applicable = True
    for group in edit.groups:
        topic_ids = [
            follow_successors(i, successors, parent_by_topic) for i in group.members.tolist()
        ]
        topic_ids = [topic_id for topic_id in topic_ids if topic_id in parent_by_topic]
        is_applicable &= bool(topic_ids)
        parent_id = edit.topic_ids[0] if edit.kind == "merge-parents" else group.topic_id
        members.setdefault(parent_id, []).extend(topic_ids)
    if not is_applicable:
        return False
    for parent_id, topic_ids in members.items():
        parents = _find_parents(grouping, parent_id, topic_ids, edit)
        if edit.kind == "merge-parents":
            topic_ids = topic_ids + [
                t for t, parent in parent_by_topic.items() if parent in parents
            ]
        unused_index = max([*parent_by_topic.values(), *grouping.parent_ids]) + 1
        target = parents[0] if parents else unused_index
        grouping.parent_ids[target] = parent_id
        parent_by_topic.update(dict.fromkeys(topic_ids, target))
    return True


def _find_parents(
    grouping: Grouping, parent_id: int, topic_ids: list[int], edit: Edit
) -> list[int]:
    """Return the parent that has `parent_id`, then those that consist mostly of `topic_ids`."""
    sizes = Counter(grouping.parent_by_topic.values())
    overlap = Counter(grouping.parent_by_topic[topic_id] for topic_id in set(topic_ids))
    merged_ids = edit.topic_ids if edit.kind == "merge-parents" else []
    return [parent for parent, value in grouping.parent_ids.items() if value == parent_id] + [
        parent
        for parent, count in overlap.most_common()
        if grouping.parent_ids.get(parent) in merged_ids
        or (parent not in grouping.parent_ids and 2 * count > sizes[parent])
    ]
