"""Measures DCCC beside its peers on a folder of labelled corpora, and prints Markdown tables.

Each result is appended to a file at once, and is reused for as long as its input and the code
behind it stay the same. So a run may be stopped and resumed, or done in pieces.
"""

import argparse
import hashlib
import inspect
import json
import sys
import tempfile
import time
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from itertools import product
from pathlib import Path

from joblib import cpu_count
from scipy.sparse import save_npz

import dccc_core
from dccc_core.errors import InputError
from dccc_core.text.language import detect_language
from flows.embedding_model import check_extra
from flows.experiment.corpora import count_terms, find_corpora, read_labelled
from tests.benchmarks import contenders, semantic
from tests.benchmarks.contenders import CLUSTERERS, LARGE, PEERS, VECTORIZERS
from tests.benchmarks.measure import (
    measure_clusterer,
    measure_compiling,
    measure_vectorizer,
    run_isolated,
)
from tests.benchmarks.semantic import EMBEDDING_PEERS, WITH_EMBEDDINGS
from tests.benchmarks.tables import render_results

METHODS = [*CLUSTERERS, *VECTORIZERS, "compile", *WITH_EMBEDDINGS]


class Results:
    """A JSON Lines file of measurements, which runs only those that are wanted and missing."""

    def __init__(self, path, wanted):
        self.path, self.wanted = path, wanted
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        self.stored = {row["key"]: row for row in map(json.loads, path.read_text().splitlines())}
        self.live_row_count = []
        self.run = {"began": time.strftime("%Y-%m-%d %H:%M:%S"), "cores": cpu_count()}
        package = Path(dccc_core.__file__).parent
        self.own_code = _compute_digest(
            *(file.read_bytes() for file in sorted(package.rglob("*.py")))
        )
        self.peer_code = _compute_digest(
            inspect.getsource(contenders),
            inspect.getsource(measure_clusterer),
            *map(version, ("numpy", "scipy", "scikit-learn")),
        )

    def add(self, corpus, data, method, seed, measure):
        is_peer = method in (*PEERS, *EMBEDDING_PEERS, "CountVectorizer")
        key = _compute_digest(corpus, data, method, seed, self.peer_code, is_peer or self.own_code)
        if key not in self.stored and method in self.wanted:
            print(f"{corpus['corpus']}: {method}, seed {seed}", file=sys.stderr)
            about = {"key": key, "method": method, "seed": seed}
            self.stored[key] = about | corpus | self.run | measure()
            with self.path.open("a") as file:
                print(json.dumps(self.stored[key]), file=file)
        if key in self.stored:
            self.live_row_count.append(self.stored[key])


def _compute_digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def run_benchmark(name, path, n_seeds, results, counts_file, embeddings_folder):
    documents, left_out = read_labelled(path)
    labelled = count_terms(documents, left_out)
    counts, classes, k = labelled.counts, labelled.classes, labelled.n_classes
    save_npz(counts_file, counts, compressed=False)
    corpus = {"corpus": name, "documents": len(documents), "k": k}
    arrays = counts.indptr, counts.indices, counts.data, classes
    data = _compute_digest(*(hashlib.sha256(array).digest() for array in arrays))

    for method in CLUSTERERS:
        for seed in range(1 if method in PEERS and len(documents) > LARGE else n_seeds):
            measure = partial(run_isolated, measure_clusterer, method, counts_file, classes, seed)
            results.add(corpus, data, method, seed, measure)
    if not documents[0].is_count_matrix:
        texts = [document.text for document in documents]
        language = detect_language(texts)
        for repeat, method in product(range(n_seeds), VECTORIZERS):
            measure = partial(run_isolated, measure_vectorizer, method, texts, language)
            results.add(corpus, data, method, repeat, measure)
        if embeddings_folder:
            file = semantic.get_embeddings_file(name, texts, embeddings_folder)
            embedded = _compute_digest(data, file.name, inspect.getsource(semantic))
            for method in semantic.list_installed():
                for seed in range(1 if method in EMBEDDING_PEERS else n_seeds):
                    inputs = method, counts_file, file, texts, classes, seed
                    measure = partial(run_isolated, semantic.measure_with_embeddings, *inputs)
                    results.add(corpus, embedded, method, seed, measure)
    if not any(row["method"] == "compile" for row in results.live_row_count):
        results.add(corpus, data, "compile", 0, partial(measure_compiling, counts_file, k))


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="one labelled file per corpus, as for `dccc experiment`")
    add("--corpora", nargs="+", default=(), metavar="NAME", help="default: all in the folder")
    add("--methods", nargs="+", default=METHODS, choices=METHODS, help="those to measure now")
    add("--seeds", type=int, default=3, help=f"default: 3; peers get 1 above {LARGE:,} documents")
    add("--results", type=Path, default=Path("build/bench.jsonl"), help="default: %(default)s")
    add("--semantic", action="store_true", help="also the methods that read embeddings")
    add("--embeddings", type=Path, default=Path("build/embeddings"), help="default: %(default)s")
    options = parser.parse_args(arguments)
    if "sIB" in options.methods and not find_spec("sib"):
        parser.error("sIB is not installed. Install dccc[bench], or leave it out with --methods.")

    try:
        if options.semantic:
            check_extra()
        corpora = find_corpora(options.folder, options.corpora)
        results = Results(options.results, options.methods)
        with tempfile.TemporaryDirectory() as scratch:
            for name, path in corpora.items():
                files = Path(scratch, "counts.npz"), options.semantic and options.embeddings
                run_benchmark(name, path, options.seeds, results, *files)
    except InputError as error:
        parser.exit(2, f"{error}\n")
    print(render_results(results.live_row_count))
    if options.semantic:
        print(f"\n{semantic.render_semantic(results.live_row_count)}")


if __name__ == "__main__":
    main()
