"""The transformer MiniLM's quantised weights against its full-precision ones."""

import argparse
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from dccc_core.metrics import score_all
from flows.embedding import embed
from flows.embedding_model import MINILM_MODEL, find_model
from flows.experiment.corpora import count_terms, read_labelled
from flows.rendering.markdown import render_markdown_table
from tests.benchmarks.semantic import fit_semantic, measure_cpu_time
from tests.benchmarks.tables import format_number

SEEDS = range(3)


def compare_weights(path):
    documents, left_out = read_labelled(path)
    labelled, texts = count_terms(documents, left_out), [each.text for each in documents]
    name, quantised = path.name.partition(".")[0], find_model(MINILM_MODEL)
    for model in (quantised, replace(quantised, weights="onnx/model.onnx")):
        embed(texts[:1], model)  # keeps the download and the loading out of the timing
        vectors, seconds = measure_cpu_time(embed, texts, model)
        inputs = labelled.counts, vectors, texts, labelled.n_classes
        scores = [score_all(labelled.classes, fit_semantic(*inputs, seed)) for seed in SEEDS]
        f = fmean(each["bcubed_f"] for each in scores)
        yield [name, model.weights, format_number(len(texts) / seconds, ".0f"), format_number(f)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="labelled texts, a file per corpus")
    body = [row for path in parser.parse_args().files for row in compare_weights(path)]
    print(
        render_markdown_table(["corpus", "weights", "documents per CPU second", "BCubed F"], body)
    )


if __name__ == "__main__":
    main()
