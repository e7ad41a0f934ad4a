import numpy as np
import pytest

from flows.embedding_model import MINILM_MODEL, ModelVersion, find_model
from tests.synthetic_documents import TOPIC_WORDS

SMALL_STATIC_MODEL = "minishlab/potion-base-8M"


def find_cached_model(name, weights):
    """Return a real model if it is in the Hugging Face cache. Tests download nothing."""
    pytest.importorskip("tokenizers")
    hub = pytest.importorskip("huggingface_hub")
    if not isinstance(hub.try_to_load_from_cache(name, weights), str):
        pytest.skip(f"{name} is not in the Hugging Face cache")
    return find_model(name)


@pytest.fixture(scope="session")
def static_model():
    return find_cached_model(SMALL_STATIC_MODEL, "model.safetensors")


@pytest.fixture(scope="session")
def transformer_model():
    pytest.importorskip("onnxruntime")
    return find_cached_model(MINILM_MODEL, "onnx/model_quantized.onnx")


@pytest.fixture(params=["static_model", "transformer_model"])
def cached_model(request):
    return request.getfixturevalue(request.param)


class ToyEncoder:
    """A fake encoder: each topic word, and two synonyms, map to their topic's axis."""

    width, texts_per_call = len(TOPIC_WORDS) + 8, 100

    def __init__(self):
        self.texts = []
        self.topic_by_word = {"lorry": 0, "accumulator": 1} | {
            word: topic
            for topic, words in enumerate(TOPIC_WORDS.values())
            for word in words.split()
        }

    def encode(self, texts):
        self.texts += texts
        return np.array(
            [np.bincount(list(map(self.get_axis, t.split())), minlength=self.width) for t in texts]
        )

    def get_axis(self, word):
        return self.topic_by_word.get(word, len(TOPIC_WORDS) + sum(word.encode()) % 8)


@pytest.fixture
def toy_encoder(monkeypatch):
    """Lets the flow's tests run without the extra, and shows them what was embedded."""
    encoder = ToyEncoder()
    monkeypatch.setattr("flows.embedding._load_encoder", lambda model: encoder)
    monkeypatch.setattr("flows.embedding_model.find_spec", lambda name: True)
    monkeypatch.setattr(
        "flows.steps.embed.find_model", lambda name, _: ModelVersion(name, "abc", "")
    )
    return encoder
