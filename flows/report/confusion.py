"""The confusion matrix of topics against known labels."""

from dataclasses import dataclass

from dccc_core.topics.cross_tabulation import build_confusion_matrix
from flows.queries.results import RankedTopic, RunResults
from storage.documents.snapshots import Labels

MAX_TOPICS = 200
MAX_LABELS = 100


@dataclass(frozen=True)
class ConfusionTable:
    labels: list[str]
    rows: list[tuple[RankedTopic | str, list[int]]]  # a summary row has a title, not a topic
    totals: list[int]  # by label


def build_confusion_table(results: RunResults) -> ConfusionTable | None:
    """Return the table without its empty summary rows and column, or None without labels."""
    labels = results.load_output(Labels)
    codes = labels.get_scored_codes()
    if not (codes >= 0).any():
        return None
    matrix = build_confusion_matrix(
        results.compute_topic_ranks(), codes, len(results.topics), MAX_TOPICS, MAX_LABELS
    )
    label_names = [labels.names[code] for code in matrix.label_codes]
    if matrix.counts[:, -1].any():
        label_names.append("(other labels)")
    counts = matrix.counts[:, : len(label_names)]
    rows: list[tuple[RankedTopic | str, list[int]]] = [
        (results.topics[index], row)
        for index, row in zip(matrix.topic_indices, counts[:-2].tolist(), strict=True)
    ]
    summary_rows = zip(("(other topics)", "(unassigned)"), counts[-2:].tolist(), strict=True)
    rows += [(title, row) for title, row in summary_rows if any(row)]
    return ConfusionTable(label_names, rows, counts.sum(axis=0).tolist())
