"""Cross-tabulations of topic assignments: between ensemble members, and against known labels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dccc_core.results import Labels


@dataclass(frozen=True)
class ConfusionMatrix:
    topic_indices: list[int]
    label_codes: list[int]
    counts: NDArray[np.intp]
    """Shape (len(topic_indices) + 2, len(label_codes) + 1).

    The last two rows count all other topics and the unassigned documents. The last column counts
    all other labels.
    """


def compute_pairwise_agreement(votes: Labels) -> list[list[float]]:
    """Return, for each pair of members, the fraction of documents with the same vote.

    `votes` has shape (n_documents, n_members). Documents without any vote (all -1) are ignored.
    """
    by_member = votes[(votes >= 0).any(axis=1)].T
    document_count = max(1, by_member.shape[1])
    return [
        [float(((first == second) & (first >= 0)).sum() / document_count) for second in by_member]
        for first in by_member
    ]


def build_confusion_matrix(
    topic_ranks: NDArray[np.intp],
    label_codes: NDArray[np.integer],
    n_topics: int,
    max_topics: int,
    max_labels: int,
) -> ConfusionMatrix:
    """Count documents by topic and label, ordered so that a perfect match is a diagonal.

    `topic_ranks` is 0 for the largest topic and `n_topics` for an unassigned document.
    `label_codes` is -1 for an unlabelled document, and must contain at least one label.
    """
    is_labelled = label_codes >= 0
    ranks, codes = topic_ranks[is_labelled], label_codes[is_labelled]
    label_sizes = np.bincount(codes)
    frequent_codes = np.argsort(-label_sizes, kind="stable")[:max_labels]
    row_count, column_count = min(n_topics, max_topics), len(frequent_codes)
    column_by_code = np.full(len(label_sizes), column_count)
    column_by_code[frequent_codes] = np.arange(column_count)
    row_by_rank = np.minimum(np.arange(n_topics + 1), row_count)
    row_by_rank[-1] += 1
    counts = np.zeros((row_count + 2, column_count + 1), np.intp)
    np.add.at(counts, (row_by_rank[ranks], column_by_code[codes]), 1)

    majority_rows = counts[:row_count, :column_count].argmax(axis=0)
    columns = np.argsort(majority_rows, kind="stable").tolist()
    rows = np.argsort(~np.isin(np.arange(row_count), majority_rows), kind="stable").tolist()
    ordered_counts = counts[[*rows, -2, -1]][:, [*columns, -1]]
    return ConfusionMatrix(rows, frequent_codes[columns].tolist(), ordered_counts)
