"""Declares the names under which dataclasses are stored, independently of their Python names."""

import dataclasses
from collections.abc import Callable
from typing import Any, Literal

ArtifactKind = Literal[
    "shard",
    "snapshot",
    "labels",
    "train-labels",
    "categories",
    "steering",
    "intake",
    "text-settings",
    "boilerplate",
    "passages",
    "word-counts",
    "vocabulary",
    "collection",
    "projection",
    "start",
    "partition",
    "agreement",
    "model",
    "verdicts",
    "descriptions",
    "parents",
    "evaluation",
    "baseline",
    "drift",
    "reference-sample",
    "detected-topics",
    "publication",
    "load",
    "model-version",
    "embeddings",
    "view",
    "languages",
    "labelled-counts",
    "trials",
    "findings",
    "edits",
    "edit-outcome",
]

_KINDS: dict[type, ArtifactKind] = {}


def artifact[T](kind: ArtifactKind) -> Callable[[type[T]], type[T]]:
    """Register a dataclass as an artifact type. `kind` is part of the store's format."""

    def register_kind(cls: type[T]) -> type[T]:
        _KINDS[cls] = kind
        return cls

    return register_kind


def get_kind(cls: type) -> ArtifactKind:
    """Return the stored kind of the artifact type `cls`."""
    if cls not in _KINDS:
        raise TypeError(f"{cls.__name__} has no stored kind. Decorate it with @artifact(kind).")
    return _KINDS[cls]


def get_stored_name(field: dataclasses.Field[Any]) -> str:
    """Return `field(metadata={"stored_as": name})` if it is declared, else the field's name."""
    return str(field.metadata.get("stored_as", field.name))
