"""Single measurements, each in a process of its own. Memory is read from Linux's /proc."""

import multiprocessing
import os
import re
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np
from joblib.externals.loky import get_reusable_executor
from scipy.sparse import load_npz

from dccc_core.estimators import DCCC
from dccc_core.metrics import compute_collapsed_share, find_correct_assignments, score_all
from tests.benchmarks.contenders import CLUSTERERS, VECTORIZERS, fit_dccc

WARM_UP_ROWS = 200


def run_isolated(measurement, *arguments, start="forkserver"):
    """Call `measurement` in a new process. A fork server spares each one the imports."""
    multiprocessing.set_forkserver_preload([__name__])
    with ProcessPoolExecutor(1, multiprocessing.get_context(start)) as process:
        return process.submit(measurement, *arguments).result()


def measure_clusterer(method, counts_file, classes, seed):
    """Quality, wall time and added peak memory from counts to labels."""
    warnings.simplefilter("ignore")
    os.environ["PYTHONWARNINGS"] = "ignore"  # for the processes that sIB starts
    counts, k, cluster = load_npz(counts_file), len(set(classes)), CLUSTERERS[method]
    # Keeps lazy imports, the loading of compiled code and the start of workers out of the timing.
    cluster(counts[:WARM_UP_ROWS], 2, seed)
    _reset_peak_mib()  # the warm-up's, which may include compiling
    memory = _reset_peak_mib()
    fitted, seconds = _measure_time(cluster, counts, k, seed)
    result = {"seconds": seconds, "mib": _reset_peak_mib() - memory}
    # The process could not end while sIB's idle workers live on.
    get_reusable_executor(reuse=True).shutdown()

    labels = fitted.labels_ if isinstance(fitted, DCCC) else fitted
    result |= score_all(classes, labels) | {"found": len(set(labels[labels >= 0]))}
    result["collapsed"] = compute_collapsed_share(classes, labels, k)
    if isinstance(fitted, DCCC):
        correct = find_correct_assignments(classes, labels)[np.argsort(fitted.verdicts_.confidence)]
        least, most = np.array_split(correct, 2)
        result |= {"least_confident": least.mean(), "most_confident": most.mean()}
    return result


def measure_vectorizer(method, texts, language):
    """Wall time from texts to counts."""
    VECTORIZERS[method](texts[:WARM_UP_ROWS], language)
    return {"seconds": _measure_time(VECTORIZERS[method], texts, language)[1]}


def measure_compiling(counts_file, k):
    """How much longer a first fit takes than a second, with numba's cache empty and then full."""
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        return {
            state: run_isolated(_measure_first_fit_delay, counts_file, k, start="spawn")
            for state in ("empty_cache", "full_cache")
        }


def _measure_first_fit_delay(counts_file, k):
    counts = load_npz(counts_file)
    return _measure_time(fit_dccc, counts, k, 0)[1] - _measure_time(fit_dccc, counts, k, 0)[1]


def _measure_time(function, *arguments):
    began = time.perf_counter()
    return function(*arguments), time.perf_counter() - began


def _reset_peak_mib():
    """The resident peaks of this process and its workers, added up. Each starts anew from here."""
    if not Path("/proc/self").exists():
        return float("nan")
    kib = 0
    for pid in (os.getpid(), *(child.pid for child in multiprocessing.active_children())):
        kib += int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
        Path(f"/proc/{pid}/clear_refs").write_text("5")
    return kib / 1024
