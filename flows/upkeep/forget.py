"""Erasure of documents: one run deletes them, and a second refits the topics without them.

Neither run reads a source.
"""

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import numpy as np

from dccc_core.errors import InputError
from dccc_core.topics.naming import find_attested_names
from flows.embedding_model import ModelVersion
from flows.engine import progress
from flows.engine.context import Ref, get_run_context
from flows.engine.runners import DirectRunner
from flows.engine.step import (
    build_step_spec,
    get_output,
    task,
    to_edge,
    to_outputs,
)
from flows.ingest.labels import update_labels
from flows.ingest.shards import compact_shards, remove_versions
from flows.runs.execute import execute_plan
from flows.runs.lifecycle import start_run
from flows.runs.load.task import erase_from_former_tables, load_outside_run
from flows.runs.plan import plan_update
from flows.runs.settings import Settings
from flows.runs.stored_documents import reuse_stored_documents
from flows.runs.summary import get_run_result
from flows.steps.embed import embed_shards, get_boilerplate
from storage.corpus import Corpus
from storage.documents.index import Changes, compute_short_hash, get_forgotten_hashes
from storage.documents.snapshots import Labels, Shard, Snapshot
from storage.errors import CorruptArtifactError, VacuumError
from storage.lineage import executions
from storage.lineage.executions import StepResult
from storage.maintenance.erasure import (
    erase_document_records,
    find_duplicate_ids,
    find_known_ids,
    list_default_names,
    list_version_numbers,
)
from storage.maintenance.vacuum import vacuum_database
from storage.runs import (
    finish_run,
    get_head_run,
    get_last_configured_run,
    get_last_finished_run,
    get_last_prefect_run,
)

SCOPE_NOTE = (
    "This does not reach the sources, other corpora, backups, exported files and reports, "
    "or the logs and disks of a database or Prefect server."
)
MAX_DISPLAYED_IDS = 5


def forget_documents(corpus: Corpus, ids: list[str], *, force: bool) -> dict[str, Any]:
    """Erase `ids` and return what `dccc forget --json` prints. The caller holds the lock."""
    pending, notes = find_pending_ids(corpus, ids, force=force), []
    with corpus.database.read() as connection:
        known = find_known_ids(connection, corpus, pending)
        if unknown := [document_id for document_id in pending if document_id not in known]:
            notes.append(
                f"No document has the id {format_id_list(unknown)}. Later runs will skip this id, "
                "and the remains of removed documents are erased. No current document was "
                "erased for it: `dccc export` lists the ids."
            )
        if duplicates := find_duplicate_ids(connection, corpus, pending):
            notes.append(
                f"Other documents have the same text, and stay: {format_id_list(duplicates)}."
            )
    run = erase_documents(corpus, pending) if pending else None
    notes += erase_from_former_tables(corpus, ids)
    load = load_outside_run(corpus)  # before the refit, which may be slow or fail
    unfinished, refit_result = purge_deleted_data(corpus, ids), None
    try:
        refit_result = refit_after_erasure(corpus)
    except InputError as error:
        notes.append(f"The topics were not fitted again. {error}")
    except Exception as error:
        error.add_note("The documents are erased, but the refit failed. `dccc run` tries it again.")
        raise
    if refit_result and load and "error" not in load:
        load = load_outside_run(corpus)
    if load and "error" in load:
        unfinished.append(f"The destination may still have these documents' rows. {load['error']}")
    return {
        "run": run,
        "forgotten": len(pending),
        "unknown": len(unknown),
        "already_forgotten": len(ids) - len(pending),
        "refit": refit_result,
        "notes": [*notes, SCOPE_NOTE],
        "unfinished": unfinished,
    }


def find_pending_ids(corpus: Corpus, ids: Collection[str], *, force: bool) -> list[str]:
    """Return the ids that are not erased yet. Unknown ids are refused unless `force` is set."""
    with corpus.database.read() as connection:
        erased_hashes = get_forgotten_hashes(connection, corpus)
        pending = [
            document_id
            for document_id in ids
            if compute_short_hash(document_id) not in erased_hashes
        ]
        known = find_known_ids(connection, corpus, pending)
    if not force and (
        unknown := [document_id for document_id in pending if document_id not in known]
    ):
        raise InputError(
            f"Nothing was erased: corpus '{corpus.name}' has no document "
            f"{format_id_list(unknown)}. `dccc export` lists the ids. For a document that was "
            "removed long ago, or that must never be read, add --force."
        )
    return pending


def format_id_list(ids: list[str]) -> str:
    more = f" and {len(ids) - MAX_DISPLAYED_IDS:,} more" if len(ids) > MAX_DISPLAYED_IDS else ""
    return ", ".join(f"'{document_id}'" for document_id in ids[:MAX_DISPLAYED_IDS]) + more


def erase_documents(corpus: Corpus, ids: list[str]) -> int:
    """Erase `ids` in a new run and return its id. The caller holds the corpus lock."""
    with start_run(corpus, DirectRunner()) as context:
        _run_erasure(ids)
    return context.run_id


def purge_deleted_data(corpus: Corpus, ids: list[str]) -> list[str]:
    """Purge free pages, journals and Prefect's records. Return a message for each failure."""
    progress.report_progress("Rewriting the store")
    failures = []
    try:
        vacuum_database(corpus.database, check=True)
    except VacuumError as error:
        failures.append(str(error))
    with corpus.database.read() as connection:
        last_prefect_run = get_last_prefect_run(connection, corpus)
    if last_prefect_run:
        from flows.orchestration.erasure import erase_prefect_records

        failures += erase_prefect_records(corpus.name, last_prefect_run, ids, corpus.database)
    return failures


def refit_after_erasure(corpus: Corpus) -> dict[str, Any] | None:
    """Refit from the stored texts and return the run's result, or None if no refit is due."""
    with corpus.database.read() as connection:
        last_run, head = get_last_finished_run(connection, corpus), get_head_run(connection, corpus)
        configured_run = get_last_configured_run(connection, corpus)
    if not (last_run and configured_run) or (head and not head.freed_by):
        return None
    settings = Settings(**configured_run.settings or {})
    with start_run(corpus, DirectRunner()) as context:
        ingested = reuse_stored_documents(corpus, context.run_id, asdict(settings))
        if not len(ingested.snapshot.load()):
            raise InputError("No document is left. Add some with `dccc run SOURCE`.")
        plan = plan_update(corpus, ingested.snapshot, ingested.labels, settings, refit=False)
        execute_plan(plan, ingested, settings)
    return get_run_result(corpus, context.run_id)


@task("forget")
def _run_erasure(ids: list[str]) -> None:
    context, started_at = get_run_context(), time.time()
    corpus, run_id = context.corpus, context.run_id
    with corpus.database.read() as connection:
        last_run, head = get_last_finished_run(connection, corpus), get_head_run(connection, corpus)
        numbers = np.array(list_version_numbers(connection, corpus, ids), np.int64)
        default_names = list_default_names(connection, corpus)
    previous = get_output(last_run, Snapshot) if last_run else context.save_artifact(Snapshot())
    previous_snapshot, known = (
        previous.load(),
        get_output(last_run, Labels).load() if last_run else Labels(),
    )
    # Every shard with dead rows is rewritten, since those may be old versions of `ids`.
    new_snapshot = compact_shards(
        remove_versions(previous_snapshot, numbers), lambda shard: shard.live_row_count < shard.size
    )
    snapshot = context.save_artifact(new_snapshot)
    labels = context.save_artifact(update_labels(known, previous_snapshot, new_snapshot, Changes()))
    shards = [Ref(shard.digest, Shard) for shard in new_snapshot.shards]
    if head and "model-version" in head.outputs:
        # Copies the remaining vectors to the rewritten shards; on failure the refit embeds them.
        with suppress(CorruptArtifactError, InputError):
            embed_shards(new_snapshot, get_output(head, ModelVersion).load(), get_boilerplate(head))
    attested_names: set[str] = set()
    # A corrupt shard only resets the default names, and must not prevent the erasure.
    with suppress(CorruptArtifactError):
        attested_names = find_attested_names(default_names, map(_load_texts, shards))

    previous_digests = {shard.digest for shard in previous_snapshot.shards}
    edges = [
        to_edge(snapshot),
        to_edge(labels),
        *(to_edge(s) for s in shards if s.digest not in previous_digests),
    ]
    spec = build_step_spec("forget", __name__, snapshot=previous, documents=len(ids))
    reason = f"documents erased: {len(ids):,}"
    with corpus.database.write() as connection:
        result = StepResult(edges, False, reason)
        executions.record_execution(connection, corpus, run_id, spec, result, started_at)
        outputs = to_outputs(snapshot, labels)
        finish_run(connection, run_id, "forget", reason=reason, outputs=outputs)
        clean_digests = [labels.digest, *(shard.digest for shard in shards)]
        erase_document_records(connection, corpus, ids, clean_digests, attested_names)


def _load_texts(shard: Ref[Shard]) -> list[str]:
    """Return the shard's texts, or the terms of a count matrix without their counts."""
    loaded = shard.load()
    if loaded.is_count_matrix:
        return ["\t".join(row.split("\t")[::2]) for row in loaded.texts]
    return loaded.texts
