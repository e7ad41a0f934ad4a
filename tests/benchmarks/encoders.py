"""Quality and CPU time with K given: words alone, against each embedding model."""

import argparse
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from dccc_core import DCCC, TextVectorizer
from dccc_core.categories.training import rank_within_class
from dccc_core.metrics import score_all
from dccc_core.text.language import detect_main_languages, iter_text_languages
from flows.embedding import embed
from flows.embedding_model import choose_static_model, find_model
from flows.experiment.corpora import read_labelled
from tests.benchmarks.semantic import measure_cpu_time

EXAMPLES_PER_CLASS = 5


def measure_clustering(counts, classes, **views):
    estimator = DCCC(classes.max() + 1, n_parents=None)
    labels, seconds = measure_cpu_time(lambda: estimator.fit_predict(counts, **views))
    scores = score_all(classes, labels)
    figures = " / ".join(f"{scores[name]:.3f}" for name in ("bcubed_f", "nmi", "accuracy"))
    if views.get("languages") is not None:
        figures += f", NMI with the language {score_all(views['languages'], labels)['nmi']:.3f}"
    return f"F / NMI / accuracy {figures}, fit {seconds:.1f} s"


def measure_few_examples(counts, classes, **views):
    vectors, is_known = views["embeddings"], rank_within_class(classes) < EXAMPLES_PER_CLASS
    regression = LogisticRegression(alpha=0.1).fit(vectors[is_known], classes[is_known])
    train_labels = np.where(is_known, classes, -1)
    estimator = DCCC(classes.max() + 1, n_parents=None)
    steered = estimator.fit_predict(counts, train_labels=train_labels, **views)
    accuracies = [
        (each == classes)[~is_known].mean() for each in (steered, regression.predict(vectors))
    ]
    return "accuracy {:.3f}, logistic regression {:.3f}".format(*accuracies)


def measure_corpus(path, model_name, has_examples):
    documents, vectorizer = read_labelled(path)[0], TextVectorizer()
    classes = np.unique([document.label for document in documents], return_inverse=True)[1]
    texts = [document.text for document in documents]
    counts, texts = vectorizer.fit_transform(texts), vectorizer.strip_texts(texts)
    names = detect_main_languages(texts)
    languages = list(map(str, iter_text_languages(texts))) if len(names) > 1 else None
    model = find_model(model_name or choose_static_model(names))
    embed(["a"], model)  # keeps the loading out of the timing
    vectors, seconds = measure_cpu_time(embed, texts, model)
    views = {"embeddings": vectors, "languages": languages}
    if has_examples:
        yield f"{EXAMPLES_PER_CLASS} examples: {measure_few_examples(counts, classes, **views)}"
    else:
        yield f"words: {measure_clustering(counts, classes)}"
        yield f"{model.name}: {measure_clustering(counts, classes, **views)}, embed {seconds:.1f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="labelled texts, a file per corpus")
    parser.add_argument("--model", help="by default, the static model for the corpus's languages")
    parser.add_argument("--examples", action="store_true", help="fit with a few train labels")
    options = parser.parse_args()
    for path in options.files:
        for line in measure_corpus(path, options.model, options.examples):
            print(path.name.partition(".")[0], line, flush=True)


if __name__ == "__main__":
    main()
