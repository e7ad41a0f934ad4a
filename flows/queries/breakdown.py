"""Metadata columns as arrays, and each topic's documents counted by a column's values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from flows.queries.document_filter import resolve_column
from storage.corpus import Corpus
from storage.documents.snapshots import Numbers, create_empty_numbers
from storage.results.documents import get_topic_ids, iter_metadata_batches, list_metadata_columns
from storage.results.topics import PublishedTopic, list_run_topics
from storage.runs import Run

MAX_VALUES = 10
# Below this share, the most frequent values do not describe the column, as for a customer id.
MIN_LISTED_SHARE = 0.2


@dataclass(frozen=True)
class MetadataColumn:
    name: str
    values: list[str]
    codes: NDArray[np.int32]  # an index into `values` per document, or -1 if it is blank


@dataclass(frozen=True)
class TopicCounts:
    topic: PublishedTopic
    counts: list[int]  # for each listed value
    other: int
    blank: int


@dataclass(frozen=True)
class Breakdown:
    column: str
    values: list[str]  # the most frequent first
    topics: list[TopicCounts]  # the largest first

    @property
    def value_totals(self) -> list[int]:
        return list(map(sum, zip(*(row.counts for row in self.topics), strict=True)))

    @property
    def is_informative(self) -> bool:
        listed_count = sum(self.value_totals)
        other_count = sum(row.other for row in self.topics)
        return listed_count > MIN_LISTED_SHARE * (listed_count + other_count)


def load_metadata(
    corpus: Corpus, run: Run, names: Sequence[str] | None = None
) -> tuple[Numbers, list[MetadataColumn]]:
    """Return the run's ascending version numbers, and the columns `names` (default: all)."""
    from pyarrow import json

    with corpus.database.read() as connection:
        stored = list_metadata_columns(connection, run)
        names = stored if names is None else [resolve_column(stored, name) for name in names]
        if not names:
            return create_empty_numbers(), []
        schema = pa.schema((name, pa.string()) for name in dict.fromkeys(names))
        options = json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
        batches, tables = [create_empty_numbers()], [schema.empty_table()]
        for numbers, lines in iter_metadata_batches(connection, run):
            data = lines.encode()
            one_block = json.ReadOptions(use_threads=False, block_size=len(data) + 1)
            tables.append(json.read_json(pa.BufferReader(data), one_block, options))
            batches.append(numbers)
    numbers, table = np.concatenate(batches), pa.concat_tables(tables)
    order, columns = np.argsort(numbers, kind="stable"), []
    for name in names:
        encoded = table[name].dictionary_encode().combine_chunks()
        codes = encoded.indices.fill_null(-1).to_numpy()[order]
        columns.append(MetadataColumn(name, encoded.dictionary.to_pylist(), codes))
    return numbers[order], columns


def compute_breakdowns(
    corpus: Corpus,
    run: Run,
    names: Sequence[str] | None = None,
    *,
    max_values: int = MAX_VALUES,
    min_count: int = 1,
) -> list[Breakdown]:
    """Return a breakdown per column. A value in fewer than `min_count` documents is not listed."""
    numbers, columns = load_metadata(corpus, run, names)
    if not columns:
        return []
    with corpus.database.read() as connection:
        topics = list_run_topics(connection, run)
        topic_ids = get_topic_ids(connection, run, numbers)
    # The last item is the rank of the unassigned documents, whose topic id is -1.
    rank_by_id = np.full(max(topic.id for topic in topics) + 2, len(topics))
    rank_by_id[[topic.id for topic in topics]] = np.arange(len(topics))
    ranks = rank_by_id[topic_ids]
    return [_count_values(column, topics, ranks, max_values, min_count) for column in columns]


def _count_values(
    column: MetadataColumn,
    topics: list[PublishedTopic],
    ranks: Numbers,
    max_values: int,
    min_count: int,
) -> Breakdown:
    totals = np.bincount(column.codes[column.codes >= 0], minlength=len(column.values))
    listed = np.argsort(-totals, kind="stable")[:max_values]
    listed = listed[totals[listed] >= min_count]
    width = len(listed) + 2  # with other values and blanks
    position_by_code = np.full(len(column.values) + 1, width - 2)
    position_by_code[listed], position_by_code[-1] = np.arange(len(listed)), width - 1
    cells = ranks * width + position_by_code[column.codes]
    counts = np.bincount(cells, minlength=(len(topics) + 1) * width).reshape(-1, width).tolist()
    rows = zip(topics, counts[:-1], strict=True)
    return Breakdown(
        column.name,
        [column.values[code] for code in listed],
        [TopicCounts(topic, row[:-2], row[-2], row[-1]) for topic, row in rows],
    )
