"""Finds the per-shard artifacts, such as word counts, that a run's steps produced."""

from sqlalchemy import Connection, select

from dccc_core.stored_names import ArtifactKind
from storage.runs import Run
from storage.schema import artifacts, edges, executions


def find_shard_outputs(connection: Connection, run: Run, kind: ArtifactKind) -> dict[str, str]:
    """Return the digest of a stored artifact of `kind` by shard digest.

    One that `run` or its fit used takes precedence over the latest one of an earlier run.
    """
    shards, shard_edges = artifacts.alias(), edges.alias()
    query = (
        select(shards.c.digest, artifacts.c.digest)
        .select_from(artifacts.join(edges).join(executions))
        .join(shard_edges, shard_edges.c.execution_id == executions.c.id)
        .join(shards, shards.c.id == shard_edges.c.artifact_id)
        .where(
            artifacts.c.corpus_id == run.corpus_id,
            artifacts.c.kind == kind,
            artifacts.c.manifest.is_not(None),
            edges.c.is_output,
            executions.c.run_id <= run.id,
            shards.c.kind == "shard",
        )
        .order_by(executions.c.run_id.in_([run.id, run.fit_run_id]), executions.c.id)
    )
    return {row[0]: row[1] for row in connection.execute(query)}
