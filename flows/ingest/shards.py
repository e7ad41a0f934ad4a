"""Writes texts into shards, and compacts the shards of a snapshot."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np

from flows.engine.context import Ref, get_run_context
from storage.documents.snapshots import Numbers, Shard, ShardEntry, Snapshot

SHARD_DOCUMENTS = 8192
SHARD_CHARACTERS = 8_000_000
# Rewriting a shard invalidates its cached step results, so some dead rows are tolerated.
MAX_DEAD_SHARE = 0.25
SMALL_SHARD_DOCUMENTS = SHARD_DOCUMENTS // 32
MAX_SMALL_SHARDS = 16


class ShardWriter:
    def __init__(self) -> None:
        self._entries: list[ShardEntry] = []
        self._texts: list[str] = []
        self._characters = 0
        self._is_count_matrix = False

    def add_text(self, text: str, is_count_matrix: bool) -> None:
        is_full = len(self._texts) >= SHARD_DOCUMENTS or self._characters >= SHARD_CHARACTERS
        if is_full or is_count_matrix != self._is_count_matrix:
            self._flush_shard()
        self._texts.append(text)
        self._characters += len(text)
        self._is_count_matrix = is_count_matrix

    def finish_shards(self) -> list[ShardEntry]:
        self._flush_shard()
        return self._entries

    def _flush_shard(self) -> None:
        if size := len(self._texts):
            ref = get_run_context().save_artifact(Shard(self._texts, self._is_count_matrix))
            self._entries.append(ShardEntry(ref.digest, self._is_count_matrix, size, size))
        self._texts, self._characters = [], 0


def remove_versions(snapshot: Snapshot, numbers: Numbers) -> Snapshot:
    is_live = ~np.isin(snapshot.numbers, numbers)
    shards = [
        replace(shard, live_row_count=int(is_live[span].sum()))
        for shard, span in snapshot.iter_spans()
    ]
    return Snapshot(
        [shard for shard in shards if shard.live_row_count],
        snapshot.numbers[is_live],
        snapshot.first_version_numbers[is_live],
        snapshot.rows[is_live],
        snapshot.next_number,
    )


def append_shards(snapshot: Snapshot, shards: list[ShardEntry], first_numbers: Numbers) -> Snapshot:
    """Return `snapshot` with `shards` appended; their documents get the next version numbers."""
    end = snapshot.next_number + len(first_numbers)
    return Snapshot(
        snapshot.shards + shards,
        np.concatenate([snapshot.numbers, np.arange(snapshot.next_number, end)]),
        np.concatenate([snapshot.first_version_numbers, first_numbers]),
        np.concatenate([snapshot.rows, *(np.arange(shard.size) for shard in shards)]),
        end,
    )


def needs_compaction(shard: ShardEntry) -> bool:
    return shard.live_row_count < shard.size * (1 - MAX_DEAD_SHARE)


def compact_shards(
    snapshot: Snapshot, rewrite: Callable[[ShardEntry], bool] = needs_compaction
) -> Snapshot:
    """Rewrite the shards that `rewrite` selects, and merge long runs of small shards."""
    shards: list[ShardEntry] = []
    rows = [snapshot.rows[:0]]
    for group in _group_small_shards(snapshot.list_rows_since()):
        if len(group) == 1 and not rewrite(group[0][0]):
            shards.append(group[0][0])
            rows.append(group[0][1])
            continue
        writer = ShardWriter()
        for shard, current_rows in group:
            texts = Ref(shard.digest, Shard).load().texts
            for row in current_rows.tolist():
                writer.add_text(texts[row], shard.is_count_matrix)
        written = writer.finish_shards()
        shards += written
        rows += [np.arange(shard.size) for shard in written]
    return replace(snapshot, shards=shards, rows=np.concatenate(rows))


def _group_small_shards(
    shards: list[tuple[ShardEntry, Numbers]],
) -> Iterator[list[tuple[ShardEntry, Numbers]]]:
    for is_small, run in groupby(
        shards, lambda pair: pair[0].live_row_count < SMALL_SHARD_DOCUMENTS
    ):
        members = list(run)
        if is_small and len(members) >= MAX_SMALL_SHARDS:
            yield members
        else:
            yield from ([member] for member in members)
