"""Applies users' edits to the result of a fit."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dccc_core.edits.documents import Documents
from dccc_core.edits.labeling import Labeling, Mask, restore_topic_ids, restructure_topics
from dccc_core.edits.records import Edit, EditOutcome, Edits, follow_successors
from dccc_core.edits.training import grow_clusters, predict_edited, update_model
from dccc_core.results import Method, Model, Predictions
from dccc_core.topics.identity import match_topics


@dataclass(frozen=True)
class StartingPoint:
    """The result to which edits are applied: a fit without edits, or a published run."""

    model: Model
    predictions: Predictions
    topic_ids: list[int]  # by cluster; empty for a fit without edits
    last_edit: int  # it includes the active edits up to this number


@dataclass(frozen=True)
class PublishedTopics:
    """The topics that the result replaces, and whose ids it continues."""

    topic_ids: list[int]
    document_topics: NDArray[np.int64]  # each document's topic id, or -1
    successors: dict[int, int]  # by retired id
    next_id: int  # the lowest unused id


def apply_edits(
    documents: Documents,
    start: StartingPoint,
    edits: Edits,
    published: PublishedTopics,
    method: Method,
    undone_edit: int | None = None,
) -> tuple[Predictions, Model, EditOutcome]:
    """Apply the active edits that `start` lacks. `undone_edit` is the number just undone.

    Merges, splits and added topics are applied in order, then the clusters get their topic ids, and
    then moved documents are pinned to those ids. Other documents keep their cluster, unless the
    corrections change the classifier's choice for them. If an edit seeds a topic, the model is
    retrained, so `documents` may have a newer vocabulary than it.
    """
    predictions, active = start.predictions, edits.get_active()
    pending = edits.get_pending(start.last_edit)
    seeded_ids = {topic_id for edit in pending.values() for topic_id in edit.seeded_topic_ids}
    labeling = Labeling(
        documents.keys,
        published.document_topics,
        predictions.cluster.copy(),
        predictions.by_consensus.copy(),
        predictions.by_user.copy(),
        predictions.votes.copy(),
        len(start.model.bias),
        dict(enumerate(start.topic_ids)),
        # A new vocabulary can give terms to a document that had none.
        undecided=(predictions.cluster < 0) & documents.has_terms & bool(seeded_ids),
        is_restructured=bool(seeded_ids),
    )
    notes = []
    for number, edit in pending.items():
        if edit.kind in ("merge", "split", "add"):
            notes += _describe_missing_topics(number, edit, restructure_topics(labeling, edit))
        elif edit.kind == "move" and not any(labeling.find_members(g).any() for g in edit.groups):
            notes.append(f"Edit {number} no longer applies: the moved documents were removed.")
    labeling.remove_empty_clusters(documents.has_terms)
    if undone_edit:
        restore_topic_ids(labeling, edits.items[undone_edit - 1])

    pinned_ids = edits.find_move_targets(labeling.keys)
    successors = published.successors | _identify_clusters(labeling, published, pinned_ids >= 0)
    # Only a user's merge retires a topic that a user created.
    created_ids = {i for edit in active.values() if edit.kind == "move" for i in edit.new_topic_ids}
    successors = {old: new for old, new in successors.items() if old not in created_ids}
    notes += _pin_documents(labeling, pinned_ids, edits, successors, created_ids, published)
    labeling.remove_empty_clusters(documents.has_terms)
    is_pinned = (pinned_ids >= 0) & (labeling.labels >= 0)
    if lost_count := int((pinned_ids >= 0).sum() - is_pinned.sum()):
        notes.append(
            f"A move no longer applies to {lost_count:,} of its documents: their topic has no "
            "document with a word that the model knows."
        )

    targets = np.where(is_pinned, labeling.labels, -1).astype(np.int32)
    # A detected topic is new, so the documents before its first example keep their topics.
    detected = (edit.groups[0] for edit in pending.values() if edit.is_detected)
    min_keys = {group.topic_id: int(group.members.min()) for group in detected}
    if seeded := {c: min_keys.get(i, 0) for c, i in labeling.topic_ids.items() if i in seeded_ids}:
        grow_clusters(documents, labeling, start.model, method, targets, seeded)
    is_new = is_pinned & (Edits(list(pending.values())).find_move_targets(labeling.keys) >= 0)
    model = update_model(documents, labeling, start.model, method, targets, is_new)
    topic_ids = [labeling.topic_ids[cluster] for cluster in range(labeling.n_clusters)]
    outcome = EditOutcome(topic_ids, successors | edits.get_merges(), notes)
    return predict_edited(documents, labeling, model), model, outcome


def _describe_missing_topics(number: int, edit: Edit, missing_ids: list[int]) -> list[str]:
    if not missing_ids:
        return []
    extent = "no longer applies" if len(edit.groups) - len(missing_ids) < 2 else "applies in part"
    topics = f"topic{'s' * (len(missing_ids) > 1)} {', '.join(map(str, missing_ids))}"
    return [f"Edit {number} ({edit.kind}) {extent}: the documents of {topics} were removed."]


def _identify_clusters(
    labeling: Labeling, published: PublishedTopics, is_pinned: Mask
) -> dict[int, int]:
    """Give every cluster a topic id, and return the successors of the topics that were absorbed."""

    def match_clusters(old_ids: NDArray[np.int64]) -> tuple[dict[int, int], dict[int, int]]:
        topic_ids, events = match_topics(
            published.topic_ids,
            old_ids,
            np.where(labeling.undecided, -1, labeling.labels),
            labeling.n_clusters,
            published.next_id,
            labeling.topic_ids,
        )
        merges = {e.topic: e.other for e in events if e.kind == "merged" and e.other is not None}
        return dict(enumerate(topic_ids)), merges

    # Pinned documents are not in their topic yet, so they only match what the others cannot.
    topic_ids, successors = match_clusters(np.where(is_pinned, -1, published.document_topics))
    labeling.topic_ids |= {k: v for k, v in topic_ids.items() if v in published.topic_ids}
    labeling.topic_ids = match_clusters(published.document_topics)[0]
    return successors


def _pin_documents(
    labeling: Labeling,
    pinned_ids: NDArray[np.int64],
    edits: Edits,
    successors: dict[int, int],
    created_ids: set[int],
    published: PublishedTopics,
) -> list[str]:
    """Relabel the moved documents, creating the topics that no cluster continues. Return notes."""
    merges = edits.get_merges()
    successors = successors | merges
    labeling.by_user |= pinned_ids >= 0
    notes = []
    for pinned_id in np.unique(pinned_ids[pinned_ids >= 0]).tolist():
        topic_id = follow_successors(pinned_id, successors, labeling.topic_ids.values())
        cluster = labeling.find_cluster(topic_id)
        if cluster is None:
            cluster = labeling.add_cluster(topic_id)
            labeling.relabel((labeling.previous_ids == topic_id) & ~labeling.by_user, cluster)
            if topic_id not in created_ids:
                notes.append(
                    f"The fit did not find topic {topic_id} again. It remains because documents "
                    "were moved to it."
                )
        elif topic_id != pinned_id and pinned_id in published.topic_ids and pinned_id not in merges:
            notes.append(
                f"Topic {pinned_id} is now part of topic {topic_id}, and so are the documents that "
                "were moved to it."
            )
        labeling.relabel(pinned_ids == pinned_id, cluster)
    return notes
