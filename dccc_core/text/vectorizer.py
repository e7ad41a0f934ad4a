"""The text stages as a scikit-learn transformer."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from dccc_core.errors import InputError
from dccc_core.text.boilerplate import find_removed_spans, iter_blocks, strip_texts
from dccc_core.text.counts import TextSettings, WordCounts
from dccc_core.text.language import detect_language, resolve_language
from dccc_core.text.links import Span
from dccc_core.text.merge import merge_with_unknown, project_counts
from dccc_core.text.passages import learn_boilerplate
from dccc_core.text.preprocess import count_words

_SHARD_CHARACTERS = 8_000_000
# Stemming holds the GIL, so more threads than this only wait for each other.
_THREADS = 2


class TextVectorizer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turn texts into a sparse matrix of stem counts, without stop words and boilerplate.

    Terms that fewer than two documents use are dropped. Nothing is downloaded.

    Parameters
    ----------
    language : str, default="auto"
        The main language, by English name or ISO 639-1 code. "auto" finds it in `fit`.
    stop_words : sequence of str, default=()
        Words to drop, with their inflections, beside the language's own stop words.
    phrases : bool, default=False
        Also count each pair of neighbouring words.
    keep_boilerplate : bool, default=False
        Count repeated passages, such as signatures and disclaimers, instead of removing them.
    strip : sequence of str, default=()
        Regular expressions whose matches are removed too.

    Attributes
    ----------
    language_ : str
        The detected or specified language.
    passages_ : list of Passage
        The removed passages and `strip` patterns, each with its `text` and `share` of documents.
    settings_ : TextSettings
        The preprocessing settings that `transform` uses.
    vocabulary_ : Vocabulary
        Each column's stem (`terms`) and most frequent spelling (`words`).
    """

    def __init__(
        self,
        language: str = "auto",
        stop_words: Iterable[str] = (),
        phrases: bool = False,
        keep_boilerplate: bool = False,
        strip: Iterable[str] = (),
    ) -> None:
        self.language = language
        self.stop_words = stop_words
        self.phrases = phrases
        self.keep_boilerplate = keep_boilerplate
        self.strip = strip

    def fit(self, X: Iterable[str], y: object = None) -> Self:
        """Learn the boilerplate, the language and the vocabulary of the texts `X`."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Iterable[str], y: object = None) -> csr_array:
        """Fit, and return the float32 counts, of shape (n_documents, n_terms)."""
        return self.fit_counts(X)[0]

    def fit_counts(self, X: Iterable[str]) -> tuple[csr_array, NDArray[np.float64]]:
        """Like `fit_transform`, but also return each text's number of out-of-vocabulary tokens."""
        texts = _as_strings(X, "X")
        stop_words = () if self.stop_words is None else _as_strings(self.stop_words, "stop_words")
        patterns = () if self.strip is None else _as_strings(self.strip, "strip")
        boilerplate, described = learn_boilerplate(
            texts, patterns, find_passages=not self.keep_boilerplate
        )
        is_automatic = self.language == "auto"
        language = (
            detect_language(texts, boilerplate) if is_automatic else resolve_language(self.language)
        )
        settings = TextSettings(language, tuple(stop_words), bool(self.phrases), boilerplate)
        counts, self.vocabulary_, unknown_counts = merge_with_unknown(
            _count_shards(texts, settings)
        )
        self.settings_, self.language_, self.passages_ = settings, language, described.passages
        return counts, unknown_counts

    def transform(self, X: Iterable[str]) -> csr_array:
        """Count the fitted terms in the texts `X`. Other words are ignored."""
        return self.transform_counts(X)[0]

    def transform_counts(self, X: Iterable[str]) -> tuple[csr_array, NDArray[np.float64]]:
        """Like `transform`, but also return each text's number of out-of-vocabulary tokens."""
        check_is_fitted(self)
        shards = _count_shards(_as_strings(X, "X"), self.settings_)
        parts = [project_counts(shard, self.vocabulary_) for shard in shards]
        counts, unknown_counts = zip(*parts, strict=True)
        return vstack(counts, format="csr"), np.concatenate(unknown_counts)

    def strip_texts(self, X: Iterable[str]) -> list[str]:
        """Return the texts `X` without boilerplate and links, for example to embed them."""
        check_is_fitted(self)
        return strip_texts(_as_strings(X, "X"), self.settings_.boilerplate)

    def find_removed_spans(self, text: str) -> list[Span]:
        """Return the start and end offsets of what `strip_texts` removes from `text`."""
        check_is_fitted(self)
        return find_removed_spans(text, self.settings_.boilerplate)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Return each column's most frequent spelling, of shape (n_terms,)."""
        check_is_fitted(self)
        return np.array(self.vocabulary_.words, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.transformer_tags.preserves_dtype = []
        return tags


def _as_strings(values: Iterable[str], name: str) -> list[str]:
    # Iterating over a string or a data frame would quietly give letters or column names.
    if isinstance(values, str | bytes) or getattr(values, "ndim", 1) != 1:
        kind = type(values).__name__
        raise InputError(f"{name} must be a list or one column of strings; got {kind}.")
    strings = list(values)
    for index, value in enumerate(strings):
        if not isinstance(value, str):
            kind = type(value).__name__
            raise InputError(f"Item {index} of {name} is {kind}, not str. Convert or remove it.")
    return strings


def _count_shards(texts: list[str], settings: TextSettings) -> Iterator[WordCounts]:
    """Count shards on a thread pool, with a bounded number of pending results."""
    with ThreadPoolExecutor(_THREADS) as pool:
        pending: deque[Future[WordCounts]] = deque()
        for shard in iter_blocks(texts, _SHARD_CHARACTERS):
            pending.append(pool.submit(count_words, shard, settings))
            if len(pending) > 2 * _THREADS:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
