"""The JSON columns of the `runs` table. Their keys are part of the store's format."""

from typing import Any, Literal, TypedDict

from dccc_core.stored_names import ArtifactKind

Cause = Literal["data", "settings", "code", "request", "edit"]

# The "earlier" roles name the previous fit's artifacts from which this fit was warm-started.
# The "unedited" roles name a fit's results before users' edits were applied to them.
# "baseline-snapshot" names the documents that the vocabulary and the drift baseline are from.
OutputRole = (
    ArtifactKind
    | Literal[
        "earlier-snapshot",
        "earlier-verdicts",
        "unedited-model",
        "unedited-verdicts",
        "baseline-snapshot",
    ]
)
RunOutputs = dict[OutputRole, str]  # artifact digests


class RunSummary(TypedDict, total=False):
    """The `summary` column. The run's mode determines which keys are present."""

    published: int  # the id of the run that readers saw when this run ended
    k: int
    parents: int  # the number of parent topics, or 0 for a single level
    size: int  # the number of documents
    unassigned: int
    causes: list[Cause]
    documents: dict[str, int]  # record counts of the ingest: read, new, changed and so on
    notes: list[str]
    warnings: list[str]
    skips: list[dict[str, str]]  # a sample of the skipped records
    metrics: dict[str, float]
    scored: int  # the documents that `metrics` compares with their reference class
    categories: int  # the topics that are known categories
    train_labels: int  # the documents that have one
    agreement: float
    members: list[str]
    language: str | None
    k_evidence: list[dict[str, Any]]
    drift: dict[str, Any]
    undone_settings: dict[str, Any] | None  # the settings that a rollback replaced
    base_fit: int  # the id of the full fit that an edit run derives from
    successors: dict[str, int]  # by retired topic or parent id
    freed_by: Literal["gc", "forget"]
