"""Lists the artifacts that each execution read and wrote, for garbage collection and erasure."""

from collections.abc import Collection
from dataclasses import dataclass, field

from sqlalchemy import Connection, select

from storage.artifacts.kinds import CONFIGURATION_KINDS
from storage.corpus import Corpus
from storage.schema import artifacts, edges, executions


@dataclass
class ExecutionArtifacts:
    id: int
    run_id: int
    step: str
    cache_key: str
    cached: bool
    inputs: dict[str, str] = field(default_factory=dict)  # kinds by digest
    outputs: dict[str, str] = field(default_factory=dict)


def list_execution_artifacts(connection: Connection, corpus: Corpus) -> list[ExecutionArtifacts]:
    """Return the executions of `corpus` with their input and output digests, ordered by id."""
    columns = (executions.c[name] for name in ("id", "run_id", "step", "cache_key", "cached"))
    query = (
        select(edges.c.is_output, artifacts.c.digest, artifacts.c.kind, *columns)
        .select_from(artifacts.join(edges).join(executions))
        .where(artifacts.c.corpus_id == corpus.id)
    )
    by_id: dict[int, ExecutionArtifacts] = {}
    for is_output, digest, kind, *values in connection.execute(query):
        execution = by_id.setdefault(values[0], ExecutionArtifacts(*values))
        (execution.outputs if is_output else execution.inputs)[digest] = kind
    return [execution for _, execution in sorted(by_id.items())]


def find_shard_executions(
    candidates: list[ExecutionArtifacts], shard_digests: Collection[str]
) -> list[ExecutionArtifacts]:
    """Return the latest execution per step and shard whose only data input is that shard."""
    latest: dict[tuple[str, str], ExecutionArtifacts] = {}
    for execution in candidates:
        data_inputs = [
            digest for digest, kind in execution.inputs.items() if kind not in CONFIGURATION_KINDS
        ]
        if len(data_inputs) == 1 and data_inputs[0] in shard_digests:
            latest[execution.step, data_inputs[0]] = execution
    return list(latest.values())
