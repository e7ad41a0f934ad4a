"""Deletes what no retained run needs. The caller must hold the corpus lock."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Table, delete, exists, or_, select, update

from storage.alerts import remove_expired_alerts
from storage.artifacts.blobs import load_artifact, remove_payloads
from storage.corpus import Corpus
from storage.database import iter_batches
from storage.documents.attributes import remove_orphaned_attributes, remove_unused_attributes
from storage.documents.snapshots import Snapshot
from storage.lineage.usage import (
    ExecutionArtifacts,
    find_shard_executions,
    list_execution_artifacts,
)
from storage.maintenance.retention import Retention
from storage.run_membership import filter_versions_at
from storage.runs import mark_crashed, update_run
from storage.schema import (
    artifacts,
    assignments,
    documents,
    edges,
    executions,
    files,
    fit_topics,
    parent_events,
    run_parents,
    runs,
    skips,
    topic_events,
    topic_sizes,
)


@dataclass(frozen=True)
class Garbage:
    retention: Retention
    runs: list[int]  # ids of published runs whose results are deleted
    records: list[int]  # ids of runs whose rows are deleted
    executions: list[int]
    payloads: dict[int, int]  # bytes by artifact id


def find_garbage(connection: Connection, corpus: Corpus, retention: Retention) -> Garbage:
    """Return what `remove_garbage` would delete under `retention`."""
    all_executions = list_execution_artifacts(connection, corpus)
    full_run_ids = {run.id for run in retention.whole}
    shard_digests = _list_live_shards(corpus, retention)
    live_executions = [
        execution for execution in all_executions if execution.run_id in full_run_ids
    ] + find_shard_executions(all_executions, shard_digests)
    live_digests = shard_digests.union(
        *(run.outputs.values() for run in retention.whole),
        *(execution.outputs for execution in live_executions),
        *(execution.inputs for execution in live_executions),
    )
    producers = _find_producers(
        all_executions, live_digests, {execution.cache_key for execution in live_executions}
    )
    retained_execution_ids = {execution.id for execution in (*live_executions, *producers)}
    retained_execution_ids |= {
        execution.id
        for execution in all_executions
        if execution.run_id in retention.lineage_run_ids
    }

    retained_run_ids = retention.summary_run_ids | {
        execution.run_id for execution in all_executions if execution.id in retained_execution_ids
    }
    adding_runs = select(documents.c.added_run_id).where(documents.c.corpus_id == corpus.id)
    retained_run_ids |= set(
        connection.scalars(adding_runs.where(~_filter_dead_versions(retention)).distinct())
    )
    payloads = select(artifacts.c.digest, artifacts.c.id, artifacts.c.bytes).where(
        artifacts.c.corpus_id == corpus.id, artifacts.c.manifest.is_not(None)
    )
    return Garbage(
        retention,
        [
            run.id
            for run in retention.runs
            if run.fit_run_id and run.id not in full_run_ids and run.freed_by != "gc"
        ],
        [run.id for run in retention.runs if run.id not in retained_run_ids],
        [
            execution.id
            for execution in all_executions
            if execution.id not in retained_execution_ids
        ],
        {
            artifact_id: size
            for digest, artifact_id, size in connection.execute(payloads)
            if digest not in live_digests
        },
    )


def remove_garbage(connection: Connection, corpus: Corpus, garbage: Garbage) -> None:
    mark_crashed(connection, corpus)
    remove_expired_alerts(connection, corpus)
    _remove_results(connection, garbage.runs)
    _remove_versions(connection, corpus, garbage.retention)
    _mark_collected_runs(connection, garbage)
    _delete_rows(connection, executions, "id", garbage.executions)
    _delete_rows(connection, runs, "id", garbage.records)
    for batch in iter_batches(garbage.records):
        successors = update(runs).where(runs.c.replaced_run_id.in_(batch))
        connection.execute(successors.values(replaced_run_id=None))
    remove_payloads(connection, garbage.payloads)
    connection.execute(
        delete(artifacts).where(
            artifacts.c.corpus_id == corpus.id,
            artifacts.c.manifest.is_(None),
            ~exists().where(edges.c.artifact_id == artifacts.c.id),
        )
    )


def _list_live_shards(corpus: Corpus, retention: Retention) -> set[str]:
    snapshots = {run.outputs["snapshot"] for run in retention.whole if "snapshot" in run.outputs}
    return {
        shard.digest
        for digest in snapshots
        for shard in load_artifact(corpus, digest, Snapshot).shards
    }


def _find_producers(
    all_executions: list[ExecutionArtifacts], live_digests: set[str], cache_keys: set[str]
) -> list[ExecutionArtifacts]:
    """Return the last uncached execution for each of `live_digests` and `cache_keys`."""
    computed = [execution for execution in all_executions if not execution.cached]
    by_output = {
        digest: execution
        for execution in computed
        for digest in execution.outputs
        if digest in live_digests
    }
    by_cache_key = {
        execution.cache_key: execution
        for execution in computed
        if execution.cache_key in cache_keys
    }
    return [*by_output.values(), *by_cache_key.values()]


def _filter_dead_versions(retention: Retention) -> ColumnElement[bool]:
    """Return a predicate for the retired versions that no fully retained run includes."""
    in_retained_run = (
        filter_versions_at(run.corpus_id, run.id) for run in retention.whole if run.fit_run_id
    )
    return ~or_(documents.c.retired_run_id.is_(None), *in_retained_run)


def _remove_results(connection: Connection, run_ids: list[int]) -> None:
    _delete_rows(connection, assignments, "fit_run_id", run_ids)
    for table in (topic_sizes, topic_events, fit_topics, run_parents, parent_events):
        _delete_rows(connection, table, "run_id", run_ids)


def _remove_versions(connection: Connection, corpus: Corpus, retention: Retention) -> None:
    is_dead = documents.c.corpus_id == corpus.id, _filter_dead_versions(retention)
    connection.execute(
        delete(assignments).where(
            assignments.c.fit_run_id.in_([run.id for run in retention.whole]),
            assignments.c.number.in_(select(documents.c.number).where(*is_dead)),
        )
    )
    connection.execute(delete(documents).where(*is_dead))
    published_ids = [run.id for run in retention.whole if run.fit_run_id]
    remove_unused_attributes(connection, corpus, published_ids)
    remove_orphaned_attributes(connection, corpus)
    references = (
        exists().where(table.c.corpus_id == corpus.id, table.c.file_id == files.c.id)
        for table in (documents, skips)
    )
    delete_missing_files = delete(files).where(
        files.c.corpus_id == corpus.id, files.c.fingerprint.is_(None)
    )
    connection.execute(delete_missing_files.where(~or_(*references)))


def _mark_collected_runs(connection: Connection, garbage: Garbage) -> None:
    """Set `freed_by`, and reduce the runs without lineage to a minimal summary."""
    retention, collected_run_ids = garbage.retention, set(garbage.runs)
    for run in retention.runs:
        if run.fit_run_id and run.outputs and run.id not in retention.lineage_run_ids:
            summary_fields = {name: run.summary[name] for name in ("published", "k", "size")}
            summary = summary_fields | {"freed_by": "gc"}
            update_run(connection, run.id, sources=None, outputs={}, summary=summary)
        elif run.id in collected_run_ids:
            update_run(connection, run.id, summary=run.summary | {"freed_by": "gc"})


def _delete_rows(connection: Connection, table: Table, column: str, values: list[int]) -> None:
    for batch in iter_batches(values):
        connection.execute(delete(table).where(table.c[column].in_(batch)))
