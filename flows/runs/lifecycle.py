"""Locking a corpus, and recording the start and the failure of a run."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from dccc_core.errors import InputError
from flows.engine.context import RunContext, activate_context
from flows.engine.progress import report_wait
from flows.engine.runners import Runner
from flows.runs.load.task import check_load, load_outside_run
from storage import runs
from storage.corpus import Corpus, ensure_corpus, find_corpus, get_corpus_lock_name
from storage.database import DatabaseError
from storage.errors import CorpusBusyError
from storage.locks import acquire_lock
from storage.migrate import open_database


@contextmanager
def lock_corpus(
    store: str | None,
    corpus_name: str,
    *,
    create: bool = False,
    load: bool = True,
    wait: bool = True,
) -> Iterator[Corpus]:
    """Open the corpus and hold its write lock, waiting for any other writer if `wait`.

    With `load`, a publication within the block is then loaded into the corpus's destination. If
    that fails, LoadError is raised and the publication stays.
    """

    def report_contention() -> None:
        if not wait:
            raise CorpusBusyError(f"Corpus '{corpus_name}' is being updated. Try again later.")
        report_wait(f"Waiting for another run of corpus '{corpus_name}' to end")

    with (
        closing(open_database(store, create=create)) as database,
        acquire_lock(database, get_corpus_lock_name(corpus_name), report_contention),
    ):
        corpus = (ensure_corpus if create else find_corpus)(database, corpus_name)
        previous_id = _get_publication_id(corpus)
        yield corpus
        if load and _get_publication_id(corpus) != previous_id:
            check_load(load_outside_run(corpus))


def _get_publication_id(corpus: Corpus) -> int | None:
    with corpus.database.read() as connection:
        run = runs.get_last_publishing_run(connection, corpus)
    return run.id if run else None


@contextmanager
def start_run(corpus: Corpus, runner: Runner) -> Iterator[RunContext]:
    """Start a run of a locked corpus. InputError discards it; other errors mark it failed."""
    context = RunContext(corpus, runs.create_run(corpus, runner.flow_run_id), runner)
    try:
        with activate_context(context):
            yield context
    except InputError:
        runs.discard_run(corpus, context.run_id)
        raise
    except BaseException as error:
        # A full disk or a lost connection fails this write too; the next run marks the crash.
        with suppress(DatabaseError):
            # Only the type is stored, because the message may quote a document.
            runs.fail_run(corpus, context.run_id, f"stopped by {type(error).__name__}")
        raise
