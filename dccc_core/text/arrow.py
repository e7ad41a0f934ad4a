"""Helpers for Arrow string arrays, whose operations are vectorized and release the GIL."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def to_string_array(values: Sequence[str | None]) -> Any:
    return pa.array(values, pa.large_string())


def join_strings(left: Any, right: Any, separator: str) -> Any:
    return pc.binary_join_element_wise(left, right, pa.scalar(separator, pa.large_string()))


def is_in(values: Any, value_set: Any) -> NDArray[np.bool_]:
    return np.asarray(pc.is_in(values, value_set).to_numpy(zero_copy_only=False))


def replace_where(mask: Any, transform: Callable[[list[str]], list[str]], values: Any) -> Any:
    """Replace the `values` under `mask` with their `transform`, leaving the rest in Arrow."""
    replacements = transform(values.filter(mask).to_pylist())
    return pc.replace_with_mask(values, mask, to_string_array(replacements))
