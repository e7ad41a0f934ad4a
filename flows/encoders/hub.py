"""Finds a model in the Hugging Face cache, and downloads the files that are missing."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from dccc_core.errors import InputError
from flows.encoders import files
from flows.encoders.files import Pooling

_REPOSITORY_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


class DownloadError(InputError):
    """Files that are not in the cache could not be fetched."""


def fetch_model(
    name: str, revision: str | None, weights: str | None, announce: Callable[[str, int], None]
) -> tuple[Path, str]:
    """Return the cache directory, which is named after the commit, and the weights file.

    A cached model needs no network. Before a download of weights, `announce` gets their file's name
    and the number of bytes to fetch. `revision` and `weights` of None choose the default.
    """
    with _wrap_errors(name):
        if directory := _find_cached_directory(name, files.TOKENIZER, revision):
            cached = weights or files.choose_weights(directory, lambda f: (directory / f).is_file())
            if cached and (directory / cached).is_file():
                _download_files(name, directory, files.list_external_files(directory, cached))
                return directory, cached
        return _download_model(name, revision, weights, announce)


def fetch_pooling(name: str, directory: Path) -> Pooling:
    """Return the pooling of the transformer `name`, whose files are cached in `directory`.

    An ONNX export often lacks the configuration, but names the model that it was exported from.
    """
    if (directory / files.POOLING_CONFIG).is_file():
        return files.read_pooling(directory)
    source = _get_source_name(name, directory)
    if source and (cached := _find_cached_directory(source, files.POOLING_CONFIG, None)):
        return files.read_pooling(cached)
    with _wrap_errors(name):
        directory = _download_configuration(name, directory.name) or directory
    if not (directory / files.POOLING_CONFIG).is_file() and (
        source := _get_source_name(name, directory)
    ):
        with _wrap_errors(f"{source}, which has the pooling configuration of {name},"):
            directory = _download_configuration(source, None) or directory
    return files.read_pooling(directory)


def _get_source_name(name: str, directory: Path) -> str | None:
    source = str(files.read_config(directory / files.CONFIG).get("_name_or_path"))
    return source if _REPOSITORY_NAME.fullmatch(source) and source != name else None


def _find_cached_directory(name: str, file: str, revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(name, file, revision=revision)
    return Path(path).parents[file.count("/")] if isinstance(path, str) else None


def _download_model(
    name: str, revision: str | None, weights: str | None, announce: Callable[[str, int], None]
) -> tuple[Path, str]:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, list_repo_files

    available = list_repo_files(name, revision=revision)
    if files.CONFIG in available:
        directory = Path(hf_hub_download(name, files.CONFIG, revision=revision)).parent
    elif files.TOKENIZER in available:
        directory = Path(hf_hub_download(name, files.TOKENIZER, revision=revision)).parent
    if files.TOKENIZER not in available or not (
        weights := weights or files.choose_weights(directory, available.__contains__)
    ):
        raise InputError(f"The model {name} cannot be run: it must have {files.REQUIRED_FILES}.")
    # External tensors are conventionally named after the ONNX file, such as model.onnx_data.
    large_files = [files.TOKENIZER, *(file for file in available if file.startswith(weights))]
    urls = (hf_hub_url(name, file, revision=directory.name) for file in large_files)
    announce(weights, sum(get_hf_file_metadata(url).size or 0 for url in urls))
    _download_files(name, directory, [files.TOKENIZER, weights])
    _download_files(name, directory, files.list_external_files(directory, weights))
    return directory, weights


def _download_configuration(name: str, revision: str | None) -> Path | None:
    """Download the configuration files that `name` has. Return their directory, if it has any."""
    from huggingface_hub import hf_hub_download, list_repo_files

    available, directory = list_repo_files(name, revision=revision), None
    for file in (files.CONFIG, *files.SENTENCE_TRANSFORMERS_FILES):
        if file in available:
            path = Path(hf_hub_download(name, file, revision=revision))
            directory = path.parents[file.count("/")]
    return directory


def _download_files(name: str, directory: Path, paths: Sequence[str]) -> None:
    from huggingface_hub import hf_hub_download

    for path in paths:
        if not (directory / path).is_file():
            hf_hub_download(name, path, revision=directory.name)


@contextmanager
def _wrap_errors(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except OverflowError as error:
        raise DownloadError(
            f"The model {name} cannot be downloaded: {error}. Set HF_HUB_ETAG_TIMEOUT and "
            "HF_HUB_DOWNLOAD_TIMEOUT to a smaller number of seconds, such as 60."
        ) from error
    # The client passes on its transport's errors, whose types vary with its version.
    except Exception as error:
        raise DownloadError(
            f"The model {name} is not a directory, and could not be fetched from Hugging Face "
            f"({type(error).__name__}: {' '.join(str(error).split())[:300]}). Check the name, "
            "the connection and the HF_HUB_* environment variables, or give --semantic-model a "
            f"directory that has {files.REQUIRED_FILES}."
        ) from error
