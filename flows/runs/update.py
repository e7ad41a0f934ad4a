"""One run of a corpus. Shared by the Prefect flow and `dccc run --direct`."""

from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from dccc_core.errors import InputError
from flows.alerts.events import schedule_check
from flows.embedding_model import check_extra
from flows.engine.runners import Runner
from flows.ingest.relocation import apply_relocation, get_saved_run, serialize_sources
from flows.ingest.source_selection import (
    check_columns,
    check_named,
    choose_sources,
    get_saved_sources,
)
from flows.ingest.task import ingest_documents
from flows.runs.alerting import add_alerts, report_failure
from flows.runs.execute import execute_plan
from flows.runs.lifecycle import lock_corpus, start_run
from flows.runs.load.settings import check_destination, use_destination
from flows.runs.load.task import check_load, load_in_run
from flows.runs.plan import plan_update
from flows.runs.settings import Settings
from flows.runs.summary import finish_noop_run, get_run_result
from flows.sources.catalog import check_options_apply
from flows.sources.records import Source
from storage.corpus import DEFAULT_CORPUS, Corpus, open_corpus
from storage.runs import Run, update_run


@dataclass(frozen=True)
class Request:
    store: str | None = None
    corpus: str = DEFAULT_CORPUS
    sources: list[Source] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)  # changes to the saved ones
    refit: bool = False
    mirror: bool = False
    replace_sources: bool = False
    settle_seconds: float = 0
    destination: str | None = None  # None keeps the saved one, as for `destination_table`
    destination_table: str | None = None

    def check(self) -> None:
        """Validate the request before a store is created or a server started."""
        self.check_settings()
        if self.replace_sources and not self.sources:
            raise InputError("Name the sources that are to replace the saved ones.")
        check_named(self.sources)
        if any(source != Source(location=source.location) for source in self.sources):
            sources = choose_sources(self.get_saved_run(), self.sources, replace=True)
            check_options_apply(sources, self.sources)
        if not (self.sources or get_saved_sources(self.get_saved_run())):
            raise InputError(
                f"Corpus '{self.corpus}' has no saved sources. Name one: `dccc run SOURCE`."
            )

    def check_settings(self) -> None:
        settings = Settings().with_changes(self.settings)
        if settings.semantic:
            check_extra()
        if settings.categories:
            from flows.sources.categories import read_categories

            read_categories(settings.categories)
        self._check_destination()

    def _check_destination(self) -> None:
        if self.destination is None and self.destination_table is None:
            return
        with ExitStack() as stack:
            corpus = None
            with suppress(InputError):  # no store or corpus yet
                corpus = stack.enter_context(open_corpus(self.store, self.corpus))
            check_destination(corpus, self.destination, self.destination_table)

    def check_columns(self) -> None:
        """Validate the column options early, to avoid waiting for a server only to fail."""
        check_columns(self.get_saved_run(), self.sources, self.settle_seconds)

    def get_saved_run(self) -> Run | None:
        """Return the last configured run. A request with sources needs no existing corpus."""
        try:
            with open_corpus(self.store, self.corpus) as corpus:
                return get_saved_run(corpus)
        except InputError:
            if self.sources:
                return None
            raise


def update_corpus(request: Request, runner: Runner) -> dict[str, Any]:
    """Bring the corpus's topics up to date, and return what `dccc run --json` prints."""
    with report_failure(request.store, request.corpus):
        request.check()
        create = bool(request.sources)
        with lock_corpus(request.store, request.corpus, create=create, load=False) as corpus:
            result = add_alerts(corpus, request.store, update_locked(corpus, request, runner))
        check_load(result["load"], result)
        return result


def update_locked(corpus: Corpus, request: Request, runner: Runner) -> dict[str, Any]:
    with (
        start_run(corpus, runner) as context,
        use_destination(corpus, request.destination, request.destination_table),
    ):
        with corpus.database.write() as connection:
            saved_run = apply_relocation(connection, corpus, context.run_id)
            settings = Settings(**(saved_run and saved_run.settings) or {}).with_changes(
                request.settings
            )
            sources = choose_sources(saved_run, request.sources, request.replace_sources)
            # Saved at once, so that a plain `dccc run` resumes this run if it is killed.
            serialized = serialize_sources(sources, saved_run, corpus.database.file)
            update_run(connection, context.run_id, sources=serialized, settings=asdict(settings))
        if request.refit:
            from flows.runs.repair import repair_artifacts

            repair_artifacts()
        ingested = ingest_documents(
            sources, request.sources, request.mirror, request.settle_seconds
        )
        plan = plan_update(
            corpus,
            ingested.snapshot,
            ingested.labels,
            settings,
            request.refit,
            has_changed_attributes=ingested.has_changed_attributes,
        )
        if plan.mode == "none":
            finish_noop_run(plan, ingested)
        else:
            with schedule_check(corpus, context.run_id):
                execute_plan(plan, ingested, settings)
        load = load_in_run()
    return get_run_result(corpus, context.run_id) | {"load": load}
