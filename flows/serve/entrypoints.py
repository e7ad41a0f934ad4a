"""The flows, as the run processes of `dccc serve` import them.

Users' Prefect databases store this module's path, so it must not move.
"""

import gc
import os
import threading
import time
from pathlib import Path

from flows.engine.code_fingerprint import ROOT
from flows.experiment.flow import run_experiment
from flows.pipeline import cluster_documents
from flows.upkeep.flow import collect_garbage

__all__ = ["cluster_documents", "collect_garbage", "register_parent_process", "run_experiment"]

PARENT_PID_VARIABLE = "DCCC_SERVE_PID"
DIRECTORY_VARIABLE = "DCCC_SERVE_DIRECTORY"


def register_parent_process() -> None:
    """Pass this process's id and working directory to the run processes that it starts."""
    os.environ[PARENT_PID_VARIABLE] = str(os.getpid())
    # Prefect imports a flow from the working directory first, which may have a user's `flows`.
    os.environ[DIRECTORY_VARIABLE] = str(Path.cwd())
    os.chdir(ROOT)


def _exit_with_parent(parent_pid: int) -> None:
    """Exit when process `parent_pid` exits, which releases the corpus lock."""
    while os.getppid() == parent_pid:
        time.sleep(0.2)
    os._exit(1)


_parent_pid = int(os.environ.get(PARENT_PID_VARIABLE, 0))
if _parent_pid and _parent_pid != os.getpid():
    os.chdir(os.environ[DIRECTORY_VARIABLE])
    threading.Thread(target=_exit_with_parent, args=[_parent_pid], daemon=True).start()
    gc.freeze()
