"""The documents' labels while edits are applied, and the edits that change the set of topics."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dccc_core.edits.records import Edit, Group, Keys
from dccc_core.results import UNASSIGNED, Labels

Mask = NDArray[np.bool_]

# A cluster that holds a smaller share of a group's documents keeps them, as outliers.
_MIN_EXTRACTED_SHARE = 0.1
# A cluster is a newer topic if its share of older documents is below this times the corpus's.
_MIN_OLD_SHARE_RATIO = 0.25


@dataclass
class Labeling:
    """Mutable state. Each array has one row per document."""

    keys: Keys
    previous_ids: NDArray[np.int64]  # each document's published topic, or -1
    labels: Labels
    by_consensus: Mask
    by_user: Mask
    votes: Labels
    n_clusters: int
    topic_ids: dict[int, int]  # by cluster; a cluster without one is matched by overlap
    undecided: Mask  # the documents that the retrained classifier assigns
    is_restructured: bool = False  # the model's columns no longer match the clusters

    def find_cluster(self, topic_id: int) -> int | None:
        return next((key for key, value in self.topic_ids.items() if value == topic_id), None)

    def add_cluster(self, topic_id: int) -> int:
        """Add an empty cluster. Any other cluster with `topic_id` loses that id."""
        self.topic_ids = {key: value for key, value in self.topic_ids.items() if value != topic_id}
        self.topic_ids[self.n_clusters] = topic_id
        self.n_clusters += 1
        self.is_restructured = True
        return self.n_clusters - 1

    def relabel(self, documents: Mask, clusters: int | Labels) -> None:
        """Assign `documents` to `clusters`, against the consensus."""
        self.labels[documents] = clusters
        self.by_consensus[documents] = self.undecided[documents] = False

    def count_by_cluster(self, documents: Mask) -> NDArray[np.int64]:
        return np.bincount(self.labels[documents & (self.labels >= 0)], minlength=self.n_clusters)

    def find_members(self, group: Group) -> Mask:
        return np.isin(self.keys, group.members)

    def remove_empty_clusters(self, has_terms: Mask) -> None:
        """Renumber the clusters, without those that have no document to train on."""
        retained = np.flatnonzero(self.count_by_cluster(has_terms & ~self.undecided))
        if len(retained) == self.n_clusters:
            return
        # Index -1 selects the appended sentinel, so UNASSIGNED maps to itself.
        mapping = np.full(self.n_clusters + 1, UNASSIGNED, np.int32)
        mapping[retained] = np.arange(len(retained))
        self.undecided |= (self.labels >= 0) & (mapping[self.labels] < 0)
        self.labels, self.votes = mapping[self.labels], mapping[self.votes]
        self.by_consensus &= self.labels >= 0
        self.by_user &= self.labels >= 0
        self.topic_ids = {
            int(mapping[key]): value for key, value in self.topic_ids.items() if mapping[key] >= 0
        }
        self.n_clusters, self.is_restructured = len(retained), True


def restructure_topics(labeling: Labeling, edit: Edit) -> list[int]:
    """Apply a merge, split or add. Return the ids of its groups that have no document left.

    Clusters that consist mostly of the edit's documents are replaced by its topics. From any other
    cluster, its documents are extracted unless they are few.
    """
    is_newer = labeling.keys >= edit.next_key
    members = [labeling.find_members(group) for group in edit.groups]
    # Newer documents extend the anchors, so that an edit outlasts its original documents.
    members = [
        documents | (is_newer & (labeling.previous_ids == group.topic_id))
        for documents, group in zip(members, edit.groups, strict=True)
    ]
    is_member = np.logical_or.reduce(members)
    is_covered = is_member | ~is_newer | (labeling.previous_ids >= 0)
    is_replaced = _find_replaced_clusters(labeling, edit, is_member, is_covered)
    missing_ids = [
        group.topic_id
        for documents, group in zip(members, edit.groups, strict=True)
        if not documents.any() and labeling.find_cluster(group.topic_id) is None
    ]
    if len(missing_ids) == len(edit.groups):
        return missing_ids

    is_affected = is_replaced.copy()
    for documents in members:
        counts = labeling.count_by_cluster(documents)
        is_affected[:-1] |= counts >= max(1, _MIN_EXTRACTED_SHARE * counts.sum())
    in_replaced, in_affected = is_replaced[labeling.labels], is_affected[labeling.labels]
    has_replaced_vote = is_replaced[labeling.votes]
    is_free = ~labeling.by_user
    labeling.undecided |= in_affected & ~is_covered & is_free
    if edit.kind == "merge":
        cluster = labeling.add_cluster(edit.groups[0].topic_id)
        labeling.relabel(is_member & in_affected & ~in_replaced & is_free, cluster)
        labeling.labels[in_replaced] = labeling.votes[has_replaced_vote] = cluster
        labeling.undecided &= ~in_replaced
        return missing_ids
    labeling.undecided |= in_replaced
    for documents, group in zip(members, edit.groups, strict=True):
        selected = documents if edit.kind == "add" else documents & in_affected
        # Documents that a user assigned to a split topic stay in the part that keeps its id.
        selected = (selected & is_free) | (in_replaced & ~is_free & (group is edit.groups[0]))
        labeling.relabel(selected, labeling.add_cluster(group.topic_id))
    return missing_ids


def restore_topic_ids(labeling: Labeling, edit: Edit) -> None:
    """Give the topics that the undone `edit` had replaced their ids again."""
    for group in {"merge": edit.groups, "split": edit.groups[:1]}.get(edit.kind, []):
        counts = labeling.count_by_cluster(labeling.find_members(group))
        if 2 * counts.max() > counts.sum() and labeling.find_cluster(group.topic_id) is None:
            labeling.topic_ids.setdefault(int(counts.argmax()), group.topic_id)


def _find_replaced_clusters(
    labeling: Labeling, edit: Edit, is_member: Mask, is_covered: Mask
) -> Mask:
    """Return a mask of shape (n_clusters + 1,), whose last item is for label -1."""
    covered_counts = labeling.count_by_cluster(is_covered)
    sizes = labeling.count_by_cluster(labeling.labels >= 0)
    is_replaced = (2 * labeling.count_by_cluster(is_member) > covered_counts) & (
        covered_counts >= _MIN_OLD_SHARE_RATIO * is_covered.mean() * sizes
    )
    # A cluster with an id is a published topic or the result of an edit, so its id decides.
    for cluster, topic_id in labeling.topic_ids.items():
        is_replaced[cluster] = topic_id in edit.topic_ids
    return np.append(is_replaced, False)
