"""Scores documents against a search query, or against one document, with BM25."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flows.queries.search.parsing import parse_query
from flows.queries.search.shard_terms import ShardCounts, TermIndex, find_string
from flows.queries.texts import ShardLayout
from storage.artifacts.field_reads import open_fields
from storage.corpus import Corpus
from storage.documents.snapshots import Numbers, ShardEntry
from storage.lineage.shard_outputs import find_shard_outputs
from storage.runs import Run

Scores = NDArray[np.float64]

BM25_K1 = 1.2
BM25_B = 0.75
# As in Lucene's MoreLikeThis, a document is represented by its most distinctive terms.
MAX_SIMILARITY_TERMS = 25
# Document frequencies and the mean length are estimated from shards with this many documents.
SAMPLE_DOCUMENTS = 8000
EMBEDDING_WEIGHT = 0.5


@dataclass(frozen=True)
class Ranker:
    """Its methods return one score per item of `numbers`, which is positive for a match."""

    corpus: Corpus
    run: Run
    layout: ShardLayout
    index: TermIndex

    def score_query(self, query: str, numbers: Numbers) -> Scores:
        """A document matches if it has every term and literal of `query`."""
        shards = [shard for shard, _ in self.layout.spans]
        parsed = parse_query(self.corpus, self.run, self.index, shards, query)
        scores = np.ones(len(numbers))
        if parsed.terms:
            mean_length, idf = self._estimate_statistics(parsed.terms)
            scores = self._score_terms(parsed.terms, idf, mean_length, numbers, require_all=True)
        if parsed.literals:
            candidates = np.flatnonzero(scores)
            scores[candidates] *= self._match_literals(parsed.literals, numbers[candidates])
        return scores

    def score_similarity(self, number: int, numbers: Numbers) -> Scores:
        """Score by the words that are shared with version `number`, and by embeddings if any."""
        [(shard, _, [row])] = self.layout.iter_shard_rows(np.array([number]))
        vocabulary, counts = self.index.load_vocabulary(shard), self.index.load_counts(shard)
        entries = slice(*counts.offsets[row : row + 2])
        term_indices = vocabulary.term_indices[counts.words[entries]]
        distinct, inverse = np.unique(term_indices, return_inverse=True)
        terms = [vocabulary.terms[index].as_py() for index in distinct.tolist()]
        mean_length, idf = self._estimate_statistics(terms)
        weights = idf * np.log1p(np.bincount(inverse, counts.get_counts(entries)))
        top = np.argsort(-weights, kind="stable")[:MAX_SIMILARITY_TERMS]
        scores = self._score_terms(
            [terms[index] for index in top], weights[top], mean_length, numbers, require_all=False
        )
        if "model-version" not in self.run.outputs:
            return scores
        cosines = self._compute_cosines(shard, row, numbers).clip(min=0)
        word_scores = scores / (scores.max(initial=0) or 1)
        return np.asarray(EMBEDDING_WEIGHT * cosines + (1 - EMBEDDING_WEIGHT) * word_scores)

    def _estimate_statistics(self, terms: list[str]) -> tuple[float, Scores]:
        """Return the mean number of distinct words in a document, and each term's IDF."""
        frequencies, document_count, word_count = np.zeros(len(terms)), 0, 0
        for shard, _ in sorted(self.layout.spans, key=lambda pair: -pair[0].size):
            counts = self.index.load_counts(shard)
            if hits := self._find_hits(shard, terms, require_all=False):
                frequencies += np.bincount(hits.terms, minlength=len(terms))
            document_count += shard.size
            word_count += len(counts.words)
            if document_count >= SAMPLE_DOCUMENTS:
                break
        idf = np.log1p((document_count - frequencies + 0.5) / (frequencies + 0.5))
        return max(1, word_count / document_count), idf

    def _score_terms(
        self,
        terms: list[str],
        weights: Scores,
        mean_length: float,
        numbers: Numbers,
        *,
        require_all: bool,
    ) -> Scores:
        scores = np.zeros(len(numbers))
        for shard, indices, rows in self.layout.iter_shard_rows(numbers):
            if hits := self._find_hits(shard, terms, require_all=require_all):
                norms = BM25_K1 * (1 - BM25_B + BM25_B * hits.lengths / mean_length)
                values = weights[hits.terms] * hits.counts / (hits.counts + norms)
                shard_scores = np.bincount(hits.rows, values, shard.size)
                if require_all:
                    shard_scores *= np.bincount(hits.rows, minlength=shard.size) == len(terms)
                scores[indices] = shard_scores[rows]
        return scores

    def _find_hits(self, shard: ShardEntry, terms: list[str], *, require_all: bool) -> _Hits | None:
        vocabulary = self.index.load_vocabulary(shard)
        positions = np.array([find_string(vocabulary.terms, term) for term in terms], np.intp)
        is_present = positions >= 0
        if not is_present.any() or (require_all and not is_present.all()):
            return None
        query_index_by_term = np.full(len(vocabulary.terms), -1, np.int32)
        query_index_by_term[positions[is_present]] = np.flatnonzero(is_present)
        query_indices = query_index_by_term[vocabulary.term_indices]
        return _collect_hits(self.index.load_counts(shard), query_indices, len(terms))

    def _match_literals(self, literals: list[str], numbers: Numbers) -> NDArray[np.bool_]:
        import pyarrow.compute as pc

        is_match = np.zeros(len(numbers), bool)
        for shard, indices, rows in self.layout.iter_shard_rows(numbers):
            with open_fields(self.corpus, shard.digest) as reader:
                texts = reader.read_strings("texts")
            texts = texts if len(rows) == len(texts) else texts.take(rows)
            for literal in literals:
                mask = pc.match_substring_regex(texts, _build_pattern(literal), ignore_case=True)
                texts, indices = texts.filter(mask), indices[mask.to_numpy(zero_copy_only=False)]
            is_match[indices] = True
        return is_match

    def _compute_cosines(self, shard: ShardEntry, row: int, numbers: Numbers) -> Scores:
        with self.corpus.database.read() as connection:
            digests = find_shard_outputs(connection, self.run, "embeddings")

        def load_vectors(entry: ShardEntry) -> NDArray[Any]:
            with open_fields(self.corpus, digests[entry.digest]) as reader:
                array = reader.fields["vectors"]
                return reader.read_buffer(array["array"]).reshape(array["shape"])

        target, cosines = load_vectors(shard)[row].astype(np.float32), np.zeros(len(numbers))
        for entry, indices, rows in self.layout.iter_shard_rows(numbers):
            cosines[indices] = load_vectors(entry)[rows].astype(np.float32) @ target
        return cosines


@dataclass(frozen=True)
class _Hits:
    """One item for each pair of a shard's row and a query term that it contains."""

    rows: NDArray[Any]
    terms: NDArray[Any]
    counts: NDArray[Any]
    lengths: NDArray[Any]  # the row's number of distinct words


def _collect_hits(counts: ShardCounts, query_indices: NDArray[np.int32], term_count: int) -> _Hits:
    """Sum the counts of each term's spellings. `query_indices` maps spellings to terms, or -1."""
    entries = counts.find_entries(query_indices >= 0)
    entry_counts = np.diff(np.searchsorted(entries, counts.offsets))
    rows = np.repeat(np.arange(len(entry_counts)), entry_counts)
    pairs = rows * term_count + query_indices[counts.words[entries]]
    totals = np.bincount(pairs, counts.get_counts(entries))
    pairs = np.flatnonzero(totals > 0)
    rows, terms = np.divmod(pairs, term_count)
    return _Hits(rows, terms, totals[pairs], np.diff(counts.offsets)[rows])


def _build_pattern(literal: str) -> str:
    """Return an RE2 pattern for `literal` with any whitespace, and not within a longer word."""
    pattern = r"\s+".join(map(re.escape, literal.split()))
    start, end = (r"\b" * (edge.isascii() and edge.isalnum()) for edge in (literal[0], literal[-1]))
    return f"{start}{pattern}{end}"
