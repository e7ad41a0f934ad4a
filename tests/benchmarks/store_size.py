"""A store's size against its raw text, after many small arrivals and one collection.

    python -m tests.benchmarks.store_size CORPUS.jsonl.gz... [--nights N]

Half of each corpus comes at once, and the rest in equal nightly parts.
"""

import argparse
import gzip
import json
import tempfile
from pathlib import Path

import numpy as np

from flows.engine.runners import DirectRunner
from flows.runs.update import Request, update_corpus
from flows.sources.catalog import locate
from flows.upkeep import HISTORY, KEEP
from flows.upkeep.gc import run_gc
from tests.synthetic_documents import write_jsonl


def measure_sizes(path, nights, directory):
    with gzip.open(path, "rt") as lines:
        documents = list(map(json.loads, lines))
    half, inbox = len(documents) // 2, directory / "inbox"
    settings = {"k": len({document["label"] for document in documents})}

    def run(store):
        update_corpus(
            Request(store, sources=[locate(str(inbox))], settings=settings), DirectRunner()
        )

    def collect_sizes(store):
        report = run_gc(store, "default", KEEP, HISTORY, dry_run=False)
        return report.bytes_before, report.bytes_after

    nightly, fresh = str(directory / "nightly.db"), str(directory / "fresh.db")
    for night, part in enumerate(
        [range(half), *np.array_split(range(half, len(documents)), nights)]
    ):
        write_jsonl(inbox / f"{night:03}.jsonl", [documents[row] for row in part])
        run(nightly)
    run(fresh)
    raw = sum(len(document["text"].encode()) for document in documents)
    return raw, *collect_sizes(nightly), collect_sizes(fresh)[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--nights", type=int, default=100)
    arguments = parser.parse_args()
    print("| corpus | raw text | before gc | after gc | one run of it all |\n|---|---|---|---|---|")
    for path in arguments.corpora:
        with tempfile.TemporaryDirectory() as directory:
            raw, *sizes = measure_sizes(path, arguments.nights, Path(directory))
        ratios = " | ".join(f"{size / raw:.2f}×" for size in sizes)
        print(f"| {path.name.partition('.')[0]} | {raw / 10**6:.1f} MB | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
