"""New-topic and spike detection on labelled corpora.

python -m tests.benchmarks.alerts CORPUS.jsonl.gz... [--fits N] [--parts N] [--k auto|classes]

New topics: each fit withholds five classes. Each trial restores the fitted store and runs an update
on 600 held-out documents, of which 30 or none are from one withheld class. The class has its own
topic if a new topic (with a given K, a candidate) has at least half of the 30, and they are at
least half of it.

Spikes: weekly Poisson counts over the fitted topics' shares, with 600 documents a week and 3%
growth. One topic, or one class as the fit assigned it, goes from 20 a week to 60.
"""

import argparse
import gzip
import json
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from dccc_core.topics.spikes import detect_spikes
from flows.api import open_store
from flows.engine.runners import DirectRunner
from flows.runs.update import Request, update_corpus
from flows.sources.records import Source
from tests.synthetic_documents import write_jsonl

N_WITHHELD, ARRIVAL_SIZE, CLASS_SIZE, POOL_SIZE = 5, 600, 30, 1800
N_SPIKE_TRIALS = 200


def run_update(directory, **settings):
    sources = [Source(location=str(directory / "inbox"))]
    request = Request(str(directory / "dccc.db"), sources=sources, settings=settings)
    return update_corpus(request, DirectRunner())


def get_topic_by_id(directory):
    with open_store(directory / "dccc.db") as store:
        return {row.id: row.topic_id for row in store.assignments()}


def run_trial(directory, arrival, n_parts):
    """Return the document ids of each new topic or candidate, and each document's topic."""
    shutil.rmtree(directory)
    shutil.copytree(directory.with_name("fitted"), directory)
    new_ids, groups = [], []
    for part in range(n_parts):
        write_jsonl(directory / "inbox" / f"part-{part}.jsonl", arrival[part::n_parts])
        result = run_update(directory)
        new_ids += [e["topic_id"] for e in result["events"] if e["event"] == "dccc.topic.created"]
        groups += [set(candidate["document_ids"]) for candidate in result["candidates"]]
    topic_by_id = get_topic_by_id(directory)
    groups += [{i for i, topic in topic_by_id.items() if topic == new_id} for new_id in new_ids]
    return groups, topic_by_id


def measure_new_topics(directory, documents, rng, options, totals):
    """Add the trials of one fit to `totals`, and return the fit's topic by document id."""
    sizes = Counter(document["label"] for document in documents)
    labels = sorted(label for label, size in sizes.items() if size >= CLASS_SIZE)
    withheld = [labels[i] for i in rng.permutation(len(labels))[:N_WITHHELD]]
    documents = [documents[index] for index in rng.permutation(len(documents))]
    known = [document for document in documents if document["label"] not in withheld]
    pool = known[:POOL_SIZE]
    write_jsonl(directory / "inbox" / "fit.jsonl", known[POOL_SIZE:])
    run_update(directory, k=len(sizes) - N_WITHHELD if options.k == "classes" else "auto")
    shutil.copytree(directory, directory.with_name("fitted"))
    fitted = get_topic_by_id(directory)
    for label in withheld:
        ordinary = [pool[index] for index in rng.permutation(POOL_SIZE)[:ARRIVAL_SIZE]]
        totals["false alarms"] += bool(run_trial(directory, ordinary, options.parts)[0])
        novel = [document for document in documents if document["label"] == label][:CLASS_SIZE]
        groups, topic_by_id = run_trial(directory, novel + ordinary[CLASS_SIZE:], options.parts)
        novel_ids = {document["id"] for document in novel}
        totals["trials"] += 1
        totals["reported"] += bool(groups)
        totals["own topic"] += any(
            2 * len(group & novel_ids) >= max(CLASS_SIZE, len(group)) for group in groups
        )
        totals["earlier documents moved"] += sum(topic_by_id[i] != fitted[i] for i in fitted)
        print(" ", label, [(len(group & novel_ids), len(group)) for group in groups], flush=True)
    return fitted


def measure_spikes(documents, topic_by_id, rng, totals):
    pairs = [(d["label"], topic_by_id[d["id"]]) for d in documents if topic_by_id.get(d["id"])]
    labels, topics = (
        np.unique(column, return_inverse=True)[1] for column in zip(*pairs, strict=True)
    )
    table = np.zeros((labels.max() + 1, topics.max() + 1))
    np.add.at(table, (labels, topics), 1)
    growth = 1.03 ** np.arange(-8, 1)

    def list_spikes(other_rates, shares, latest_count):
        own_counts = np.r_[20 * growth[:-1], latest_count]
        counts = rng.poisson(np.outer(other_rates, growth) + np.outer(shares, own_counts))
        return detect_spikes(counts[:, -1], counts[:, :-1]).is_spike

    for _ in range(N_SPIKE_TRIALS):
        rates = ARRIVAL_SIZE * table / table.sum()
        is_topic = np.arange(table.shape[1]) == rng.integers(table.shape[1])
        other_rates = rates.sum(axis=0) * ~is_topic
        totals["weeks"] += 1
        totals["false spikes"] += int(list_spikes(other_rates, is_topic, 20).sum())
        totals["tripled topic flagged"] += int(list_spikes(other_rates, is_topic, 60)[is_topic][0])
        label = rng.integers(len(table))
        shares = table[label] / table[label].sum()
        is_spike = list_spikes(rates.sum(axis=0) - rates[label], shares, 60)
        totals["tripled class flagged"] += int(is_spike[shares > 0].any())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--fits", type=int, default=4)
    parser.add_argument("--parts", type=int, default=1, help="split each arrival into this many")
    parser.add_argument("--k", choices=["auto", "classes"], default="auto")
    options = parser.parse_args()
    for path in options.corpora:
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            documents = [json.loads(line) for line in lines]
        documents = [
            {"id": str(d["id"]), "text": d["text"], "label": d["label"]} for d in documents
        ]
        totals, started = Counter(), time.process_time()
        for seed in range(options.fits):
            rng = np.random.default_rng(1000 + seed)
            with tempfile.TemporaryDirectory() as root:
                fitted = measure_new_topics(Path(root, "work"), documents, rng, options, totals)
            measure_spikes(documents, fitted, rng, totals)
        print(path.name, dict(totals), f"{time.process_time() - started:.0f} s CPU", flush=True)


if __name__ == "__main__":
    main()
