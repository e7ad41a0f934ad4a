"""Immutable shards of document texts, and snapshots that list their live rows.

Each version of a document has a number that is never reused. A new document adds a shard, and an
edit also removes a row from the snapshot, so older shards and their cached results stay valid.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dccc_core.categories.records import TrainLabels
from dccc_core.stored_names import artifact

Numbers = NDArray[np.int64]


def create_empty_numbers() -> Numbers:
    return np.empty(0, np.int64)


@artifact("shard")
@dataclass(frozen=True)
class Shard:
    texts: list[str]
    # True if the texts encode the rows of a count matrix.
    is_count_matrix: bool = field(metadata={"stored_as": "counted"})


@dataclass(frozen=True)
class ShardEntry:
    digest: str
    is_count_matrix: bool = field(metadata={"stored_as": "counted"})
    size: int
    # The number of its rows that the snapshot includes.
    live_row_count: int = field(metadata={"stored_as": "current"})


@artifact("snapshot")
@dataclass(frozen=True)
class Snapshot:
    """One state of the corpus. Each array has one item per document, in shard order."""

    shards: list[ShardEntry] = field(default_factory=list)
    numbers: Numbers = field(default_factory=create_empty_numbers)  # ascending
    # Identifies a document across its edits.
    first_version_numbers: Numbers = field(
        default_factory=create_empty_numbers, metadata={"stored_as": "origins"}
    )
    rows: Numbers = field(default_factory=create_empty_numbers)  # the row index within the shard
    next_number: int = 0

    def __len__(self) -> int:
        return len(self.numbers)

    def iter_spans(self) -> Iterator[tuple[ShardEntry, slice]]:
        """Yield each shard with its slice of the snapshot's arrays."""
        start = 0
        for shard in self.shards:
            yield shard, slice(start, start + shard.live_row_count)
            start += shard.live_row_count

    def reindex_values(self, values: NDArray[Any], previous: Snapshot) -> NDArray[Any]:
        """Reorder the per-document `values` of `previous` for this snapshot; -1 if new."""
        by_first_version = np.full(max(self.next_number, previous.next_number), -1, values.dtype)
        by_first_version[previous.first_version_numbers] = values
        return by_first_version[self.first_version_numbers]

    def count_since(self, number: int) -> int:
        return len(self) - int(np.searchsorted(self.numbers, number))

    def list_rows_since(self, number: int = 0) -> list[tuple[ShardEntry, Numbers]]:
        """Return each shard that has versions from `number` upwards, with their row indices."""
        return [
            (shard, self.rows[span][self.numbers[span] >= number])
            for shard, span in self.iter_spans()
            if self.numbers[span.stop - 1] >= number
        ]


@artifact("labels")
@dataclass(frozen=True)
class Labels:
    """Reference classes, for evaluation only: an index into `names` per document, or -1."""

    codes: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    names: list[str] = field(default_factory=list)
    # None if no document has one. A fit receives them alone, from the step "train-labels".
    train: TrainLabels | None = None

    def get_train_labels(self) -> TrainLabels:
        return self.train or TrainLabels(np.full(len(self.codes), -1, np.int32), [])

    def get_scored_codes(self) -> NDArray[np.int32]:
        """Return `codes`, with -1 for the documents that have a train label."""
        return np.where(self.get_train_labels().codes < 0, self.codes, -1).astype(np.int32)
