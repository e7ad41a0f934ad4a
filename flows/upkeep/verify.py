"""Verifies a run: its artifacts' hashes, each step's result and its published rows."""

from contextlib import suppress
from dataclasses import dataclass, field

from dccc_core.errors import InputError
from flows.engine import progress
from flows.engine.code_fingerprint import compute_code_fingerprint
from flows.engine.context import open_read_context
from flows.engine.step import VERSION_KEY, get_output
from flows.runs.replay import (
    UNREPLAYABLE_TASKS,
    check_artifact,
    find_step,
    list_run_executions,
    replay_execution,
)
from flows.upkeep.published_rows import count_differing_rows
from storage.corpus import Corpus
from storage.documents.snapshots import Snapshot
from storage.errors import ArtifactDeletedError, CorruptArtifactError
from storage.lineage.executions import describe_changes
from storage.lineage.graph import Execution
from storage.runs import get_published_run


@dataclass(frozen=True)
class Problem:
    state: str  # damaged, missing, differs or fails
    subject: str  # a kind of artifact, or a table
    digest: str | None = None
    step: str | None = None
    detail: str = ""


@dataclass
class Verification:
    run: int
    fit: int | None
    ok: bool = True
    artifacts: int = 0  # the number whose hashes were checked
    recomputed: int = 0  # executions
    not_recomputed: list[str] = field(default_factory=list)  # steps
    from_earlier_release: bool = False  # some steps were skipped, as their method has changed
    rows_compared: bool = False
    changed: list[str] = field(default_factory=list)  # code and libraries, since the run
    problems: list[Problem] = field(default_factory=list)


def verify_run(corpus: Corpus, run_id: int | None) -> Verification:
    with corpus.database.read() as connection:
        run = get_published_run(connection, corpus, run_id)
        executions = list_run_executions(connection, run)
    if run.freed_by:
        raise InputError(
            f"Run {run.id} cannot be verified: `dccc forget` removed its documents and its model. "
            "Verify a later run."
        )
    report = Verification(run.id, run.fit_run_id)
    kinds = {
        link.digest: link.kind
        for execution in executions
        for link in (*execution.inputs, *execution.outputs)
    }
    with open_read_context(corpus):
        with suppress(CorruptArtifactError, ArtifactDeletedError):
            kinds |= {shard.digest: "shard" for shard in get_output(run, Snapshot).load().shards}
        _check_hashes(corpus, kinds, report)
        for execution in executions:
            _check_execution(execution, report)
        with (
            suppress(CorruptArtifactError, ArtifactDeletedError),
            corpus.database.read() as connection,
        ):
            for table, count in count_differing_rows(connection, run).items():
                report.problems.append(Problem("differs", table, detail=f"rows: {count:,}"))
            report.rows_compared = True
    report.not_recomputed = list(dict.fromkeys(report.not_recomputed))
    report.changed = sorted(set(report.changed))
    report.ok = report.rows_compared and not report.problems
    return report


def _check_hashes(corpus: Corpus, kinds: dict[str, str], report: Verification) -> None:
    progress.report_progress("Checking hashes")
    for digest, kind in kinds.items():
        report.artifacts += 1
        if (state := check_artifact(corpus, digest)) != "valid":
            report.problems.append(Problem(state, kind, digest))


def _check_execution(execution: Execution, report: Verification) -> None:
    name, first_output = execution.step, execution.outputs[0]

    def add_failure(detail: str) -> None:
        problem = Problem("fails", first_output.kind, first_output.digest, name, detail)
        report.problems.append(problem)

    if name in UNREPLAYABLE_TASKS:
        return report.not_recomputed.append(name)
    step = find_step(execution)
    if step is None:
        return add_failure("no step has this name and these arguments")
    if not step.is_current:
        report.from_earlier_release = True
        return report.not_recomputed.append(name)
    report.changed += _list_code_changes(execution, step.function.__module__)
    progress.report_progress(f"Recomputing {name}")
    try:
        digests = [encoded.digest() for encoded in replay_execution(execution, step)]
    except CorruptArtifactError, ArtifactDeletedError:  # already reported by the hash check
        return report.not_recomputed.append(name)
    except Exception as error:  # the current code may reject what an older release stored
        return add_failure(type(error).__name__)
    report.recomputed += 1
    for link, digest in zip(execution.outputs, digests, strict=False):
        if digest != link.digest:
            detail = f"recomputed as {digest[:12]}"
            report.problems.append(Problem("differs", link.kind, link.digest, name, detail))
    return None


def _list_code_changes(execution: Execution, module: str) -> list[str]:
    current = compute_code_fingerprint(module)
    files = [name for name, _ in execution.code.items() ^ current.code.items()]
    libraries = {name: v for name, v in execution.libraries.items() if name != VERSION_KEY}
    return files + describe_changes(libraries, current.libraries)
