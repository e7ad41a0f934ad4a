"""Wall time and peak memory of whole processes."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    seconds: float
    gib: float
    output: str

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.gib:.2f} GiB"


def measure_process(*arguments):
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        output.seek(0)
        return Cost(seconds, usage.ru_maxrss / 2**20, output.read())


def measure_dccc(*arguments):
    return measure_process("-m", "flows.cli.main", *arguments)


def measure_plain_script(path, k):
    return measure_process(Path(__file__).with_name("plain_script.py"), path, k)


def get_median(costs):
    return sorted(costs, key=lambda cost: cost.seconds)[len(costs) // 2]
