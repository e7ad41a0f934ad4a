"""Converts a list, an array or a pandas Series to strings, without importing pandas."""

import math
from collections.abc import Iterable, Mapping, Set
from numbers import Real
from typing import Any

import numpy as np

from dccc_core.categories.records import TrainLabels
from dccc_core.errors import InputError
from dccc_core.text.cleaning import clean_text
from dccc_core.text.markup import extract_cell_text


def get_index(values: object) -> Any:
    """Return the index of a pandas Series, or None. A list's `index` is a method."""
    index = getattr(values, "index", None)
    return None if callable(index) else index


def read_texts(values: Iterable[Any]) -> list[str]:
    """Return each text as a table's reader would: without markup, and "" for a blank."""
    return [clean_text(extract_cell_text(text)) for text in _read_column(values, "X")]


def read_train_labels(values: Iterable[Any], texts: list[str]) -> TrainLabels:
    """Return the categories of the non-blank `texts`. A blank label and -1 mean unknown."""
    labels = ["" if label == "-1" else label for label in _read_column(values, "train_labels")]
    if len(labels) != len(texts):
        raise InputError(
            f"train_labels must have one item per text, {len(texts):,}; got {len(labels):,}."
        )
    labels = [label for label, text in zip(labels, texts, strict=True) if text]
    names = sorted(set(labels) - {""})
    codes = {name: code for code, name in enumerate(names)}
    return TrainLabels(np.array([codes.get(label, -1) for label in labels], np.int32), names)


def _read_column(values: Iterable[Any], name: str) -> list[str]:
    # Iterating over a string, a dictionary or a data frame would give letters or column names.
    is_sequence = isinstance(values, Iterable) and len(getattr(values, "shape", (0,))) == 1
    if not is_sequence or isinstance(values, str | bytes | Mapping | Set):
        raise InputError(
            f'{name} must be a list or one column, such as frame["body"]; '
            f"got a {type(values).__name__}."
        )
    return [_format_value(value, name, index) for index, value in enumerate(values)]


def _format_value(value: object, name: str, index: int) -> str:
    if isinstance(value, str):
        return clean_text(value)
    if value is None or type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return ""
    if isinstance(value, Real | np.bool_):  # a spreadsheet's text column may hold numbers
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    raise InputError(
        f"Item {index} of {name} is a {type(value).__name__}. Convert it to str, or to None."
    )
