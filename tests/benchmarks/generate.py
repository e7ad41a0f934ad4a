"""Distinct documents of about 100 words, with a vocabulary that grows as real text's does.

python -m tests.benchmarks.generate FILE.jsonl COUNT [FIRST]
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

TOPIC_COUNT = 40
TOPIC_SHARE = 0.25  # of a document's words
TOPIC_WORD_COUNT = 3000
RANKS = 4_000_000
BLOCK = 20_000
STOP_WORDS = "the of and to a in is that for it with as was on be at by this had not are but from"
SYLLABLES = [c + v for c in "bcdfghklmnprstvw" for v in ("a", "e", "i", "o", "u", "ar", "en")]
ENDINGS = ["", "", "", "s", "ed", "ing", "", "tion"]


def _build_vocabulary():
    """As in real text, the rarer a word is, the longer."""
    rest = np.arange(RANKS) + len(SYLLABLES)
    endings = pa.array(ENDINGS).take(rest % len(ENDINGS))
    syllables, parts = pa.array(["", *SYLLABLES]), []
    while rest.any():
        parts.append(syllables.take(np.where(rest > 0, rest % len(SYLLABLES) + 1, 0)))
        rest //= len(SYLLABLES)
    words = pc.binary_join_element_wise(*parts, endings, "")
    return pa.concat_arrays([pa.array(STOP_WORDS.split()), words])


def _build_rank_table():
    """Zipf's law, which steepens past the core vocabulary of about 8,000 words."""
    ranks = np.arange(1, RANKS + 1) + 1.7
    weights = np.where(ranks < 8000, 1 / ranks, 8000**0.8 / ranks**1.8)
    return np.cumsum(weights) / weights.sum()


def write_generated(path, count, first=0):
    """The same `first` and `count` always give the same JSONL file."""
    vocabulary, table = _build_vocabulary(), _build_rank_table()
    topic_words = np.random.default_rng(0).integers(100, 30_000, (TOPIC_COUNT, TOPIC_WORD_COUNT))
    sizes = 1 / np.sqrt(np.arange(1, TOPIC_COUNT + 1))
    with path.open("w") as file:
        for start in range(first, first + count, BLOCK):
            rng, size = np.random.default_rng(start + 1), min(BLOCK, first + count - start)
            topic = rng.choice(TOPIC_COUNT, size, p=sizes / sizes.sum())
            lengths = rng.gamma(4, 24, size).astype(int) + 5
            words = np.searchsorted(table, rng.random(lengths.sum())).clip(max=RANKS - 1)
            topical = np.flatnonzero(rng.random(len(words)) < TOPIC_SHARE)
            rank = (TOPIC_WORD_COUNT ** rng.random(len(topical))).astype(int) - 1
            words[topical] = topic_words[np.repeat(topic, lengths)[topical], rank]
            offsets = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
            texts = pc.binary_join(pa.ListArray.from_arrays(offsets, vocabulary.take(words)), " ")
            file.writelines(
                f'{{"id": "d{number}", "label": "t{label}", "text": "{text}"}}\n'
                for number, label, text in zip(
                    range(start, start + size), topic, texts.to_pylist(), strict=True
                )
            )


if __name__ == "__main__":
    write_generated(Path(sys.argv[1]), *map(int, sys.argv[2:]))
