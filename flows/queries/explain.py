"""Explains a document's topic assignment, or why it has none."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal

from dccc_core.classification.decomposition import Score
from dccc_core.errors import InputError
from dccc_core.results import Predictions
from flows.queries.cache import NO_CACHE, QueryCache
from flows.queries.contributions import (
    compute_scores,
    find_shard_position,
    load_document,
    load_prediction,
)
from flows.queries.edits import list_document_edits
from flows.queries.topics import list_topics_by_cluster
from storage.corpus import Corpus
from storage.documents import history
from storage.documents.history import DocumentVersion, HistoryEntry, LineageEntry, Origin
from storage.errors import ArtifactDeletedError
from storage.results.outputs import get_output_digest
from storage.runs import Run, get_run

Status = Literal["assigned", "unassigned", "skipped", "removed", "forgotten", "later"]

EXCERPT_CHARACTERS = 300


@dataclass(frozen=True)
class TopicName:
    id: int
    name: str


@dataclass(frozen=True)
class Explanation:
    """Fields that do not apply, or whose artifacts were deleted, are empty. `notes` says why."""

    id: str
    run: int
    status: Status
    notes: list[str] = field(default_factory=list)
    excerpt: str | None = None
    topic: TopicName | None = None
    runner_up: TopicName | None = None
    confidence: float | None = None
    decided_by: str | None = None
    votes: dict[str, TopicName | None] = field(default_factory=dict)  # by member
    score: Score | None = None
    runner_up_score: Score | None = None
    history: list[HistoryEntry] = field(default_factory=list)
    source: Origin | None = None
    chain: list[LineageEntry] = field(default_factory=list)


def explain_document(
    corpus: Corpus, run: Run, document_id: str, cache: QueryCache = NO_CACHE
) -> Explanation:
    """Return the document's assignment in `run`, with its evidence, history and lineage."""
    # Database drivers reject NUL and lone surrogates, and no stored id contains them.
    document_id = document_id.encode(errors="replace").decode().replace("\0", " ")
    with corpus.database.read() as connection:
        if history.is_forgotten(connection, corpus, document_id):
            note = "`dccc forget` erased it from every run, and it will not be read again."
            return Explanation(document_id, run.id, "forgotten", [note])
        versions = history.list_versions(connection, corpus, document_id)
        skips = history.list_document_skips(connection, corpus, document_id)
        notes = [
            f"Skipped at {f'{origin.file} {origin.place}'.strip()}: {reason.rstrip('.')}."
            for origin, reason in skips
        ]
        if not versions and skips:
            return Explanation(document_id, run.id, "skipped", notes, source=skips[0][0])
        if not versions:
            nearest_ids = ", ".join(history.find_nearest_ids(connection, corpus, document_id))
            raise InputError(
                f"Corpus '{corpus.name}' has no document '{document_id}'. "
                f"The nearest ids are {nearest_ids}."
            )
        entries = history.get_history(connection, corpus, versions)
        explanation = Explanation(document_id, run.id, "assigned", notes, history=entries)
        version = next((version for version in versions if version.is_in(run)), None)
        if version is None:
            return _explain_absence(explanation, versions)
        assignment = history.get_assignment(connection, run, version)
        fit = get_run(connection, corpus, run.fit_run_id)
        base_fit = get_run(connection, corpus, run.base_fit_id)

    explanation = replace(
        explanation,
        source=version.origin,
        confidence=assignment.confidence,
        decided_by=assignment.decided_by,
    )
    if assignment.topic_id is not None:
        topic = TopicName(assignment.topic_id, assignment.topic_name or "")
        explanation = replace(explanation, topic=topic)
    else:
        explanation = _add_note(
            replace(explanation, status="unassigned"),
            "It is an outlier, unrelated to every topic, or it has no word that the model knows: "
            "only stop words, digits, symbols, or words that were too rare when the topics were "
            "fitted.",
        )
    explanation = _add_edit_notes(explanation, corpus, run)
    explanation = _add_evidence(explanation, corpus, run, version, version.is_in(base_fit), cache)
    # The document passed through the first of these runs that has it, and through the later ones.
    runs = list({r.id: r for r in (base_fit, fit, run) if version.is_in(r)}.values())
    chain = _trace_document(corpus, runs, version, cache)
    return replace(explanation, chain=chain)


def _add_note(explanation: Explanation, note: str) -> Explanation:
    return replace(explanation, notes=[*explanation.notes, note])


def _add_edit_notes(explanation: Explanation, corpus: Corpus, run: Run) -> Explanation:
    topic_id = explanation.topic.id if explanation.topic else None
    for entry in list_document_edits(corpus, run, explanation.id, topic_id):
        note = f"Edit {entry.edit}, in run {entry.run}, {entry.description}."
        explanation = _add_note(explanation, note)
    return explanation


def _explain_absence(explanation: Explanation, versions: list[DocumentVersion]) -> Explanation:
    """Explain a document that was removed before the run, or added after it."""
    if earlier := [version for version in versions if version.added_run <= explanation.run]:
        return _add_note(
            replace(explanation, status="removed", source=earlier[-1].origin),
            f"It was no longer in its source, so run {earlier[-1].retired_run} removed it.",
        )
    return _add_note(
        replace(explanation, status="later", source=versions[0].origin),
        f"It was added in run {versions[0].added_run}, after run {explanation.run}.",
    )


def _add_evidence(
    explanation: Explanation,
    corpus: Corpus,
    run: Run,
    version: DocumentVersion,
    is_in_fit: bool,
    cache: QueryCache,
) -> Explanation:
    """Add the runner-up, votes, excerpt and scores, as far as their artifacts are still stored."""
    # Cluster -1 selects the appended None.
    topics = [*(TopicName(t.id, t.name) for t in list_topics_by_cluster(corpus, run)), None]
    missing_evidence = "runner-up, votes and words"
    try:
        position = find_shard_position(corpus, run, version.number, cache)
        prediction = load_prediction(corpus, run, position)
        cluster, runner_up = int(prediction.cluster[0]), int(prediction.runner_up[0])
        clusters = [index for index in (cluster, runner_up) if index >= 0]
        explanation = replace(explanation, runner_up=topics[runner_up])
        # A moved outlier or wordless document has a topic, but no algorithm clustered it.
        if clusters and is_in_fit and (prediction.votes[0] >= 0).any():
            votes = zip(run.summary["members"], prediction.votes[0], strict=True)
            explanation = replace(explanation, votes={name: topics[vote] for name, vote in votes})
        elif clusters and not is_in_fit and explanation.decided_by != "user":
            explanation = _add_note(
                explanation,
                f"It was added after the topics were fitted in run {run.base_fit_id}, so the "
                "classifier assigned it to an existing topic.",
            )
        missing_evidence = "words"
        document = load_document(corpus, position)
        explanation = replace(explanation, excerpt=document.texts[0][:EXCERPT_CHARACTERS])
        scores = (
            compute_scores(corpus, run, position, document, clusters, cache) if clusters else []
        )
    except ArtifactDeletedError:
        cause = f"`dccc {run.freed_by or 'gc'}` removed artifacts of run {run.id}"
        return _add_note(explanation, f"Its {missing_evidence} cannot be shown: {cause}.")
    score, runner_up_score = [*scores, None, None][:2]
    explanation = replace(explanation, score=score, runner_up_score=runner_up_score)
    is_outscored = score and runner_up_score and runner_up_score.total > score.total
    if is_outscored and explanation.decided_by == "consensus":
        return _add_note(
            explanation,
            "Its words score higher for the runner-up, but the consensus of the clustering "
            "algorithms takes precedence.",
        )
    return explanation


def _trace_document(
    corpus: Corpus, runs: list[Run], version: DocumentVersion, cache: QueryCache
) -> list[LineageEntry]:
    """Return the artifacts from the document's shard, through each of `runs` in order."""
    try:
        first_digest = find_shard_position(corpus, runs[0], version.number, cache).shard.digest
    except ArtifactDeletedError:
        first_digest = get_output_digest(runs[0], Predictions)
    with corpus.database.read() as connection:
        chain = history.find_producer(connection, corpus, first_digest)
        chain += history.trace_path(connection, runs[0], first_digest)
        for previous, run in pairwise(runs):
            # An edit run starts from the run that it replaced, or else from the full fit.
            replaced = run.mode == "edit" and run.replaced_run_id
            sources = [previous, *([get_run(connection, corpus, replaced)] if replaced else [])]
            digests = (get_output_digest(item, Predictions) for item in sources if item.outputs)
            paths = [history.trace_path(connection, run, digest) for digest in digests]
            longest_path = max(paths, key=len)
            chain += longest_path
    return chain
