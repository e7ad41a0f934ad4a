"""Validates a request against the published topics, and anchors it as an edit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dccc_core.edits.records import Edit, Edits, Group, Rename
from dccc_core.errors import InputError
from flows.engine.step import get_output
from flows.runs.edits.published import PublishedState
from flows.runs.edits.requests import AddTopic, Merge, Move, Split, TopicReference
from flows.runs.settings import Settings
from storage.documents.snapshots import Snapshot
from storage.errors import EditConflictError, EditNotFoundError
from storage.results.parents import PublishedParent
from storage.results.renaming import check_name_is_free, normalize_name
from storage.results.topic_lookup import TopicOrParent

MAX_PARTS = 100
MAX_NEW_TOPICS = 100


def build_edit(state: PublishedState, request: Merge | Split | Move | AddTopic) -> Edit:
    match request:
        case Merge():
            return _build_merge(state, request)
        case Split():
            return _build_split(state, request)
        case Move():
            return _build_move(state, request)
        case AddTopic():
            return _build_addition(state, request)


def mark_undone(edits: Edits, number: int) -> Edits:
    """Return `edits` with edit `number` undone, unless a later edit depends on it."""
    if not 0 < number <= len(edits.items):
        raise EditNotFoundError(f"There is no edit {number}.")
    if (edit := edits.items[number - 1]).undone:
        raise EditConflictError(f"Edit {number} is already undone.")
    for later_number, later in edits.get_active().items():
        # A later merge or split is anchored by the result of this edit, and would preserve it.
        is_anchored = edit.kind != "move" and later.kind not in ("move", "move-topics")
        required_ids = edit.topic_ids if is_anchored else edit.new_topic_ids
        if later_number > number and (shared := set(required_ids) & set(later.topic_ids)):
            raise EditConflictError(
                f"Edit {later_number} builds on topic {min(shared)} as edit {number} left it. "
                f"Undo edit {later_number} first."
            )
    return Edits([replace(item, undone=True) if item is edit else item for item in edits.items])


def _build_merge(state: PublishedState, request: Merge) -> Edit:
    topics = list({(t := state.lookup.get_topic(item)).id: t for item in request.topics}.values())
    if len(topics) < 2:
        cause = f"; these are all topic {topics[0].id}" if topics else ""
        raise EditConflictError(f"A merge needs at least two different topics{cause}.")
    if len(set(map(type, topics))) > 1:
        raise InputError("A topic cannot be merged with a parent. Move the topic to it instead.")
    topics.sort(key=lambda topic: (topic.id not in state.lookup.user_names, -topic.size, topic.id))
    renames = _build_renames(state, topics[0].id, request.name, topics)
    if parents := [topic for topic in topics if isinstance(topic, PublishedParent)]:
        return Edit("merge-parents", list(map(_list_children, parents)), renames=renames)
    # Documents added since the last full fit may belong to a topic that is yet to be found.
    next_key = get_output(state.base_fit, Snapshot).load().next_number
    keys = state.snapshot.first_version_numbers
    groups = []
    for topic in topics:
        in_topic = state.document_topics == topic.id
        anchors = in_topic & (keys < next_key) & ~state.predictions.by_user
        groups.append(Group(topic.id, keys[anchors if anchors.any() else in_topic]))
    return Edit("merge", groups, next_key, renames=renames)


def _build_split(state: PublishedState, request: Split) -> Edit:
    from dccc_core.edits.splitting import split_documents

    if not 2 <= request.part_count <= MAX_PARTS:
        raise InputError(f"A split needs 2 to {MAX_PARTS} parts; got {request.part_count}.")
    topic = state.lookup.get_topic(request.topic)
    if isinstance(topic, PublishedParent):
        parts = _group_children(state, topic, request.part_count)
    else:
        is_member = (state.document_topics == topic.id) & ~state.predictions.by_user
        seed = Settings(**state.head.settings or {}).seed
        indices = split_documents(state.documents, is_member, request.part_count, seed)
        parts = [state.documents.keys[part] for part in indices]
    new_ids = list(range(state.next_topic_id, state.next_topic_id + len(parts) - 1))
    groups = list(map(Group, [topic.id, *new_ids], parts, strict=True))
    kind = "split-parent" if isinstance(topic, PublishedParent) else "split"
    return Edit(kind, groups, state.snapshot.next_number, new_ids)  # type: ignore[arg-type]


def _group_children(
    state: PublishedState, parent: PublishedParent, part_count: int
) -> list[np.ndarray]:
    """Return the topic ids of each part of `parent`, the part with the most topics first."""
    from dccc_core.clustering.hierarchy import group_clusters

    topic_ids = np.sort(_list_children(parent).members)
    is_child = np.isin(state.document_topics, topic_ids)
    indices = state.documents.select_distinct(is_child)
    labels = np.searchsorted(topic_ids, state.document_topics[indices]).astype(np.int32)
    parts = group_clusters(state.documents.take_rows(indices)[0], labels, part_count)
    if parts is None:
        raise InputError(
            f"Parent {parent.id} cannot be split into {part_count} parts: the number of its "
            f"topics is {len(topic_ids)}."
        )
    groups = [topic_ids[np.flatnonzero(parts == part)] for part in np.unique(parts)]
    return sorted(groups, key=len, reverse=True)


def _build_move(state: PublishedState, request: Move) -> Edit:
    if not request.targets:
        raise InputError("There is no document to move.")
    target_ids, renames = _resolve_targets(state, request)
    targets = [state.lookup.by_id.get(topic_id) for topic_id in set(target_ids.values())]
    if parents := [target for target in targets if isinstance(target, PublishedParent)]:
        if len(targets) > 1:
            raise InputError(f"Documents move to topics, but {parents[0].id} is a parent.")
        return _build_topic_move(state, list(request.targets), parents[0])
    keys = state.get_keys(request.targets)
    topic_ids = np.array([target_ids[reference] for reference in request.targets.values()])
    groups = [Group(i, keys[topic_ids == i]) for i in dict.fromkeys(topic_ids.tolist())]
    new_ids = [rename.topic_id for rename in renames]
    return Edit("move", groups, new_topic_ids=new_ids, renames=renames)


def _resolve_targets(
    state: PublishedState, request: Move
) -> tuple[dict[TopicReference, int], list[Rename]]:
    """Return the topic id of each target, and the names of the topics to create."""
    target_ids: dict[TopicReference, int] = {}
    renames: dict[str, Rename] = {}
    for reference in dict.fromkeys(request.targets.values()):
        # A number is a mistyped id, not a name.
        is_name = request.create_topics and not str(reference).strip().isdecimal()
        if not is_name or state.lookup.find_topic(reference):
            target_ids[reference] = state.lookup.get_topic(reference).id
            continue
        name = normalize_name(str(reference))
        rename = Rename(state.next_topic_id + len(renames), name, None)
        target_ids[reference] = renames.setdefault(name.casefold(), rename).topic_id
        if len(renames) > MAX_NEW_TOPICS:
            raise InputError(f"A move can create at most {MAX_NEW_TOPICS} topics.")
    return target_ids, list(renames.values())


def _build_topic_move(
    state: PublishedState, references: list[str], parent: PublishedParent
) -> Edit:
    topics = [state.lookup.find_topic(reference) for reference in references]
    for reference, topic in zip(references, topics, strict=True):
        if topic is None or isinstance(topic, PublishedParent):
            raise InputError(
                f"Only topics can move to parent {parent.id}, and '{reference}' is not a topic. "
                "To move a document, name one of the parent's topics."
            )
    moved = np.unique([topic.id for topic in topics if topic])
    others = np.setdiff1d(_list_children(parent).members, moved)
    groups = [Group(parent.id, members) for members in (moved, others) if len(members)]
    return Edit("move-topics", groups)


def _build_addition(state: PublishedState, request: AddTopic) -> Edit:
    group = Group(state.next_topic_id, state.get_keys(dict.fromkeys(request.document_ids)))
    renames = _build_renames(state, group.topic_id, request.name, [])
    return Edit("add", [group], state.snapshot.next_number, [group.topic_id], renames)


def _build_renames(
    state: PublishedState, topic_id: int, name: str | None, replaced: Sequence[TopicOrParent]
) -> list[Rename]:
    if name is None:
        return []
    name = normalize_name(name)
    check_name_is_free(state.lookup, name, replaced)
    return [Rename(topic_id, name, state.lookup.user_names.get(topic_id))]


def _list_children(parent: PublishedParent) -> Group:
    return Group(parent.id, np.array([topic.id for topic in parent.topics], np.int64))
