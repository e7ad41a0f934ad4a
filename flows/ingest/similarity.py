"""Text similarity for recognising an edited document."""

import re
from itertools import pairwise

Shingles = frozenset[str]

MIN_SIMILARITY = 0.5
_MAX_CHARACTERS = 20_000
# Thai, kana and CJK ideographs are written without spaces, so each character is a token.
_TOKEN = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]|[^\W\u0e00-\u0e7f\u3040-\u9fff]+")


def compute_shingles(text: str) -> Shingles:
    """Return the words and word bigrams of `text`."""
    tokens = _TOKEN.findall(text[:_MAX_CHARACTERS].casefold()) or [text]
    return frozenset([*tokens, *map(" ".join, pairwise(["", *tokens, ""]))])


def compute_dice(first: Shingles, second: Shingles) -> float:
    return 2 * len(first & second) / (len(first) + len(second))


def compute_containment(first: Shingles, second: Shingles) -> float:
    """Return the overlap coefficient, which stays high when text is only appended."""
    return len(first & second) / min(len(first), len(second))


def is_distinct_match(similarity: float, baseline: float) -> bool:
    """Return whether a pair is under half as distant as `baseline`, that of an unrelated pair.

    Rows generated from one template are all similar, so a fixed threshold would match them.
    """
    return similarity >= MIN_SIMILARITY and 2 * (1 - similarity) < 1 - baseline - 1e-9
