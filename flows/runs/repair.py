"""Repairs corrupt artifacts before a requested refit, so that the cache does not return them."""

import functools
from contextlib import suppress

from dccc_core.errors import InputError
from flows.engine.context import get_run_context
from flows.runs.replay import (
    check_artifact,
    find_step,
    list_run_executions,
    replay_execution,
)
from storage.artifacts.blobs import get_artifact_ids, remove_payloads, save_artifact
from storage.errors import CorruptArtifactError
from storage.runs import get_head_run

# These cannot be recomputed, so even a corrupt copy is kept.
SOURCE_KINDS = ("shard", "snapshot", "labels", "edits")


def repair_artifacts() -> None:
    """Delete the corrupt artifacts of the published run, and recompute them where possible."""
    context = get_run_context()
    corpus = context.corpus
    with corpus.database.read() as connection:
        head = get_head_run(connection, corpus)
        executions = list_run_executions(connection, head) if head and not head.freed_by else []
    get_state = functools.cache(functools.partial(check_artifact, corpus))
    for execution in executions:
        digests = {link.digest for link in execution.outputs if link.kind not in SOURCE_KINDS}
        if not (invalid_digests := {digest for digest in digests if get_state(digest) != "valid"}):
            continue
        with corpus.database.write() as connection:
            remove_payloads(
                connection, get_artifact_ids(connection, corpus, invalid_digests).values()
            )
        # The refit needs the previous predictions to keep topic ids, and does not compute them.
        if (step := find_step(execution)) and step.is_current:
            with suppress(CorruptArtifactError, InputError):
                for encoded in replay_execution(execution, step):
                    save_artifact(corpus, context.run_id, encoded)
