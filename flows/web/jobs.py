"""Updates that users start from the explorer, each in a background thread."""

import threading
from dataclasses import dataclass
from typing import Literal

from dccc_core.errors import InputError
from flows.destinations.records import LoadError
from flows.engine.progress import attach_listener
from flows.engine.runners import DirectRunner
from flows.runs.update import Request, update_corpus
from storage.errors import CorpusBusyError


@dataclass(frozen=True)
class UpdateStatus:
    state: Literal["idle", "running", "finished", "failed"]
    message: str = ""  # the current step, the run's reason or the error


class UpdateJobs:
    """The latest update of each corpus."""

    def __init__(self) -> None:
        self._statuses: dict[str, UpdateStatus] = {}
        self._lock = threading.Lock()

    def get_status(self, corpus_name: str) -> UpdateStatus:
        return self._statuses.get(corpus_name, UpdateStatus("idle"))

    def start_update(self, request: Request) -> UpdateStatus:
        request.check()
        with self._lock:
            if self.get_status(request.corpus).state == "running":
                raise CorpusBusyError(f"An update of '{request.corpus}' is already running.")
            status = self._statuses[request.corpus] = UpdateStatus("running", "Starting")
        threading.Thread(target=self._run_update, args=[request], daemon=True).start()
        return status

    def _run_update(self, request: Request) -> None:
        def record_progress(message: str, _: bool) -> None:
            self._statuses[request.corpus] = UpdateStatus("running", message)

        try:
            with attach_listener(record_progress):
                status = UpdateStatus("finished", update_corpus(request, DirectRunner())["reason"])
        except (InputError, LoadError) as error:
            status = UpdateStatus("failed", str(error))
        except Exception as error:
            status = UpdateStatus("failed", f"{type(error).__name__}. See the run for details.")
        self._statuses[request.corpus] = status
