"""A transformer in the ONNX format, run by ONNX Runtime."""

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from flows.encoders.files import SENTENCE_OUTPUT, TOKENIZER, Pooling
from flows.encoders.gibberish import find_gibberish

MAX_TOKENS = 128

# More than MAX_TOKENS tokens can span; it bounds the cost of tokenizing a long text.
_MAX_CHARACTERS = 32 * MAX_TOKENS
# Larger batches outgrow the processor's cache, and are slower.
_BATCH_TOKENS = 256
_TOKEN_OUTPUTS = ("token_embeddings", "last_hidden_state")

type _Floats = NDArray[np.float32]

# Each maps (n_texts, n_tokens, width) to (n_texts, width), up to a factor that is normalized away.
_POOLING_FUNCTIONS: dict[str, Callable[[_Floats], _Floats]] = {
    "cls": lambda tokens: tokens[:, 0],
    "lasttoken": lambda tokens: tokens[:, -1],
    "max": lambda tokens: tokens.max(axis=1),
    "mean": lambda tokens: tokens.mean(axis=1),
    "mean_sqrt_len_tokens": lambda tokens: tokens.mean(axis=1),
    "weightedmean": lambda tokens: np.einsum("ntd,t->nd", tokens, 1 + np.arange(tokens.shape[1])),
}


class TransformerEncoder:
    """Embeds the first MAX_TOKENS tokens of a text. Raises ValueError for an unusable model."""

    texts_per_call = 256

    def __init__(self, directory: Path, weights: str, pooling: Pooling) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        tokenizer = Tokenizer.from_file(directory / TOKENIZER)
        tokenizer.padding, tokenizer.truncation = None, Truncation(MAX_TOKENS)
        self._tokenizer, self._pooling = tokenizer.compile(), pooling
        options = onnxruntime.SessionOptions()
        # Threads work on separate batches, so their number cannot change a sum.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            directory / weights, options, providers=["CPUExecutionProvider"]
        )
        self._output = _choose_output([each.name for each in self._session.get_outputs()], pooling)
        # Dynamic quantisation uses one scale per batch; batch size 1 keeps vectors deterministic.
        is_quantised = b"DynamicQuantizeLinear" in (directory / weights).read_bytes()
        self._batch_tokens = 1 if is_quantised else _BATCH_TOKENS
        self._skipped_count = 0
        if pooling.prompt and not pooling.includes_prompt and pooling.mode != "cls":
            # The tokens that precede the text: the prompt, and special tokens such as [CLS].
            pairs = zip(self._tokenize(""), self._tokenize("a"), strict=False)
            self._skipped_count = len(list(itertools.takewhile(lambda p: p[0] == p[1], pairs)))
        self.width = self._run_batch([self._tokenize("a")]).shape[1]

    def encode(self, texts: Sequence[str]) -> _Floats:
        """Return unnormalized vectors of shape (len(texts), width)."""
        tokens = list(map(self._tokenize, texts))
        batches = list(iter_batches(tokens, self._batch_tokens, self._skipped_count))
        vectors = np.zeros((len(texts), self.width), np.float32)
        with ThreadPoolExecutor(os.process_cpu_count()) as pool:
            results = pool.map(self._run_batch, ([tokens[row] for row in b] for b in batches))
            for batch, batch_vectors in zip(batches, results, strict=True):
                vectors[batch] = batch_vectors
        vectors[find_gibberish(self._tokenizer, texts, list(map(len, tokens)))] = 0
        return vectors

    def _tokenize(self, text: str) -> list[int]:
        prefixed = self._pooling.prompt + text.lstrip()[:_MAX_CHARACTERS]
        return list(self._tokenizer.encode(prefixed).ids)

    def _run_batch(self, batch: list[list[int]]) -> _Floats:
        ids = np.array(batch, np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.ones_like(ids).cumsum(axis=1) - 1,
        }
        names = [model_input.name for model_input in self._session.get_inputs()]
        if unsupported := [name for name in names if name not in inputs]:
            raise ValueError(f"it needs the input {unsupported[0]!r}")
        output: _Floats = self._session.run([self._output], {n: inputs[n] for n in names})[0]
        if self._output == SENTENCE_OUTPUT:
            return output
        if output.ndim != 3 or output.shape[:2] != ids.shape:
            raise ValueError(f"its output {self._output!r} is not a vector per token")
        return _POOLING_FUNCTIONS[self._pooling.mode](output[:, self._skipped_count :])


def iter_batches(tokens: list[list[int]], budget: int, min_length: int = 0) -> Iterator[list[int]]:
    """Group the rows longer than `min_length` by token count, so that no batch needs padding."""
    by_length = sorted((len(ids), row) for row, ids in enumerate(tokens) if len(ids) > min_length)
    for length, group in itertools.groupby(by_length, key=lambda pair: pair[0]):
        rows, size = [row for _, row in group], max(1, budget // length)
        yield from (rows[first : first + size] for first in range(0, len(rows), size))


def _choose_output(names: list[str], pooling: Pooling) -> str:
    if pooling.mode == SENTENCE_OUTPUT:
        if SENTENCE_OUTPUT not in names:
            raise ValueError(
                "its configuration has a dense layer or an unsupported pooling mode, and its ONNX "
                f"file has no {SENTENCE_OUTPUT!r} output that includes them"
            )
        return SENTENCE_OUTPUT
    output = next((name for name in _TOKEN_OUTPUTS if name in names), names[0])
    if output.endswith("logits"):
        raise ValueError(f"its output {output!r} holds class scores, not embeddings")
    return output
