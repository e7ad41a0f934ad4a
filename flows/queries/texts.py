"""The texts of a run's documents, by version number."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flows.queries.cache import QueryCache
from storage.artifacts.field_reads import open_fields
from storage.corpus import Corpus
from storage.documents.snapshots import Numbers, ShardEntry, Snapshot
from storage.results.outputs import get_output_digest
from storage.runs import Run, get_last_finished_run


@dataclass(frozen=True)
class ShardLayout:
    """The shard and the row of each version in a snapshot."""

    spans: list[tuple[ShardEntry, slice]]
    numbers: Numbers  # ascending
    rows: Numbers

    @property
    def nbytes(self) -> int:
        return self.numbers.nbytes + self.rows.nbytes

    def iter_shard_rows(
        self, numbers: Numbers
    ) -> Iterator[tuple[ShardEntry, NDArray[np.intp], Numbers]]:
        """Yield each shard with some of `numbers`, their indices in `numbers`, and their rows."""
        order = np.argsort(numbers, kind="stable")
        ordered = numbers[order]
        for shard, span in self.spans:
            stored = self.numbers[span]
            start, stop = np.searchsorted(ordered, [stored[0], stored[-1] + 1])
            is_contiguous = stored[-1] - stored[0] + 1 == len(stored)
            selected = ordered[start:stop]
            positions = selected - stored[0] if is_contiguous else np.searchsorted(stored, selected)
            if (is_stored := stored[positions] == selected).any():
                yield shard, order[start:stop][is_stored], self.rows[span][positions[is_stored]]


def load_layout(corpus: Corpus, run: Run, cache: QueryCache) -> ShardLayout:
    """Erasure rewrites shards, so a run from before it takes its texts from the latest run."""
    if run.freed_by:
        with corpus.database.read() as connection:
            run = get_last_finished_run(connection, corpus) or run
    digest = get_output_digest(run, Snapshot)

    def read_layout() -> ShardLayout:
        with open_fields(corpus, digest) as reader:
            snapshot = reader.read_artifact(Snapshot, skipped_arrays=["origins"])
        return ShardLayout(list(snapshot.iter_spans()), snapshot.numbers, snapshot.rows)

    return cache.get_or_load(digest, read_layout)


def load_texts(corpus: Corpus, layout: ShardLayout, numbers: Numbers) -> list[str | None]:
    """Return the text of each version, or None if it is no longer stored."""
    texts: list[str | None] = [None] * len(numbers)
    for shard, indices, rows in layout.iter_shard_rows(numbers):
        with open_fields(corpus, shard.digest) as reader:
            shard_texts = reader.read_string_rows("texts", rows)
        for index, text in zip(indices.tolist(), shard_texts, strict=True):
            texts[index] = " ".join(text.split("\t")[::2]) if shard.is_count_matrix else text
    return texts
