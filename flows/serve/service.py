"""Serving a store's deployments: Prefect's runner in a thread, and a poll loop over the corpora."""

import asyncio
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from datetime import UTC, datetime
from typing import Any, NoReturn
from uuid import UUID

import httpx

from flows.orchestration.flow_runs import (
    FINAL_STATES,
    MERGED_STATE_NAME,
    delete_expired_runs,
    find_flow_runs,
    mark_crashed,
)
from flows.orchestration.server.launcher import Server, ServerExitedError
from flows.prefect_defaults import prefect
from flows.runs.update import Request
from flows.serve.deployments import ServeConfig
from flows.serve.entrypoints import register_parent_process
from flows.serve.served_corpus import ServedCorpus
from storage.corpus import list_corpus_names
from storage.database import Database, DatabaseError

POLL_INTERVAL_SECONDS = 1.0
# Sleep time per CPU second of polling: a very large directory uses a tenth of a core.
SLEEP_RATIO = 9
# Prefect kills a run that has not stopped 30 seconds after its cancellation.
STOP_TIMEOUT_SECONDS = 40
CLEANUP_INTERVAL_SECONDS = 3600
# Per deployment and poll, so that a large backlog does not delay the watcher.
CLEANUP_BATCH_SIZE = 20


class Service:
    def __init__(
        self,
        database: Database,
        request: Request,
        config: ServeConfig,
        print_message: Callable[[str], None],
    ) -> None:
        """Deploy every corpus. The caller holds the serve lock, so active runs have crashed."""
        from prefect.runner import Runner

        register_parent_process()
        self._database, self._config, self._print_message = database, config, print_message
        self._runner = Runner("dccc", query_seconds=POLL_INTERVAL_SECONDS, prefetch_seconds=3)
        self._runner_thread = threading.Thread(
            target=copy_context().run, args=[self._start_runner], daemon=True
        )
        self._client: Any = prefect.get_client(sync_client=True)
        self._last_reported_time = datetime.now(UTC)
        self._next_cleanup_time = time.monotonic()
        self.corpora: dict[str, ServedCorpus] = {}
        has_settings = any(value is not None for value in request.settings.values())
        has_settings |= bool(request.destination or request.destination_table)
        if request.sources or has_settings or not list_corpus_names(database):
            self._add_corpus(request, needs_update=True)
        self._add_new_corpora(needs_update=True)
        mark_crashed(self._client, deployment_id=self._get_deployments())

    def serve_forever(self, own_server: Server | None) -> NoReturn:
        self._runner_thread.start()
        try:
            self._run_poll_loop(own_server)
        except ServerExitedError:
            raise  # The API is down, so runs cannot be cancelled; they exit with this process.
        except BaseException:
            self._stop_runner()
            raise

    def _run_poll_loop(self, own_server: Server | None) -> NoReturn:
        is_failing = False
        while self._runner_thread.is_alive():
            if own_server:
                own_server.check_alive()
            start_time = time.thread_time()
            try:
                self._poll_once()
                is_failing = False
            except (httpx.HTTPError, DatabaseError) as error:
                if not is_failing:
                    component = "Prefect server" if isinstance(error, httpx.HTTPError) else "store"
                    self._print_message(
                        f"A request to the {component} failed ({type(error).__name__}). "
                        "Updates resume when it recovers."
                    )
                is_failing = True
            time.sleep(max(POLL_INTERVAL_SECONDS, SLEEP_RATIO * (time.thread_time() - start_time)))
        raise ConnectionError("The Prefect server is unreachable. Restart `dccc serve`.")

    def _poll_once(self) -> None:
        self._add_new_corpora(needs_update=False)
        for served_corpus in self.corpora.values():
            served_corpus.poll_corpus(self._client)
        self._report_finished_runs()
        if time.monotonic() >= self._next_cleanup_time:
            self._delete_expired_runs()

    def _add_new_corpora(self, needs_update: bool) -> None:
        for corpus_name in sorted(set(list_corpus_names(self._database)) - set(self.corpora)):
            self._add_corpus(Request(corpus=corpus_name), needs_update)

    def _add_corpus(self, request: Request, needs_update: bool) -> None:
        self.corpora[request.corpus] = ServedCorpus(
            request, self._config, self._database, self._runner, needs_update
        )

    def _get_deployments(self) -> dict[UUID, tuple[str, str]]:
        """Return the kind and the corpus name of each deployment, by id."""
        return {
            deployment_id: (kind, corpus_name)
            for corpus_name, served_corpus in self.corpora.items()
            for kind, deployment_id in served_corpus.deployment_ids.items()
        }

    def _report_finished_runs(self) -> None:
        deployments = self._get_deployments()
        runs = find_flow_runs(
            self._client,
            FINAL_STATES,
            deployment_id={"any_": list(deployments)},
            end_time={"after_": self._last_reported_time},
        )
        for run in sorted(runs, key=lambda run: run.end_time):
            if run.end_time > self._last_reported_time:
                self._last_reported_time = run.end_time
                if run.state.name != MERGED_STATE_NAME:
                    self._print_message(_format_finished_run(run, *deployments[run.deployment_id]))

    def _delete_expired_runs(self) -> None:
        cutoff = datetime.now(UTC) - self._config.retention
        # Set first, so that a server that forbids deletion is not asked on every poll.
        self._next_cleanup_time = time.monotonic() + CLEANUP_INTERVAL_SECONDS
        deleted_counts = [
            delete_expired_runs(self._client, deployment_id, cutoff, CLEANUP_BATCH_SIZE)
            for deployment_id in self._get_deployments()
        ]
        if CLEANUP_BATCH_SIZE in deleted_counts:
            self._next_cleanup_time = time.monotonic()

    def _start_runner(self) -> None:
        # Run processes inherit the mask, so on Ctrl-C the runner cancels them in order.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        with suppress(httpx.HTTPError):  # the poll loop reports that this thread has ended
            asyncio.run(self._runner.start())

    def _stop_runner(self) -> None:
        while self._runner_thread.is_alive() and not self._runner.started:
            time.sleep(0.05)
        if self._runner_thread.is_alive():
            self._runner.execute_in_background(self._runner.astop)
            self._runner_thread.join(STOP_TIMEOUT_SECONDS)


def _format_finished_run(run: Any, kind: str, corpus_name: str) -> str:
    """Return one line with the state's message (an error or warnings) and the run's summary."""
    summary = run.name.removeprefix(f"{corpus_name}, ")
    details = run.state.message or summary
    if run.state.message and run.state.is_completed():
        details = f"{summary}. {run.state.message}"
    end_time = f"{run.end_time.astimezone():%Y-%m-%d %H:%M:%S}"
    return f"{end_time}  {run.state.name} {kind} of {corpus_name}: {details}"
