"""Decomposes one document's classifier scores into a bias and per-word contributions."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dccc_core.classification.predictions import compute_contributions
from dccc_core.results import FeatureTransform, Model, Vectors
from dccc_core.text.counts import Vocabulary, WordCounts


@dataclass(frozen=True)
class WordContribution:
    word: str  # the document's most frequent spelling of the term
    count: float
    contribution: float


@dataclass(frozen=True)
class Score:
    """The score for one cluster: `total` is the sum of `bias`, `words` and `semantic`."""

    total: float
    bias: float
    words: list[WordContribution]  # largest contribution first
    semantic: float | None = None  # the embedding's contribution, if the model has one


def find_weight_rows(transform: FeatureTransform, counts: csr_array) -> NDArray[np.intp]:
    """Return the rows of a model's weights whose terms occur in `counts`."""
    return np.flatnonzero(np.isin(transform.terms, counts.indices))


def restrict_transform(model: Model, rows: NDArray[np.intp]) -> Model:
    """Restrict the terms of `model` to `rows`, to match weights that hold only those rows."""
    return replace(model, transform=replace(model.transform, terms=model.transform.terms[rows]))


def decompose_scores(
    model: Model,
    vocabulary: Vocabulary,
    words: WordCounts,
    counts: csr_array,
    vector: Vectors | None,
    clusters: list[int],
) -> list[Score]:
    """Return one document's score for each of `clusters`.

    `counts`, of shape (1, n_terms), is `words` projected onto `vocabulary`. `vector`, of shape
    (1, n_dimensions), is the document's embedding.
    """
    spellings = _find_spellings(words)
    count_by_column = dict(zip(counts.indices.tolist(), counts.data.tolist(), strict=True))
    semantic_scores = None
    if model.semantic and vector is not None:
        semantic_scores = model.semantic.compute_scores(vector)[0]
    scores = []
    for cluster in clusters:
        columns, values, bias = compute_contributions(model, counts, cluster)
        contributions = [
            WordContribution(spellings[vocabulary.terms[column]], count_by_column[column], value)
            for column, value in zip(columns.tolist(), values.tolist(), strict=True)
        ]
        contributions.sort(key=lambda word: -word.contribution)
        semantic = None if semantic_scores is None else float(semantic_scores[cluster])
        total = bias + sum(word.contribution for word in contributions) + (semantic or 0)
        scores.append(Score(total, bias, contributions, semantic))
    return scores


def _find_spellings(words: WordCounts) -> dict[str, str]:
    """Map each term to its most frequent spelling in the first document of `words`."""
    rarest_first = np.argsort(words.counts.toarray()[0], kind="stable").tolist()
    return {words.terms[words.term_indices[index]]: words.words[index] for index in rarest_first}
