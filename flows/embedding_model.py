"""Resolves an embedding model's name to an exact version, in a directory or on Hugging Face."""

import hashlib
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from dccc_core.errors import InputError
from dccc_core.stored_names import artifact
from flows.encoders import files, hub
from flows.encoders.files import Pooling

# Both libraries report usage unless told otherwise before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

DEFAULT_MODEL = "minishlab/potion-base-32M"
MULTILINGUAL_MODEL = "minishlab/potion-multilingual-128M"
# The default of store format 0001. It is mean-pooled, so its configuration need not be fetched.
MINILM_MODEL = "Xenova/all-MiniLM-L6-v2"


@artifact("model-version")
@dataclass(frozen=True)
class ModelVersion:
    """Identifies a model exactly enough to reproduce its vectors."""

    name: str
    """A Hugging Face name, or a directory's absolute path."""
    revision: str
    """The Hugging Face commit, or a digest of the directory's tokenizer and weights."""
    weights: str
    pooling: Pooling = Pooling()  # noqa: RUF009

    @property
    def is_static(self) -> bool:
        return self.weights == files.STATIC_WEIGHTS


def _print_notice(message: str) -> None:
    print(message, file=sys.stderr)


def find_model(
    name: str = DEFAULT_MODEL, report: Callable[[str], None] = _print_notice
) -> ModelVersion:
    """Find the model in a directory or in the Hugging Face cache, or else download it.

    `report` gets a message with the size before a download.
    """
    name = resolve_model_name(name)
    directory, revision, weights = _locate_model(name, None, None, report)
    if weights == files.STATIC_WEIGHTS or name == MINILM_MODEL:
        return ModelVersion(name, revision, weights)
    is_local = Path(name).is_absolute()
    pooling = files.read_pooling(directory) if is_local else hub.fetch_pooling(name, directory)
    return ModelVersion(name, revision, weights, pooling)


def choose_static_model(languages: list[str]) -> str:
    """Return the name of the default model for a corpus in `languages`."""
    return DEFAULT_MODEL if set(languages) <= {"english"} else MULTILINGUAL_MODEL


def get_model_directory(model: ModelVersion) -> Path:
    """Return the directory that holds exactly this version of the model."""
    directory, revision, _ = _locate_model(model.name, model.revision, model.weights, _print_notice)
    if revision != model.revision:
        raise InputError(
            f"The model in {model.name} has changed since the topics were fitted. "
            "Restore it, or fit the topics to the new one with `dccc run --refit`."
        )
    return directory


def resolve_model_name(name: str) -> str:
    """Make a directory's path absolute, so that a scheduled run finds it. Keep other names."""
    directory = Path(name).expanduser()
    if not name.strip():
        raise InputError(
            f"The model's name is empty. Give a directory, or a name like {DEFAULT_MODEL}."
        )
    return str(directory.resolve()) if directory.is_dir() or name.startswith((".", "~")) else name


def check_extra() -> None:
    """Raise InputError unless the libraries that every embedding model needs are installed."""
    if not all(map(find_spec, ("tokenizers", "huggingface_hub"))):
        raise InputError(
            "Semantic clustering needs the 'semantic' extra, which is not installed. "
            "Install it with: pip install huggingface-hub tokenizers"
        )


def _check_runtime(name: str, weights: str) -> None:
    if weights != files.STATIC_WEIGHTS and not find_spec("onnxruntime"):
        raise InputError(
            f"The model {name} is a transformer, which needs the 'transformer' extra. Install it "
            "with: pip install onnxruntime. Or fit new topics with a static model: "
            f"dccc run --semantic-model {DEFAULT_MODEL}"
        )


def _locate_model(
    name: str, revision: str | None, weights: str | None, report: Callable[[str], None]
) -> tuple[Path, str, str]:
    """Return the model's directory, its revision and its weights file."""
    check_extra()

    def announce_download(weights: str, byte_count: int) -> None:
        _check_runtime(name, weights)
        report(f"Downloading {name} ({byte_count / 1e6:,.0f} MB) into the Hugging Face cache")

    if (directory := Path(name)).is_absolute():
        weights = weights or files.choose_weights(directory, lambda f: (directory / f).is_file())
        if not weights or not all((directory / f).is_file() for f in (files.TOKENIZER, weights)):
            raise InputError(
                f"There is no model in {name}. Name a directory that has {files.REQUIRED_FILES}."
            )
        revision = _hash_model(directory, weights)
    else:
        directory, weights = hub.fetch_model(name, revision, weights, announce_download)
        revision = directory.name
    _check_runtime(name, weights)
    return directory, revision, weights


def _hash_model(directory: Path, weights: str) -> str:
    digest = hashlib.sha256()
    for file in (files.TOKENIZER, weights, *files.list_external_files(directory, weights)):
        if not (directory / file).is_file():
            raise InputError(f"The model in {directory} lacks {file}, to which {weights} refers.")
        with (directory / file).open("rb") as stream:
            hashlib.file_digest(stream, lambda: digest)
    return digest.hexdigest()[:40]
