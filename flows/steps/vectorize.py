"""The vectorize step: maps each shard's word counts to one shared vocabulary."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dccc_core.clustering.outliers import remove_outliers
from dccc_core.collection import deduplicate_rows
from dccc_core.results import DeduplicatedCounts, Method
from dccc_core.stored_names import artifact
from dccc_core.text.counts import Vocabulary, WordCounts
from dccc_core.text.merge import merge_with_unknown, project_counts
from flows.engine.context import Ref
from flows.engine.step import step
from storage.documents.snapshots import Snapshot


@artifact("projection")
@dataclass(frozen=True)
class Projection:
    """The counts of one shard in the vocabulary of an existing fit."""

    counts: csr_array
    unknown: NDArray[np.float64]  # out-of-vocabulary tokens per row


@step("vectorize", stored_as={"word_counts": "words"}, version=2)
def vectorize_corpus(
    snapshot: Ref[Snapshot], word_counts: list[Ref[WordCounts]], method: Method = "paper"
) -> tuple[DeduplicatedCounts, Vocabulary]:
    """The default `method` keeps outliers, as executions recorded without the argument did."""

    def iter_live_rows() -> Iterator[WordCounts]:
        for (shard, rows), part in zip(snapshot.load().list_rows_since(), word_counts, strict=True):
            yield part.load() if shard.live_row_count == shard.size else part.load().take(rows)

    matrix, vocabulary, unknown_counts = merge_with_unknown(iter_live_rows())
    return remove_outliers(deduplicate_rows(matrix, unknown_counts), method), vocabulary


@step("vectorize", stored_as={"word_counts": "words"})
def vectorize_shard(word_counts: Ref[WordCounts], vocabulary: Ref[Vocabulary]) -> Projection:
    return Projection(*project_counts(word_counts.load(), vocabulary.load()))
