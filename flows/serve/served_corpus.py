"""One corpus under `dccc serve`: its deployments, and when to trigger an update."""

from dataclasses import replace
from typing import Any
from uuid import UUID

from deployments.definitions import ARRIVAL_EVENT, build_arrival_resource
from flows.ingest.relocation import get_saved_run
from flows.ingest.source_selection import choose_sources, get_saved_sources
from flows.orchestration.flow_runs import mark_crashed
from flows.orchestration.local_parameters import export_local_parameters
from flows.orchestration.redaction import should_send_content
from flows.prefect_defaults import prefect
from flows.runs.load.settings import choose_destination, get_active_destination
from flows.runs.settings import Settings
from flows.runs.update import Request
from flows.serve.deployments import ServeConfig, build_deployments
from flows.serve.locks import is_corpus_locked
from flows.serve.watcher import Watcher
from storage.corpus import Corpus, find_corpus, list_corpus_names
from storage.database import Database
from storage.runs import Run, get_latest_run


class ServedCorpus:
    def __init__(
        self,
        request: Request,
        config: ServeConfig,
        database: Database,
        runner: Any,
        needs_update: bool,
    ) -> None:
        """Create the deployments of `request.corpus`, which need not be in the store yet."""
        self.deployment_ids: dict[str, UUID] = {}
        self._unsaved_request = request  # from the command line, until a run has saved it
        self._corpus_name, self._config, self._runner = request.corpus, config, runner
        self._database, self._needs_update = database, needs_update
        self._watcher = Watcher(database.file, config.settle_seconds)
        self._last_crashed_run_id: int | None = None
        corpus = self._find_corpus()
        self._create_deployments(with_schedules=bool(corpus and get_saved_run(corpus)))

    def poll_corpus(self, client: Any) -> None:
        """Trigger an update if files changed or a run crashed."""
        corpus = self._find_corpus()
        # Changes are detected after the current run, so no queue builds up behind a long fit.
        if corpus and self._check_active_run(client, corpus):
            return
        saved_run = get_saved_run(corpus) if corpus else None
        if saved_run and not self._has_schedules:
            self._add_schedules(client)
        self._unsaved_request = _remove_saved_values(self._unsaved_request, saved_run)
        self._unsaved_request = _remove_saved_destination(self._unsaved_request, corpus)
        sources = choose_sources(saved_run, self._unsaved_request.sources, False)
        if self._watcher.detect_changes(sources, corpus) or self._needs_update:
            self._trigger_update(client, has_saved_sources=bool(saved_run))

    def _find_corpus(self) -> Corpus | None:
        exists = self._corpus_name in list_corpus_names(self._database)
        return find_corpus(self._database, self._corpus_name) if exists else None

    def _create_deployments(self, with_schedules: bool) -> None:
        """Deploy the corpus. One without sources gets no schedules, as each run would fail."""
        config = self._config if with_schedules else replace(self._config, schedules={})
        # Prefect would otherwise keep a schedule that is no longer requested.
        settings: Any = {prefect.settings.PREFECT_DEPLOYMENTS_CLEAR_SCHEDULES_ON_EMPTY: True}
        with prefect.settings.temporary_settings(settings):
            for kind, deployment in build_deployments(self._corpus_name, config).items():
                self.deployment_ids[kind] = self._runner.add_deployment(deployment)
        self._has_schedules = with_schedules

    def _add_schedules(self, client: Any) -> None:
        """Update the deployments in place, since redeploying the trigger would lose events."""
        from prefect.client.schemas.actions import DeploymentScheduleCreate, DeploymentUpdate

        for kind, schedule in self._config.schedules.items():
            fields = DeploymentScheduleCreate.from_schedule(schedule).model_dump()
            change = DeploymentUpdate.model_validate({"schedules": [fields]})
            client.update_deployment(self.deployment_ids[kind], change)
        self._has_schedules = True

    def _trigger_update(self, client: Any, has_saved_sources: bool) -> None:
        new_sources = list(filter(self._watcher.can_read, self._unsaved_request.sources))
        if not (has_saved_sources or new_sources):
            self._needs_update = False
            return
        parameters = dict(self._unsaved_request.settings)
        for name in "destination", "destination_table":
            if value := getattr(self._unsaved_request, name):
                parameters[name] = value
        if new_sources:
            parameters["sources"] = [
                source.model_dump(exclude_defaults=True) for source in new_sources
            ]
        deployment_id = self.deployment_ids["update"]
        if parameters and not should_send_content():
            labels = export_local_parameters(parameters)
            client.create_flow_run_from_deployment(deployment_id, labels=labels)
        elif parameters or self._needs_update:
            client.create_flow_run_from_deployment(deployment_id, parameters=parameters)
        else:
            resource = prefect.events.Resource(build_arrival_resource(self._corpus_name))
            event = prefect.events.Event(event=ARRIVAL_EVENT, resource=resource)
            # Not `emit_event`, which does not report failures.
            client.request("POST", "/events", json=[event.model_dump(mode="json")])
        self._needs_update = False
        self._watcher.acknowledge_changes()

    def _check_active_run(self, client: Any, corpus: Corpus) -> bool:
        """Return whether a run is in progress. Mark one whose process has exited as crashed."""
        run = _get_unfinished_run(corpus)
        if run is None:
            self._last_crashed_run_id = None
        if run is None or run.id == self._last_crashed_run_id:
            return False
        # Query again: the run may have finished just before the lock was tested.
        if is_corpus_locked(corpus) or run != _get_unfinished_run(corpus):
            return True
        if run.prefect_run_id:
            mark_crashed(client, id=[run.prefect_run_id])
        # Resume only once, or a run that exceeds the memory limit would restart indefinitely.
        self._needs_update = self._needs_update or self._last_crashed_run_id is None
        self._last_crashed_run_id = run.id
        return False


def _get_unfinished_run(corpus: Corpus) -> Run | None:
    with corpus.database.read() as connection:
        run = get_latest_run(connection, corpus)
    return run if run and run.status == "running" else None


def _remove_saved_destination(request: Request, corpus: Corpus | None) -> Request:
    requested = request.destination, request.destination_table
    if any(requested) and choose_destination(corpus, *requested) == get_active_destination(corpus):
        return replace(request, destination=None, destination_table=None)
    return request


def _remove_saved_values(request: Request, saved_run: Run | None) -> Request:
    """Return `request` without the sources and settings that `saved_run` already has."""
    saved_sources = get_saved_sources(saved_run)
    sources = [
        source
        for source in request.sources
        if choose_sources(saved_run, [source], False) != saved_sources
    ]
    settings = {name: value for name, value in request.settings.items() if value is not None}
    if saved_run:
        saved_settings = Settings(**saved_run.settings or {})
        if saved_settings.with_changes(settings) == saved_settings:
            settings = {}
    return replace(request, sources=sources, settings=settings)
