"""Queries about one document: its versions, its topic history and its lineage."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Connection, Select, select

from storage.corpus import Corpus
from storage.documents.index import compute_short_hash
from storage.run_membership import filter_versions_at
from storage.runs import Run, list_publishing_runs
from storage.schema import (
    TOPIC_NAME,
    artifacts,
    assignments,
    documents,
    edges,
    executions,
    files,
    fit_topics,
    forgotten,
    runs,
    skips,
    topics,
)

Event = Literal["added", "placed", "edited", "refitted", "user edit", "rolled back", "removed"]


@dataclass(frozen=True)
class Origin:
    file: str
    place: str  # such as "line 12"; empty for a whole file


@dataclass(frozen=True)
class DocumentVersion:
    number: int
    added_run: int
    retired_run: int | None
    origin: Origin
    run_ids: frozenset[int]  # the runs that include this version

    def is_in(self, run: Run) -> bool:
        return run.id in self.run_ids


@dataclass(frozen=True)
class TopicAssignment:
    topic_id: int | None = None
    topic_name: str | None = None
    confidence: float | None = None
    decided_by: str | None = None  # None if the run has no record of the document


@dataclass(frozen=True)
class HistoryEntry:
    """A run that reassigned or removed the document."""

    run: int
    event: Event
    placement: TopicAssignment


@dataclass(frozen=True)
class LineageEntry:
    """An artifact that the document passed through, and the step that produced it."""

    step: str
    run: int
    kind: str
    digest: str
    stored: bool


def is_forgotten(connection: Connection, corpus: Corpus, document_id: str) -> bool:
    query = select(forgotten).where(
        forgotten.c.corpus_id == corpus.id, forgotten.c.id_hash == compute_short_hash(document_id)
    )
    return connection.execute(query).first() is not None


def list_versions(
    connection: Connection, corpus: Corpus, document_id: str
) -> list[DocumentVersion]:
    """Return the versions of the document, oldest first."""
    is_document = documents.c.corpus_id == corpus.id, documents.c.id == document_id
    membership = select(documents.c.number, runs.c.id).where(
        *is_document, runs.c.corpus_id == corpus.id, filter_versions_at(corpus.id, runs.c.id)
    )
    run_ids: dict[int, set[int]] = defaultdict(set)
    for number, run_id in connection.execute(membership):
        run_ids[number].add(run_id)
    query = select(documents).where(*is_document).order_by(documents.c.number)
    return [
        DocumentVersion(
            row.number,
            row.added_run_id,
            row.retired_run_id,
            _read_origin(connection, corpus, row.file_id, row.location),
            frozenset(run_ids[row.number]),
        )
        for row in connection.execute(query).all()
    ]


def list_document_skips(
    connection: Connection, corpus: Corpus, document_id: str
) -> list[tuple[Origin, str]]:
    """Return the origin and the reason of up to five skipped records with this id."""
    query = select(skips).where(skips.c.corpus_id == corpus.id, skips.c.document_id == document_id)
    return [
        (_read_origin(connection, corpus, row.file_id, row.location), row.reason)
        for row in connection.execute(query.order_by(skips.c.id).limit(5)).all()
    ]


def find_nearest_ids(connection: Connection, corpus: Corpus, document_id: str) -> list[str]:
    """Return up to two ids on each side of `document_id` in sort order."""
    query = select(documents.c.id).where(documents.c.corpus_id == corpus.id).distinct().limit(2)
    before = query.where(documents.c.id < document_id).order_by(documents.c.id.desc())
    after = query.where(documents.c.id > document_id).order_by(documents.c.id)
    return [*connection.scalars(before).all()[::-1], *connection.scalars(after)]


def get_assignment(connection: Connection, run: Run, version: DocumentVersion) -> TopicAssignment:
    fit_run_id, topic_id = assignments.c.fit_run_id, assignments.c.topic_id
    query = (
        select(topic_id, TOPIC_NAME, assignments.c.confidence, assignments.c.decided_by)
        .select_from(assignments)
        .outerjoin(
            fit_topics, (fit_topics.c.run_id == fit_run_id) & (fit_topics.c.topic_id == topic_id)
        )
        .outerjoin(topics, (topics.c.corpus_id == run.corpus_id) & (topics.c.id == topic_id))
        .where(fit_run_id == run.fit_run_id, assignments.c.number == version.number)
    )
    return TopicAssignment(*connection.execute(query).first() or ())


def get_history(
    connection: Connection, corpus: Corpus, versions: list[DocumentVersion]
) -> list[HistoryEntry]:
    """Return an entry per run that changed the document's version or fit, oldest first."""
    by_id = {run.id: run for run in reversed(list_publishing_runs(connection, corpus))}
    entries: list[HistoryEntry] = []
    last_version, last_fit_run_id = None, None
    for run in by_id.values():
        published = by_id.get(run.summary.get("published", 0))
        if published is None or published.freed_by == "gc":
            continue
        version = next((version for version in versions if version.is_in(published)), None)
        if version != last_version or (version and published.fit_run_id != last_fit_run_id):
            placement = (
                get_assignment(connection, published, version) if version else TopicAssignment()
            )
            entry = HistoryEntry(run.id, _classify_event(run, last_version, version), placement)
            if entry.event != "user edit" or _is_reassigned(entries[-1].placement, placement):
                entries.append(entry)
        last_version, last_fit_run_id = version, published.fit_run_id
    return entries


def find_producer(connection: Connection, corpus: Corpus, digest: str) -> list[LineageEntry]:
    """Return a list of the first recorded execution that produced `digest`, or an empty one."""
    conditions = artifacts.c.corpus_id == corpus.id, artifacts.c.digest == digest, edges.c.is_output
    return [
        _build_lineage_entry(row)
        for row in connection.execute(_select_lineage_entries().where(*conditions).limit(1))
    ]


def trace_path(connection: Connection, run: Run, digest: str) -> list[LineageEntry]:
    """Return the artifacts of `run` on the path from `digest` to the published predictions."""
    inputs: dict[int, set[str]] = defaultdict(set)
    # The first output of each execution, which is the one with per-document data.
    outputs: dict[int, LineageEntry] = {}
    for row in connection.execute(_select_lineage_entries().where(executions.c.run_id == run.id)):
        if row.is_output:
            outputs.setdefault(row.id, _build_lineage_entry(row))
        else:
            inputs[row.id].add(row.digest)
    upstream = {run.outputs["verdicts"]}
    for execution, entry in reversed(outputs.items()):
        if entry.digest in upstream:
            upstream |= inputs[execution]
    upstream.add(run.outputs["publication"])
    reached, path = {digest}, []
    for execution, entry in outputs.items():
        if entry.digest in upstream and entry.digest not in reached and inputs[execution] & reached:
            reached.add(entry.digest)
            path.append(entry)
    return path


def _build_lineage_entry(row: Any) -> LineageEntry:
    return LineageEntry(*row[2:])


def _select_lineage_entries() -> Select[*tuple[Any, ...]]:
    stored = artifacts.c.manifest.is_not(None)
    columns = executions.c.step, executions.c.run_id, artifacts.c.kind, artifacts.c.digest, stored
    query = select(executions.c.id, edges.c.is_output, *columns)
    query = query.select_from(executions.join(edges).join(artifacts))
    return query.order_by(executions.c.id, edges.c.position)


def _is_reassigned(before: TopicAssignment, after: TopicAssignment) -> bool:
    return (before.topic_id, before.decided_by) != (after.topic_id, after.decided_by)


def _classify_event(
    run: Run, before: DocumentVersion | None, after: DocumentVersion | None
) -> Event:
    if run.mode == "rollback":
        return "rolled back"
    if after is None:
        return "removed"
    if before is None:
        # Garbage collection may have deleted the run that added it.
        return "added" if after.added_run == run.id else "placed"
    if before != after:
        return "edited"
    return "user edit" if run.mode == "edit" else "refitted"


def _read_origin(connection: Connection, corpus: Corpus, file_id: int, location: str) -> Origin:
    name = select(files.c.name).where(files.c.corpus_id == corpus.id, files.c.id == file_id)
    return Origin(connection.scalar(name) or "", location)
