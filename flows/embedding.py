"""Embeds texts with a static model or a transformer."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from dccc_core.errors import InputError
from flows.embedding_model import DEFAULT_MODEL, MINILM_MODEL, ModelVersion, get_model_directory
from flows.encoders.static import StaticEncoder
from flows.encoders.transformer import TransformerEncoder


def embed(
    texts: Sequence[str], model: ModelVersion, progress: Callable[[int], None] = lambda done: None
) -> NDArray[np.float16]:
    """Return one unit vector per text, independent of the batch. Blanks and gibberish get 0."""
    encoder = _load_encoder(model)
    vectors = np.zeros((len(texts), encoder.width), np.float16)
    for first in range(0, len(texts), encoder.texts_per_call):
        stop = min(first + encoder.texts_per_call, len(texts))
        if rows := [row for row in range(first, stop) if texts[row].strip()]:
            # The tokenizer refuses lone surrogates, which JSON can carry.
            pooled = encoder.encode([texts[row].encode(errors="replace").decode() for row in rows])
            vectors[rows] = pooled / np.linalg.norm(pooled, axis=1, keepdims=True).clip(1e-12)
        progress(stop)
    return vectors


@functools.lru_cache(maxsize=1)
def _load_encoder(model: ModelVersion) -> StaticEncoder | TransformerEncoder:
    directory = get_model_directory(model)
    try:
        if model.is_static:
            return StaticEncoder(directory, model.weights)
        return TransformerEncoder(directory, model.weights, model.pooling)
    # The errors of tokenizers and ONNX Runtime share no narrower base.
    except Exception as error:
        raise InputError(
            f"{model.name} cannot be run as a sentence-embedding model ({error}). "
            f"Use another, such as {DEFAULT_MODEL} or {MINILM_MODEL}."
        ) from error
