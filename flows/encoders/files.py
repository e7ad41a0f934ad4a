"""The files of an embedding model, and the configuration that they declare."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from dccc_core.errors import InputError

TOKENIZER = "tokenizer.json"
CONFIG = "config.json"
STATIC_WEIGHTS = "model.safetensors"
ONNX_WEIGHTS = (
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "onnx/model.onnx",
    "model.onnx",
)
POOLING_CONFIG = "1_Pooling/config.json"
_MODULES, _PROMPTS = "modules.json", "config_sentence_transformers.json"
# In download order: a cached POOLING_CONFIG implies that the others are cached too.
SENTENCE_TRANSFORMERS_FILES = (_MODULES, _PROMPTS, POOLING_CONFIG)
REQUIRED_FILES = (
    f"{TOKENIZER} and either a Model2Vec {CONFIG} with {STATIC_WEIGHTS}, "
    f"or one of {', '.join(ONNX_WEIGHTS)}"
)
# The name of the ONNX output of a model that includes its pooling and dense layers.
SENTENCE_OUTPUT = "sentence_embedding"

_POOLING_BY_FLAG = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_lasttoken": "lasttoken",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_weightedmean_tokens": "weightedmean",
}
_SUPPORTED_MODULES = {"Transformer", "Pooling", "Normalize"}
# The protobuf encoding of an `external_data` entry's key, and the length of its value.
_EXTERNAL_LOCATION = re.compile(rb"\x0a\x08location\x12([\x80-\xff]?[\x01-\x7f])")


@dataclass(frozen=True)
class Pooling:
    """How a transformer's input is prefixed, and how its token vectors become one vector."""

    mode: str = "mean"
    """A pooling mode of Sentence Transformers, or SENTENCE_OUTPUT."""
    prompt: str = ""
    includes_prompt: bool = True


def choose_weights(directory: Path, has_file: Callable[[str], bool]) -> str | None:
    """Return the weights file to use. A transformer's safetensors file would need PyTorch."""
    is_static = read_config(directory / CONFIG).get("model_type") == "model2vec"
    return next(filter(has_file, [STATIC_WEIGHTS] if is_static else ONNX_WEIGHTS), None)


def list_external_files(directory: Path, weights: str) -> list[str]:
    """Return the files in which the ONNX model `weights` keeps tensors, relative to `directory`."""
    if weights == STATIC_WEIGHTS:
        return []
    content, files = (directory / weights).read_bytes(), set()
    for match in _EXTERNAL_LOCATION.finditer(content):
        length = sum((byte & 0x7F) << 7 * index for index, byte in enumerate(match[1]))
        location = PurePosixPath(content[match.end() : match.end() + length].decode("latin-1"))
        if location.is_absolute() or ".." in location.parts:
            raise InputError(
                f"{directory / weights} refers to {str(location)!r}, outside its directory."
            )
        files.add(str(PurePosixPath(weights).parent / location))
    return sorted(files)


def read_pooling(directory: Path) -> Pooling:
    """Read the Sentence Transformers configuration. Without one, token vectors are averaged."""
    config, settings = read_config(directory / POOLING_CONFIG), read_config(directory / _PROMPTS)
    modes = config.get("pooling_mode") or [
        mode for flag, mode in _POOLING_BY_FLAG.items() if config.get(flag)
    ]
    mode = modes if isinstance(modes, str) else "+".join(modes) or "mean"
    modules = read_config(directory / _MODULES, list)
    module_types = {str(module.get("type")).rpartition(".")[2] for module in modules}
    if module_types - _SUPPORTED_MODULES or mode not in _POOLING_BY_FLAG.values():
        mode = SENTENCE_OUTPUT
    prompts = {name.lower(): text for name, text in (settings.get("prompts") or {}).items()}
    prompt = prompts.get(
        "clustering", prompts.get(str(settings.get("default_prompt_name")).lower())
    )
    return Pooling(mode, prompt or "", config.get("include_prompt", True))


def read_config(path: Path, expected_type: type = dict) -> Any:
    """Return the JSON value in `path`, or an empty one if there is no such file."""
    if not path.is_file():
        return expected_type()
    try:
        config = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"The model's file {path} is not valid JSON: {error}.") from error
    if not isinstance(config, expected_type):
        raise InputError(f"The model's file {path} must hold a {expected_type.__name__}.")
    return config
