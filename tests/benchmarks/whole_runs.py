"""Whole commands beside the plain script, each in a process of its own.

python -m tests.benchmarks.whole_runs interfaces CORPUS.jsonl.gz K [--postgres URL]
python -m tests.benchmarks.whole_runs scale [--documents N] [--without-peer]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

from tests.benchmarks.processes import (
    get_median,
    measure_dccc,
    measure_plain_script,
    measure_process,
)

EMPTY_FLOW = """
import os
os.environ |= {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}
os.environ["PREFECT_LOGGING_LEVEL"] = "ERROR"
from prefect import flow
flow(lambda: None, name="empty")()
"""


def print_row(work, cost, against=None, of=""):
    ratio = f"{cost.seconds / against.seconds:.3g} × {of}" if against else ""
    print(f"| {work} | {cost.seconds:.2f} | {cost.gib:.2f} | {ratio} |", flush=True)


@contextmanager
def serve_store(store):
    words = [sys.executable, "-m", "flows.cli.main", "serve", "--store", store, "--port", "0"]
    with subprocess.Popen([*words, "--json"], stdout=subprocess.PIPE, text=True) as process:
        try:
            while process.stdout.readline().strip() not in ("}", ""):
                pass
            yield
        finally:
            process.terminate()


def measure_interfaces(directory, corpus, k, postgres, repeats):
    def run(store, *options):
        # A new corpus shares no cached work with the others in its store.
        return measure_dccc(
            "run", corpus, "--k", k, "--store", store, "--corpus", uuid.uuid4(), *options
        )

    def create_store_path():
        return str(directory / f"{uuid.uuid4()}.db")

    def measure_served():
        with serve_store(store := create_store_path()):
            return run(store)

    run(create_store_path())  # compiles the kernels, and makes Prefect's database
    works = {
        "plain script": lambda: measure_plain_script(corpus, k),
        "`run --direct`": lambda: run(create_store_path(), "--direct"),
        "`run`, with `dccc serve` up": measure_served,
        "`run`, on a temporary server": lambda: run(create_store_path()),
        "an empty flow, on Prefect's temporary server": lambda: measure_process("-c", EMPTY_FLOW),
    }
    if postgres:
        works["`run --direct`, PostgreSQL"] = lambda: run(postgres, "--direct")
    # In turns, so that a slow spell of the machine falls on all alike.
    rounds = [{name: work() for name, work in works.items()} for _ in range(repeats)]
    costs = {name: get_median([each[name] for each in rounds]) for name in works}
    for name, cost in costs.items():
        print_row(name, cost, costs["plain script"], "the script")


def generate_corpus(path, count, first=0):
    # In a process of its own, since a child's peak memory starts from its parent's.
    measure_process("-m", "tests.benchmarks.generate", path, count, first)
    return path


def measure_scaling(directory, documents, with_peer):
    def measure_first_run(name, count, k=20):
        source, store = directory / f"{count}.jsonl", directory / f"{name}.db"
        if not source.exists():
            generate_corpus(source, count)
        return store, measure_dccc("run", source, "--k", k, "--store", store, "--direct", "--json")

    source = directory / f"{documents}.jsonl"
    small, _ = measure_first_run("small", 2000)
    tenth = get_median([measure_first_run(f"tenth-{n}", documents // 10)[1] for n in range(3)])
    print_row(f"first run, {documents // 10:,} documents", tenth)
    large, first = measure_first_run("large", documents)
    print_row(f"first run, {documents:,} documents", first, tenth, "the tenth")
    if with_peer:
        print_row("plain script", measure_plain_script(source, 20), first, "the first run")
    print(f"| its steps: {_format_steps(first)} | | | |")
    for command in ("topics", "explain d1500", "runs", "lineage"):
        few, many = (
            get_median([measure_dccc(*command.split(), "--store", store) for _ in range(3)])
            for store in (small, large)
        )
        print_row(f"`{command}`", many, few, "on 2,000")
    print_row("`export`", measure_dccc("export", "-o", directory / "out.csv", "--store", large))
    print_row("`report`", measure_dccc("report", "-o", directory / "out.html", "--store", large))

    def measure_update(mode, *sources):
        cost = measure_dccc("run", *sources, "--store", large, "--direct", "--json")
        assert json.loads(cost.output)["mode"] == mode, cost.output
        return cost

    def measure_new_file(number):
        arrival = generate_corpus(
            directory / f"arrival-{number}.jsonl", 1000, documents + 1000 * number
        )
        return measure_update("assign", arrival)

    def measure_append(number):
        more = generate_corpus(directory / "more.jsonl", 1000, documents + 1000 * (3 + number))
        with source.open("a") as file:
            file.write(more.read_text())
        return measure_update("assign")

    for work, measure in {
        "nothing new": lambda _: measure_update("none"),
        "1,000 documents in a new file": measure_new_file,
        "1,000 documents appended to the first file": measure_append,
    }.items():
        print_row(
            work, get_median([measure(number) for number in range(3)]), first, "the first run"
        )
    print_row("`gc`", measure_dccc("gc", "--yes", "--store", large))
    with source.open() as lines:
        text_bytes = sum(len(json.loads(line)["text"]) for line in lines)
    print(f"| the store after `gc` | | | {large.stat().st_size / text_bytes:.2f} × the text |")
    print_row("first run, K = 200", measure_first_run("many", documents, 200)[1])


def _format_steps(cost):
    steps = json.loads(cost.output)["steps"]
    return ", ".join(f"{s['name']} {s['seconds']:.0f}" for s in steps if s["seconds"] >= 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(dest="part", required=True)
    on_corpus, on_generated = parts.add_parser("interfaces"), parts.add_parser("scale")
    on_corpus.add_argument("corpus", type=Path)
    on_corpus.add_argument("k", type=int)
    on_corpus.add_argument("--postgres", help="a database that may be filled with corpora")
    on_corpus.add_argument("--repeats", type=int, default=3)
    on_generated.add_argument("--documents", type=int, default=1_000_000)
    on_generated.add_argument("--without-peer", action="store_true")
    arguments = parser.parse_args()
    print("| work | seconds | peak GiB | time ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        os.environ["PREFECT_HOME"] = str(Path(name) / "prefect")
        if arguments.part == "scale":
            measure_scaling(Path(name), arguments.documents, not arguments.without_peer)
        else:
            measure_interfaces(
                Path(name), arguments.corpus, arguments.k, arguments.postgres, arguments.repeats
            )


if __name__ == "__main__":
    main()
