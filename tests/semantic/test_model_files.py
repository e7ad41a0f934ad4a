"""Tiny generated models, which test each configuration against a hand-computed vector."""

import json
from pathlib import Path

import numpy as np
import pytest

from dccc_core.errors import InputError
from flows import embedding_model
from flows.embedding import embed
from flows.embedding_model import find_model
from tests.storage.frozen_sources import encode_protobuf

WORDS = ["[UNK]", "a", "b", "c", "query"]
TABLE = np.random.default_rng(0).normal(size=(len(WORDS), 4)).astype("<f4")
UNKNOWN, A, B, C, QUERY = TABLE
TOKENIZER = {
    "version": "1.0",
    "added_tokens": [],
    "pre_tokenizer": {"type": "Whitespace"},
    "model": {
        "type": "WordLevel",
        "unk_token": "[UNK]",
        "vocab": dict(zip(WORDS, range(5), strict=True)),
    },
}
PROMPTS = {"prompts": {"query": "query ", "other": "b "}, "default_prompt_name": "query"}


def encode_onnx(external_file=None, output=b"vectors"):
    """Return an ONNX model that looks tokens up in TABLE. Field numbers are those of onnx.proto."""

    def encode_value_info(name, element_type):
        return encode_protobuf((1, name), (2, encode_protobuf((1, bytes([8, element_type])))))

    data = [(9, TABLE.tobytes())]
    if external_file:
        data = [(13, encode_protobuf((1, b"location"), (2, external_file.encode()))), (14, 1)]
    graph = encode_protobuf(
        (1, encode_protobuf((1, b"table"), (1, b"input_ids"), (2, output), (4, b"Gather"))),
        (2, b"lookup"),
        (5, encode_protobuf(*((1, size) for size in TABLE.shape), (2, 1), (8, b"table"), *data)),
        (11, encode_value_info(b"input_ids", 7)),
        (12, encode_value_info(output, 1)),
    )
    return encode_protobuf((1, 8), (7, graph), (8, encode_protobuf((2, 13))))


def build_static_files(**tensors):
    header, data = {}, b""
    for name, tensor in tensors.items():
        dtype = {"f": "F", "i": "I"}[tensor.dtype.kind] + str(8 * tensor.itemsize)
        offsets = [len(data), len(data := data + tensor.tobytes())]
        header[name] = {"dtype": dtype, "shape": tensor.shape, "data_offsets": offsets}
    encoded = json.dumps(header).encode()
    return {
        "config.json": {"model_type": "model2vec"},
        "model.safetensors": len(encoded).to_bytes(8, "little") + encoded + data,
    }


def write_files(directory, files):
    for name, content in ({"tokenizer.json": TOKENIZER} | files).items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        encoded = content if isinstance(content, bytes) else json.dumps(content).encode()
        (directory / name).write_bytes(encoded)
    return str(directory)


def damp_norm(vector):
    return vector / np.linalg.norm(vector) ** 0.3


def assert_embedding(model, text, expected):
    assert embed([text], model)[0] == pytest.approx(expected / np.linalg.norm(expected), abs=1e-3)


@pytest.fixture(autouse=True)
def require_extra():
    pytest.importorskip("tokenizers")


@pytest.fixture
def runtime():
    pytest.importorskip("onnxruntime")


@pytest.fixture
def repositories(tmp_path, monkeypatch):
    """Replaces Hugging Face by a dict of files per repository, and starts with an empty cache."""
    hub, repositories = pytest.importorskip("huggingface_hub"), {}

    def download_file(name, file, revision=None):
        cache = tmp_path / f"models--{name.replace('/', '--')}"
        blob, path = file.replace("/", "-") + ".blob", cache / "snapshots" / ("1" * 40) / file
        content = repositories[name][file]
        write_files(cache / "blobs", {blob: content})
        write_files(cache / "refs", {"main": b"1" * 40})
        (cache / "refs/tokenizer.json").unlink()
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.symlink_to(cache / "blobs" / blob)
        return str(path)

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(hub, "hf_hub_download", download_file)
    monkeypatch.setattr(hub, "list_repo_files", lambda name, revision: list(repositories[name]))
    metadata = hub.HfFileMetadata("", "", "", 2_000_000, None)
    monkeypatch.setattr(hub, "get_hf_file_metadata", lambda url: metadata)
    return repositories


def test_static_model_sums_known_tokens_without_onnx_runtime(tmp_path, monkeypatch):
    monkeypatch.setattr(embedding_model, "find_spec", lambda name: name != "onnxruntime")
    model = find_model(write_files(tmp_path, build_static_files(embeddings=TABLE)))
    assert_embedding(model, "a b b b b unknown", damp_norm(A) + 2 * damp_norm(B))
    assert not embed(["unknown"], model).any()


def test_static_model_with_quantised_vocabulary(tmp_path):
    files = build_static_files(
        embeddings=TABLE[:2], mapping=np.array([0, 1, 0, 1, 1]), weights=np.arange(5.0)
    )
    assert_embedding(
        find_model(write_files(tmp_path, files)),
        "a b",
        damp_norm(TABLE[1]) + damp_norm(2 * TABLE[0]),
    )


def test_transformer_without_onnx_runtime_names_both_remedies(tmp_path, monkeypatch):
    monkeypatch.setattr(embedding_model, "find_spec", lambda name: name != "onnxruntime")
    with pytest.raises(InputError, match=r"pip install onnxruntime.*--semantic-model minishlab"):
        find_model(write_files(tmp_path, {"model.onnx": encode_onnx()}))


@pytest.mark.parametrize(
    ("pooling", "prompts", "expected"),
    [
        ({}, {}, A + B + C),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, {}, A),
        ({"pooling_mode": "lasttoken"}, {}, C),
        ({"pooling_mode_max_tokens": True}, {}, TABLE[1:4].max(axis=0)),
        ({"pooling_mode_weightedmean_tokens": True}, {}, A + 2 * B + 3 * C),
        ({}, PROMPTS, QUERY + A + B + C),
        ({"include_prompt": False}, PROMPTS, A + B + C),
        ({}, PROMPTS | {"prompts": {"query": "query ", "Clustering": "c "}}, A + B + 2 * C),
    ],
)
def test_pooling_and_prompt_follow_configuration(runtime, tmp_path, pooling, prompts, expected):
    files = {
        "model.onnx": encode_onnx(),
        "1_Pooling/config.json": pooling,
        "config_sentence_transformers.json": prompts,
    }
    assert_embedding(find_model(write_files(tmp_path, files)), "a b c", expected)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"modules.json": [{"type": "sentence_transformers.models.Dense"}]}, "dense layer"),
        ({"1_Pooling/config.json": {"pooling_mode": ["cls", "max"]}}, "unsupported pooling"),
        ({"1_Pooling/config.json": b"{"}, "not valid JSON"),
        ({"model.onnx": encode_onnx(output=b"logits")}, "class scores"),
        ({"model.onnx": encode_onnx("missing.bin")}, "lacks missing.bin"),
        ({"model.onnx": encode_onnx("../table.bin")}, "outside its directory"),
        (build_static_files(embeddings=TABLE[:2]), "5 tokens, but vectors for 2"),
    ],
)
def test_model_that_cannot_run_correctly_is_refused(runtime, tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        embed(["a"], find_model(write_files(tmp_path, {"model.onnx": encode_onnx()} | files)))


def test_external_weights_are_hashed(runtime, tmp_path):
    files = {"onnx/model.onnx": encode_onnx("table.bin"), "onnx/table.bin": TABLE.tobytes()}
    before = find_model(write_files(tmp_path, files))
    Path(tmp_path, "onnx/table.bin").write_bytes((-TABLE).tobytes())
    with pytest.raises(InputError, match="has changed since"):
        embed(["a"], before)
    assert_embedding(find_model(str(tmp_path)), "a", -A)


def test_download_is_announced_and_includes_external_weights_and_pooling(runtime, repositories):
    repositories["exports/tiny"] = {
        "config.json": {"_name_or_path": "originals/tiny"},
        "tokenizer.json": TOKENIZER,
        "onnx/model.onnx": encode_onnx("model.onnx_data"),
        "onnx/model.onnx_data": TABLE.tobytes(),
    }
    repositories["originals/tiny"] = {"1_Pooling/config.json": {"pooling_mode_cls_token": True}}
    messages = []
    model = find_model("exports/tiny", messages.append)
    assert_embedding(model, "b c", B)
    repositories.clear()
    assert find_model("exports/tiny", messages.append) == model
    assert messages == ["Downloading exports/tiny (6 MB) into the Hugging Face cache"]


def test_export_with_unreachable_pooling_configuration_is_refused(runtime, repositories):
    repositories["exports/tiny"] = {
        "config.json": {"_name_or_path": "originals/deleted"},
        "tokenizer.json": TOKENIZER,
        "model.onnx": encode_onnx(),
    }
    with pytest.raises(InputError, match="pooling configuration of exports/tiny"):
        find_model("exports/tiny")
