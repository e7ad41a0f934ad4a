"""Encodes dataclasses as a JSON manifest and flat arrays.

Decoding follows the type that the caller requests, so stored bytes never select the code to run.
"""

import dataclasses
import functools
import hashlib
import json
import types
import typing
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dccc_core.stored_names import get_kind, get_stored_name

Buffer = NDArray[Any]

# Shorter lists of strings are stored inline in the manifest.
MIN_BUFFERED_STRINGS = 64


class FormatError(RuntimeError):
    """A stored artifact does not match its dataclass, for example if a newer release wrote it."""


@dataclasses.dataclass(frozen=True)
class Encoded:
    """An artifact's payload. The manifest refers to the buffers by index."""

    manifest: dict[str, Any]
    buffers: list[Buffer]

    @property
    def size(self) -> int:
        return sum(buffer.nbytes for buffer in self.buffers)

    def digest(self) -> str:
        hasher = hashlib.sha256(json.dumps(self.manifest, sort_keys=True).encode())
        for buffer in self.buffers:
            hasher.update(buffer.data)
        return hasher.hexdigest()


def encode_artifact(value: object) -> Encoded:
    buffers: list[Buffer] = []
    tree = _encode_value(value, buffers)
    layout = [[buffer.dtype.str, buffer.size] for buffer in buffers]
    return Encoded({"kind": get_kind(type(value)), "value": tree, "buffers": layout}, buffers)


def decode_artifact[T](encoded: Encoded, cls: type[T]) -> T:
    if (kind := encoded.manifest["kind"]) != get_kind(cls):
        raise FormatError(f"Expected an artifact of kind {get_kind(cls)!r}; got {kind!r}.")
    return typing.cast(
        T, _decode_value(encoded.manifest["value"], encoded.buffers.__getitem__, cls)
    )


def map_stored_names(cls: Any) -> dict[str, str]:
    """Return the attribute name of each field of the dataclass `cls`, by stored name."""
    return {get_stored_name(field): field.name for field in dataclasses.fields(cls)}


def _encode_value(value: Any, buffers: list[Buffer]) -> Any:
    def add_buffer(array: Buffer) -> int:
        if array.dtype.kind not in "biuf":
            raise TypeError(f"An artifact cannot hold an array of {array.dtype}.")
        buffers.append(np.ascontiguousarray(array).reshape(-1))
        return len(buffers) - 1

    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        return {"array": add_buffer(value), "shape": list(value.shape)}
    if getattr(value, "format", None) == "csr":
        parts = [add_buffer(part) for part in (value.data, value.indices, value.indptr)]
        return {"csr": parts, "shape": [int(side) for side in value.shape]}
    if dataclasses.is_dataclass(value):
        stored = {get_stored_name(f): getattr(value, f.name) for f in dataclasses.fields(value)}
        return {"fields": {name: _encode_value(item, buffers) for name, item in stored.items()}}
    if isinstance(value, dict):
        return {"items": [[key, _encode_value(item, buffers)] for key, item in value.items()]}
    if (
        isinstance(value, list)
        and len(value) >= MIN_BUFFERED_STRINGS
        and set(map(type, value)) == {str}
    ):
        _, offsets, characters = pa.array(value, pa.large_string()).buffers()
        ends = np.frombuffer(offsets, np.int64, len(value) + 1)
        return {
            "strings": [add_buffer(ends), add_buffer(np.frombuffer(characters, np.uint8, ends[-1]))]
        }
    if isinstance(value, list | tuple):
        return [_encode_value(item, buffers) for item in value]
    raise TypeError(f"An artifact cannot hold a {type(value).__name__}.")


def _decode_value(tree: Any, get_buffer: Callable[[int], Buffer], hint: Any) -> Any:
    if typing.get_origin(hint) in (types.UnionType, typing.Union):
        hint = next(option for option in typing.get_args(hint) if option is not types.NoneType)
    item_hints = [argument for argument in typing.get_args(hint) if argument is not Ellipsis] or [
        Any
    ]
    match tree:
        case {"array": index, "shape": shape}:
            return get_buffer(index).reshape(shape)
        case {"csr": parts, "shape": shape}:
            from scipy.sparse import csr_array

            return csr_array(tuple(map(get_buffer, parts)), shape=tuple(shape))
        case {"strings": parts}:
            ends, characters = map(get_buffer, parts)
            wrapped = pa.py_buffer(ends), pa.py_buffer(characters)
            return pa.LargeStringArray.from_buffers(len(ends) - 1, *wrapped).to_pylist()
        case {"fields": fields}:
            return _decode_dataclass(fields, get_buffer, hint)
        case {"items": items}:
            return {key: _decode_value(item, get_buffer, item_hints[-1]) for key, item in items}
        case list():
            items = [
                _decode_value(item, get_buffer, item_hints[i % len(item_hints)])
                for i, item in enumerate(tree)
            ]
            return tuple(items) if typing.get_origin(hint) is tuple else items
    return tree


def _decode_dataclass(stored: dict[str, Any], get_buffer: Callable[[int], Buffer], cls: Any) -> Any:
    """Raise FormatError unless every stored field is declared and every required one is stored.

    A field that is added to an existing artifact type therefore needs a default.
    """
    if not hasattr(cls, "__dataclass_fields__"):
        raise FormatError(f"Expected {cls}; got a dataclass with the fields {sorted(stored)}.")
    names = map_stored_names(cls)
    if unknown := sorted(stored.keys() - names.keys()):
        raise FormatError(f"{cls.__name__} does not declare the stored fields {unknown}.")
    hints = _get_type_hints(cls)
    values = {
        names[key]: _decode_value(tree, get_buffer, hints[names[key]])
        for key, tree in stored.items()
    }
    try:
        return cls(**values)
    except TypeError as error:
        raise FormatError(f"The stored {cls.__name__} lacks a required field: {error}") from None


_get_type_hints = functools.cache(typing.get_type_hints)
