"""A static embedding model in the Model2Vec format: a tokenizer and one vector per token."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from flows.encoders.files import TOKENIZER
from flows.encoders.gibberish import find_gibberish

# The model gives rare tokens long vectors, so that one name can outweigh what a request asks for.
# Each vector is divided by its norm to this power.
_NORM_DAMPING = 0.3

_DTYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "I64": "<i8", "I32": "<i4", "I8": "i1"}
_UNKNOWN_TOKENS = ("[UNK]", "<unk>")
# Bounds the memory of the tokenizer's output.
_BATCH_CHARACTERS = 1_000_000


class StaticEncoder:
    """Sums the vectors of a text's tokens, each weighted by the square root of its count.

    The table is memory-mapped, so only the rows of those tokens are read.
    """

    texts_per_call = 8192

    def __init__(self, directory: Path, weights: str) -> None:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(directory / TOKENIZER)
        tokenizer.padding = tokenizer.truncation = None
        self._tokenizer = tokenizer.compile()
        tensors = _map_tensors(directory / weights)
        self._table = tensors["embeddings"]
        # A model with a quantised vocabulary shares rows between tokens, and scales them.
        self._rows = tensors.get("mapping", np.arange(len(self._table)))
        self._scales = np.array(tensors.get("weights", np.ones(len(self._rows))), np.float32)
        if (token_count := self._tokenizer.get_vocab_size()) > len(self._rows):
            raise ValueError(f"it has {token_count} tokens, but vectors for {len(self._rows)}")
        unknown_ids = map(self._tokenizer.token_to_id, _UNKNOWN_TOKENS)
        self._scales[[token_id for token_id in unknown_ids if token_id is not None]] = 0
        self.width = self._table.shape[1]

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return unnormalized vectors of shape (len(texts), width)."""
        batch_indices = np.cumsum([len(text) for text in texts]) // _BATCH_CHARACTERS
        starts = np.unique(batch_indices, return_index=True)[1].tolist()
        stops = [*starts[1:], len(texts)]
        return np.concatenate(
            [
                self._sum_vectors(texts[start:stop])
                for start, stop in zip(starts, stops, strict=True)
            ]
        )

    def _sum_vectors(self, texts: Sequence[str]) -> NDArray[np.float32]:
        encodings = self._tokenizer.encode_batch(texts, add_special_tokens=False)
        ids = np.concatenate(
            [np.from_dlpack(encoding.ids_dlpack) for encoding in encodings], dtype=np.int64
        )
        used_ids = np.flatnonzero(np.bincount(ids))
        starts = np.cumsum([0, *map(len, encodings)])
        counts = csr_array(
            (np.ones(len(ids), np.float32), np.searchsorted(used_ids, ids), starts.copy()),
            shape=(len(texts), len(used_ids)),
        )
        # Also sorts each row by token id, so that its sum is independent of the batch.
        counts.sum_duplicates()
        vectors = (
            self._table[self._rows[used_ids]].astype(np.float32) * self._scales[used_ids, None]
        )
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12) ** _NORM_DAMPING
        sums = np.asarray(counts.sqrt() @ vectors)
        sums[find_gibberish(self._tokenizer, texts, np.diff(starts).tolist())] = 0
        return sums


def _map_tensors(path: Path) -> dict[str, NDArray[Any]]:
    """Memory-map a safetensors file. The safetensors library cannot read scattered rows."""
    content = np.memmap(path, np.uint8, "r")
    data_start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    header = json.loads(content[8:data_start].tobytes())
    header.pop("__metadata__", None)
    return {
        name: np.ndarray(
            entry["shape"], _DTYPES[entry["dtype"]], content, data_start + entry["data_offsets"][0]
        )
        for name, entry in header.items()
    }
