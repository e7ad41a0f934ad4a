"""Seconds from a small file's arrival to its publication, under `dccc serve` with its defaults.

python -m tests.benchmarks.arrival [--repeats N]
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

from storage.corpus import open_corpus
from storage.runs import get_published_run
from tests.benchmarks.processes import measure_dccc
from tests.benchmarks.whole_runs import serve_store
from tests.synthetic_documents import make_documents, write_jsonl


def wait_for_size(store, size):
    with open_corpus(store, "default") as corpus:
        while True:
            with corpus.database.read() as connection:
                if get_published_run(connection, corpus).summary["size"] == size:
                    return
            time.sleep(0.1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as directory:
        os.environ["PREFECT_HOME"] = f"{directory}/prefect"
        inbox, store = Path(directory, "inbox"), f"{directory}/dccc.db"
        write_jsonl(inbox / "first.jsonl", make_documents(each=300))
        measure_dccc("run", inbox, "--k", 3, "--store", store, "--direct")
        with serve_store(store):
            for number in range(1, repeats + 1):
                write_jsonl(inbox / f"{number}.jsonl", make_documents(each=1, prefix=str(number)))
                started = time.perf_counter()
                wait_for_size(store, 900 + 3 * number)
                print(f"arrival {number}: {time.perf_counter() - started:.1f} s", flush=True)


if __name__ == "__main__":
    main()
