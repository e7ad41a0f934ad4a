"""DCCC with embeddings, beside the peers that cluster the same embeddings."""

import hashlib
import json
import sys
import time
from importlib.util import find_spec
from statistics import fmean

import numpy as np
from scipy.sparse import load_npz
from sklearn.cluster import KMeans

from dccc_core.estimators import DCCC
from dccc_core.metrics import score_all
from dccc_core.text.language import detect_main_languages
from flows import embedding
from flows.embedding_model import choose_static_model, find_model
from flows.engine.code_fingerprint import compute_code_fingerprint
from flows.rendering.markdown import render_markdown_table
from tests.benchmarks.tables import Figures, build_goal_table, format_number


def fit_semantic(counts, vectors, texts, k, seed):
    return DCCC(k, random_state=seed).fit_predict(counts, embeddings=vectors)


def fit_semantic_auto(counts, vectors, texts, k, seed):
    return fit_semantic(counts, vectors, texts, "auto", seed)


def fit_kmeans(counts, vectors, texts, k, seed):
    return KMeans(k, n_init=10, random_state=seed).fit_predict(vectors)


def fit_umap_kmeans(counts, vectors, texts, k, seed):
    from umap import UMAP

    layout = UMAP(n_components=5, min_dist=0, metric="cosine", random_state=seed)
    return fit_kmeans(counts, layout.fit_transform(vectors), texts, k, seed)


def fit_bertopic(counts, vectors, texts, k, seed):
    """Its defaults, which take no seed and choose K. Its outliers count as one cluster."""
    from bertopic import BERTopic

    # Without a language it loads no model of its own.
    return np.array(BERTopic(language=None).fit_transform(texts, vectors)[0]) + 1


EMBEDDING_PEERS = {
    "embedding-k-means": fit_kmeans,
    "UMAP-k-means": fit_umap_kmeans,
    "BERTopic": fit_bertopic,
}
WITH_EMBEDDINGS = {
    "DCCC-semantic": fit_semantic,
    "DCCC-semantic-auto": fit_semantic_auto,
    **EMBEDDING_PEERS,
}
PACKAGES = {"UMAP-k-means": "umap", "BERTopic": "bertopic"}
GOAL_CORPORA = ("20ng", "agnews", "banking77", "bbc", "stackoverflow")


def list_installed():
    return [name for name in WITH_EMBEDDINGS if find_spec(PACKAGES.get(name, "numpy"))]


def get_embeddings_file(name, texts, directory):
    """Return the path of the embeddings of `texts`, computing them unless they are cached."""
    model = find_model(choose_static_model(detect_main_languages(texts)))
    recipe = json.dumps(
        [model.revision, model.weights, compute_code_fingerprint("flows.embedding").digest, texts]
    )
    file = directory / f"{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:16]}.npy"
    if not file.exists():
        vectors, seconds = measure_cpu_time(embedding.embed, texts, model)
        print(f"{name}: embedded in {seconds:.0f} CPU seconds", file=sys.stderr)
        directory.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(".draft.npy")
        np.save(draft, vectors)
        draft.replace(file)
    return file


def measure_cpu_time(function, *arguments):
    """The result, and the processor seconds of all this process's threads."""
    began = time.process_time()
    return function(*arguments), time.process_time() - began


def measure_with_embeddings(method, counts_file, vectors_file, texts, classes, seed):
    inputs = load_npz(counts_file), np.load(vectors_file).astype(np.float32), texts
    labels, seconds = measure_cpu_time(WITH_EMBEDDINGS[method], *inputs, len(set(classes)), seed)
    found = len(set(labels[labels >= 0]))
    return score_all(classes, labels) | {"found": found, "cpu_seconds": seconds}


def render_semantic(rows):
    figures = Figures(rows)
    methods = ["DCCC", "DCCC-auto", *WITH_EMBEDDINGS]

    def f(corpus, method):
        return figures.get_value(corpus, method, "bcubed_f")

    def mean(method):
        return fmean(f(corpus, method) for corpus in GOAL_CORPORA)

    corpora = dict.fromkeys(row["corpus"] for row in rows if row["method"] in WITH_EMBEDDINGS)
    body = [
        [corpus, *(format_number(f(corpus, method)) for method in methods)] for corpus in corpora
    ]
    body.append(
        [f"mean of {', '.join(GOAL_CORPORA)}", *(format_number(mean(each)) for each in methods)]
    )
    gain = np.min([f(corpus, "DCCC-semantic") - f(corpus, "DCCC") for corpus in GOAL_CORPORA])
    header, *goals = build_goal_table(
        [
            (("Mean BCubed F", mean("DCCC-semantic")), "≥", 0.77),
            (("F on banking77", f("banking77", "DCCC-semantic")), "≥", 0.6),
            (("F less that of words alone, at worst", gain), "≥", -0.02),
            (("Mean F with automatic K", mean("DCCC-semantic-auto")), "≥", 0.64),
        ]
    )
    tables = render_markdown_table(["corpus", *methods], body), render_markdown_table(header, goals)
    return "\n\n".join(["## With embeddings: BCubed F", *tables])
