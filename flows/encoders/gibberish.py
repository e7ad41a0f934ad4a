"""Recognizes gibberish, to which a subword tokenizer would otherwise give a plausible vector."""

import re
from collections.abc import Sequence
from typing import Any

_WORD = re.compile(r"[^\W\d_]+")
_MAX_CHARACTERS = 1000
# Words of a language that the model knows average over 3 letters per token; random ones under 2.
_MAX_LETTERS_PER_TOKEN = 2.5
# Short words, such as abbreviations, have few letters per token too, but are not split.
_MIN_TOKENS_PER_WORD = 2


def find_gibberish(tokenizer: Any, texts: Sequence[str], token_counts: Sequence[int]) -> list[int]:
    """Return the indices of the `texts` whose words `tokenizer` splits into tiny pieces.

    `token_counts` of the whole texts exempt most of them from a second tokenization.
    """
    return [
        index
        for index, (text, token_count) in enumerate(zip(texts, token_counts, strict=True))
        if len(text) < (_MAX_LETTERS_PER_TOKEN + 1) * token_count and _is_gibberish(tokenizer, text)
    ]


def _is_gibberish(tokenizer: Any, text: str) -> bool:
    words = _WORD.findall(text[:_MAX_CHARACTERS].lower())
    # Other scripts, such as Chinese, have short tokens by nature.
    if not words or not (letters := "".join(words)).isascii():
        return False
    token_count = len(tokenizer.encode(" ".join(words), add_special_tokens=False))
    return token_count >= max(
        _MIN_TOKENS_PER_WORD * len(words), len(letters) / _MAX_LETTERS_PER_TOKEN
    )
