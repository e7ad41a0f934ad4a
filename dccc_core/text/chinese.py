"""Chinese word segmentation. Inputs are concatenated, as both libraries are faster that way."""

from functools import cache, lru_cache
from itertools import accumulate, pairwise
from typing import Any

# About 40 MB, and more words than most corpora use.
_CACHE_SIZE = 200_000


def segment_runs(runs: list[str]) -> list[str]:
    """Return each run of Han characters as space-separated words, followed by their subwords.

    Unknown names stay single characters, which link more documents than HMM guesses would.
    """
    if not runs:
        return []
    words = split_chinese_words("\n".join(runs))
    segmented = " ".join(words).split(" \n ")
    subwords = "".join([_list_subwords(word) for word in words if len(word) > 2 or word == "\n"])
    return [
        run_words + run_subwords
        for run_words, run_subwords in zip(segmented, subwords.split("\n"), strict=True)
    ]


def split_chinese_words(text: str) -> list[str]:
    """Return the words of `text`, which concatenate to `text`."""
    # The dictionary is in simplified script. Slice the original text to preserve its spelling.
    words: list[str] = _load_jieba().cut(simplified := to_simplified(text), False)
    if simplified != text:
        words = [text[start:end] for start, end in pairwise([0, *accumulate(map(len, words))])]
    return words


def to_simplified(text: str) -> str:
    """Convert `text` to simplified script, preserving character offsets."""
    converted: str = _load_converter().convert(text)
    return converted


@lru_cache(_CACHE_SIZE)
def _list_subwords(word: str) -> str:
    """Return the dictionary words within `word`. Extra spaces exclude them from phrases."""
    if word == "\n":
        return word
    tokens = _load_jieba().tokenize(to_simplified(word), "search", False)
    return "".join(f"  {word[i:j]} " for _, i, j in tokens if 1 < j - i < len(word))


@cache
def _load_jieba() -> Any:
    import rjieba  # loads its dictionary, which most corpora never need

    return rjieba


@cache
def _load_converter() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")
