"""Whether topics keep their ids as a labelled corpus arrives in parts.

python -m tests.benchmarks.lasting_topics CORPUS.jsonl.gz [--held-back LABEL...]
"""

import argparse
import gzip
import json
import tempfile
from collections import Counter
from pathlib import Path
from statistics import fmean

import numpy as np

from tests.conftest import CommandLine
from tests.synthetic_documents import write_jsonl

SHARES = (0.7, 0.8, 0.9)


def compute_stable_share(before, after):
    return fmean(after[key] == topic for key, topic in before.items())


def measure_refits(documents, directory):
    k = len({document["label"] for document in documents})
    dccc, inbox, before = CommandLine(str(directory / "parts.db")), directory / "parts", {}
    for number, part in enumerate(np.split(documents, [int(s * len(documents)) for s in SHARES])):
        write_jsonl(inbox / f"{number}.jsonl", part)
        f = dccc.run(inbox, "--k", k, "--refit")["metrics"]["bcubed_f"]
        after = dccc.get_topic_by_id()
        if before:
            print(f"refit {number}: {compute_stable_share(before, after):.1%} stable, F {f:.3f}")
        before = after
    fresh = dccc.run(inbox, "--k", k, "--corpus", "fresh")
    print(f"a fresh fit: F {fresh['metrics']['bcubed_f']:.3f}")


def measure_withheld_class(documents, label, directory):
    dccc = CommandLine(str(directory / "held.db"))
    late = [document for document in documents if document["label"] == label]
    dccc.run(write_jsonl(directory / "early.jsonl", [d for d in documents if d["label"] != label]))
    before = dccc.get_topic_by_id()
    result = dccc.run(write_jsonl(directory / "late.jsonl", late))
    after = dccc.get_topic_by_id()
    [(topic, count)] = Counter(after[document["id"]] for document in late).most_common(1)
    print(
        f"{label}: {result['mode']} ({result['reason']}); {count / len(late):.0%} of it is in "
        f"{'an old' if topic in before.values() else 'a new'} topic; "
        f"{compute_stable_share(before, after):.1%} of the others keep theirs"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--held-back", nargs="*", metavar="LABEL", help="default: each in turn")
    arguments = parser.parse_args()
    with gzip.open(arguments.corpus, "rt") as lines:
        documents = list(map(json.loads, lines))
    with tempfile.TemporaryDirectory() as directory:
        measure_refits(documents, Path(directory))
    for label in arguments.held_back or sorted({document["label"] for document in documents}):
        with tempfile.TemporaryDirectory() as directory:
            measure_withheld_class(documents, label, Path(directory))


if __name__ == "__main__":
    main()
