"""Records step executions, and looks them up as the step cache."""

import functools
import hashlib
import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, Select, insert, select

from storage.artifacts.blobs import get_artifact_ids, has_payloads
from storage.corpus import Corpus
from storage.database import build_upsert
from storage.schema import artifacts, builds, edges, executions, runs

Edge = tuple[str, str]  # (role, artifact digest)


def compute_digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class CodeFingerprint:
    """The code that a step runs: a digest per first-party file and a version per library."""

    code: dict[str, str]
    libraries: dict[str, str]

    @functools.cached_property
    def digest(self) -> str:
        return compute_digest([self.code, self.libraries])


@dataclass(frozen=True)
class StepSpec:
    """Everything that determines a step's output. Its digest is the cache key."""

    step: str
    parameters: dict[str, Any]
    inputs: list[Edge]
    build: CodeFingerprint

    @functools.cached_property
    def key(self) -> str:
        return compute_digest([self.step, self.parameters, self.inputs, self.build.digest])


@dataclass(frozen=True)
class StepResult:
    outputs: list[Edge]
    cached: bool
    reason: str


@dataclass(frozen=True)
class StepSummary:
    name: str
    cached: bool
    seconds: float


def find_cached_result(corpus: Corpus, spec: StepSpec) -> StepResult | None:
    """Return the outputs of the last execution of `spec`, or None if any payload is missing."""
    query = _select_latest_execution(corpus).where(
        executions.c.cache_key == spec.key, ~executions.c.cached
    )
    with corpus.database.read() as connection:
        execution = connection.execute(query).first()
        if execution is None:
            return None
        outputs = _list_edges(connection, execution.id, is_output=True)
        if not has_payloads(connection, corpus, [digest for _, digest in outputs]):
            return None
    reason = f"same inputs, parameters, code and libraries as in run {execution.run_id}"
    return StepResult(outputs, True, reason)


def explain_cache_miss(corpus: Corpus, run_id: int, spec: StepSpec) -> str:
    """Describe how `spec` differs from the step's last execution before run `run_id`."""
    query = _select_latest_execution(corpus).where(
        executions.c.step == spec.step, executions.c.run_id < run_id
    )
    with corpus.database.read() as connection:
        previous = connection.execute(query).first()
        if previous is None:
            return "first run of this step"
        differences = list(_iter_differences(connection, previous, spec))
    return "; ".join(differences) or "its stored output was removed"


def record_execution(
    connection: Connection,
    corpus: Corpus,
    run_id: int,
    spec: StepSpec,
    result: StepResult,
    started_at: float,
) -> None:
    """Insert an execution that ends now, with its code fingerprint and its edges."""
    build = spec.build
    connection.execute(
        build_upsert(connection, builds)
        .values(digest=build.digest, code=build.code, libraries=build.libraries)
        .on_conflict_do_nothing()
    )
    execution_id = connection.scalar(
        insert(executions).returning(executions.c.id),
        {
            "run_id": run_id,
            "step": spec.step,
            "cache_key": spec.key,
            "parameters": spec.parameters,
            "build": build.digest,
            "cached": result.cached,
            "reason": result.reason,
            "started_at": started_at,
            "seconds": time.time() - started_at,
        },
    )
    all_edges = spec.inputs + result.outputs
    artifact_ids = get_artifact_ids(connection, corpus, [digest for _, digest in all_edges])
    rows = [
        {
            "position": position,
            "artifact_id": artifact_ids[digest],
            "is_output": position >= len(spec.inputs),
            "role": role,
        }
        for position, (role, digest) in enumerate(all_edges)
    ]
    connection.execute(insert(edges).values(execution_id=execution_id), rows)


def summarize_steps(connection: Connection, run_id: int) -> list[StepSummary]:
    """Summarise each step in start order. A sharded step is cached only if all its shards are."""
    query = select(executions).where(executions.c.run_id == run_id)
    by_step: dict[str, list[Row[Any]]] = {}
    for row in connection.execute(query.order_by(executions.c.started_at)):
        by_step.setdefault(row.step, []).append(row)
    return [
        StepSummary(name, all(row.cached for row in rows), round(_measure_wall_time(rows), 3))
        for name, rows in by_step.items()
    ]


def describe_changes(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    """Return a description such as 'k 20 → 10' for each value that differs."""
    changes = []
    for name in sorted(before.keys() | after.keys()):
        old, new = before.get(name), after.get(name)
        if isinstance(old, dict) and isinstance(new, dict):
            changes += describe_changes(old, new)
        elif old != new:
            changes.append(name if len(f"{old}{new}") > 60 else f"{name} {old} → {new}")
    return changes


def _measure_wall_time(rows: Sequence[Row[Any]]) -> float:
    """Return the seconds during which any of `rows`, sorted by start time, was running."""
    total = end = 0.0
    for row in rows:
        total += max(0.0, row.started_at + row.seconds - max(end, row.started_at))
        end = max(end, row.started_at + row.seconds)
    return total


def _select_latest_execution(corpus: Corpus) -> Select[Any]:
    query = select(executions).join(runs).where(runs.c.corpus_id == corpus.id)
    return query.order_by(executions.c.id.desc()).limit(1)


def _list_edges(connection: Connection, execution_id: int, *, is_output: bool) -> list[Edge]:
    query = (
        select(edges.c.role, artifacts.c.digest)
        .join(artifacts)
        .where(edges.c.execution_id == execution_id, edges.c.is_output == is_output)
        .order_by(edges.c.position)
    )
    return [(role, digest) for role, digest in connection.execute(query)]


def _iter_differences(connection: Connection, previous: Row[Any], spec: StepSpec) -> Iterator[str]:
    if parameters := describe_changes(previous.parameters, spec.parameters):
        yield f"parameters changed: {', '.join(parameters)}"
    build = connection.execute(select(builds).where(builds.c.digest == previous.build)).one()
    if files := {name for name, _ in build.code.items() ^ spec.build.code.items()}:
        yield f"code changed: {', '.join(sorted(files))}"
    if libraries := describe_changes(build.libraries, spec.build.libraries):
        yield f"libraries changed: {', '.join(libraries)}"
    inputs = set(_list_edges(connection, previous.id, is_output=False)) ^ set(spec.inputs)
    if roles := sorted({role for role, _ in inputs}):
        yield f"inputs changed: {', '.join(roles)}"
