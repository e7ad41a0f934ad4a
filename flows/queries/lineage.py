"""The executions upstream or downstream of an artifact."""

from storage.corpus import Corpus
from storage.lineage import graph
from storage.lineage.graph import Lineage
from storage.runs import Run, get_published_run, get_run


def trace_artifact(
    corpus: Corpus, artifact: str | None, run_id: int | None, *, upstream: bool
) -> Lineage:
    """Trace `artifact`, which is a digest prefix, a step name or an artifact kind.

    By default, an upstream trace starts at the published topics, and a downstream trace at their
    documents. `run_id` may name a run that published nothing, such as an experiment.
    """
    with corpus.database.read() as connection:
        run = None if run_id is None else get_run(connection, corpus, run_id)
        if run is None or "published" in run.summary:
            run = get_published_run(connection, corpus, run_id, for_lineage=True)
        artifact = artifact or ("publish" if upstream else "snapshot")
        digest = graph.find_artifact(connection, corpus, run.id, artifact)
        if upstream:
            return graph.trace_up(connection, corpus, digest, run.id)
        return graph.trace_down(connection, corpus, digest)


def trace_run(corpus: Corpus, run: Run) -> Lineage:
    """Return every execution upstream of the topics that `run` published."""
    with corpus.database.read() as connection:
        return graph.trace_run(connection, corpus, run)


def list_lineage_runs(corpus: Corpus, lineage: Lineage) -> list[Run]:
    """Return the runs that contain the executions of `lineage`, oldest first."""
    run_ids = sorted({execution.run for execution in lineage.executions})
    with corpus.database.read() as connection:
        return [get_run(connection, corpus, run_id) for run_id in run_ids]
