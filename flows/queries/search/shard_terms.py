"""The stored word counts of a run's shards, read without SciPy, as a search index."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from flows.queries.cache import QueryCache
from storage.artifacts.blobs import load_artifact
from storage.artifacts.chunks import get_byte_planes
from storage.artifacts.field_reads import FieldReader, open_fields
from storage.corpus import Corpus
from storage.documents.snapshots import Shard, ShardEntry
from storage.lineage.shard_outputs import find_shard_outputs
from storage.results.outputs import load_output
from storage.runs import Run

# Up to this many comparisons are faster than one table lookup per stored count.
MAX_COMPARED_WORDS = 12


@dataclass(frozen=True)
class ShardVocabulary:
    terms: Any  # sorted Arrow strings
    term_indices: NDArray[np.int32]  # of each spelling

    @property
    def nbytes(self) -> int:
        return int(self.terms.nbytes + self.term_indices.nbytes)


@dataclass(frozen=True)
class ShardCounts:
    """A CSR matrix of documents by spellings."""

    offsets: NDArray[Any]
    words: NDArray[Any]
    # Shape (2, n_entries): the two upper bytes of each float32 count, which are exact up to 256.
    count_planes: NDArray[np.uint8]

    @property
    def nbytes(self) -> int:
        return self.offsets.nbytes + self.words.nbytes + self.count_planes.nbytes

    def get_counts(self, entries: Any) -> NDArray[np.float32]:
        low, high = (plane[entries].astype(np.uint32) for plane in self.count_planes)
        return np.asarray(low << 16 | high << 24).view(np.float32)

    def find_entries(self, is_selected: NDArray[np.bool_]) -> NDArray[np.intp]:
        """Return the indices of the entries whose spelling is selected."""
        selected = np.flatnonzero(is_selected).tolist()
        if len(selected) > MAX_COMPARED_WORDS:
            return np.flatnonzero(is_selected.take(self.words))
        is_match = np.zeros(len(self.words), bool)
        for word in selected:
            is_match |= self.words == word
        return np.flatnonzero(is_match)


class TermIndex:
    """Loads the parts of each shard's word counts on demand."""

    def __init__(self, corpus: Corpus, run: Run, cache: QueryCache) -> None:
        self._corpus, self._run, self._cache = corpus, run, cache
        self._recounted: dict[str, Any] = {}
        with corpus.database.read() as connection:
            self._digests = find_shard_outputs(connection, run, "word-counts")

    def load_spellings(self, shard: ShardEntry) -> Any:
        """Return the shard's sorted spellings as Arrow strings."""
        if not (digest := self._digests.get(shard.digest)):
            return pa.array(self._recount_words(shard).words, pa.large_string())

        def read_spellings() -> Any:
            with open_fields(self._corpus, digest) as reader:
                return reader.read_strings("words")

        return self._cache.get_or_load((digest, "spellings"), read_spellings)

    def load_vocabulary(self, shard: ShardEntry) -> ShardVocabulary:
        if not (digest := self._digests.get(shard.digest)):
            counted = self._recount_words(shard)
            return ShardVocabulary(pa.array(counted.terms, pa.large_string()), counted.term_indices)

        def read_vocabulary() -> ShardVocabulary:
            with open_fields(self._corpus, digest) as reader:
                term_indices = reader.read_buffer(reader.fields["term_of"]["array"])
                return ShardVocabulary(reader.read_strings("terms"), term_indices)

        return self._cache.get_or_load((digest, "vocabulary"), read_vocabulary)

    def load_counts(self, shard: ShardEntry) -> ShardCounts:
        if not (digest := self._digests.get(shard.digest)):
            matrix = self._recount_words(shard).counts
            return ShardCounts(matrix.indptr, matrix.indices, get_byte_planes(matrix.data)[2:])

        def read_counts() -> ShardCounts:
            with open_fields(self._corpus, digest) as reader:
                counts, words, offsets = reader.fields["counts"]["csr"]
                fits_16_bits = reader.fields["counts"]["shape"][1] <= 2**16
                return ShardCounts(
                    reader.read_buffer(offsets),
                    _read_uint16(reader, words) if fits_16_bits else reader.read_buffer(words),
                    reader.read_planes(counts)[2:].copy(),
                )

        return self._cache.get_or_load((digest, "counts"), read_counts)

    def _recount_words(self, shard: ShardEntry) -> Any:
        """Count the words of a shard that was compacted after the fit, and so has no counts."""
        from dccc_core.text.counts import TextSettings
        from flows.steps.preprocess import count_shard_words

        if shard.digest not in self._recounted:
            self._recounted[shard.digest] = count_shard_words(
                load_artifact(self._corpus, shard.digest, Shard),
                load_output(self._corpus, self._run, TextSettings),
            )
        return self._recounted[shard.digest]


def find_string(strings: Any, value: str) -> int:
    """Return the index of `value` in the sorted Arrow `strings`, or -1."""
    _, offsets, characters = strings.buffers()
    ends, data, encoded = memoryview(offsets).cast("q"), memoryview(characters), value.encode()

    def get_bytes(index: int) -> bytes:
        return data[ends[index] : ends[index + 1]].tobytes()

    index = bisect_left(range(len(strings)), encoded, key=get_bytes)
    return index if index < len(strings) and get_bytes(index) == encoded else -1


def _read_uint16(reader: FieldReader, index: int) -> NDArray[np.uint16]:
    low, high, *_ = reader.read_planes(index)
    values = high.astype(np.uint16)
    values <<= 8
    values |= low
    return np.asarray(values)
