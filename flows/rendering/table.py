"""The description of a table that is written as a stream of row batches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

Row = tuple[Any, ...]


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["text", "integer", "float", "time"]  # a time is a datetime in UTC


@dataclass(frozen=True)
class Table:
    """Any cell may be None."""

    columns: list[Column]
    row_count: int
    iter_batches: Callable[[], Iterator[list[Row]]]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]
