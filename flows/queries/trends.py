"""Each topic's observed and expected document count in the latest period."""

import math
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from dccc_core.errors import InputError
from dccc_core.topics import periods as period_rules
from dccc_core.topics.periods import N_BASELINE_PERIODS, N_SERIES_PERIODS, Periods, parse_period
from dccc_core.topics.spikes import Forecast, detect_spikes, estimate_growth
from flows.queries.document_filter import resolve_column
from flows.queries.results import load_results
from flows.queries.topics import list_topics
from storage.corpus import Corpus
from storage.results.dated_assignments import (
    DatedAssignments,
    list_newest_times,
    load_dated_assignments,
)
from storage.results.documents import list_metadata_columns
from storage.runs import Run

DEFAULT_PERIOD = "7d"
MAX_VALUES = 50
MAX_EXAMPLES = 3
EXAMPLE_CHARACTERS = 300
# With fewer topics, a column value's own growth cannot be told from a spike.
_MIN_TOPICS_FOR_GROWTH = 2


class NoTimesError(InputError):
    """No document has a time."""


@dataclass(frozen=True)
class Example:
    id: str
    text: str


@dataclass(frozen=True)
class Trend:
    """One row of `dccc trends`. The field names are the JSON keys."""

    topic_id: int
    topic_name: str
    value: str | None  # of the column that the trends are grouped by
    observed: int
    expected: float | None  # None without history
    ratio: float | None
    p_value: float | None
    spike: bool
    start: str  # ISO 8601, in UTC
    end: str  # exclusive
    series: list[int]  # the counts of consecutive periods; the last is `observed`
    examples: list[Example] = field(default_factory=list)


@dataclass(frozen=True)
class Trends:
    periods: Periods
    rows: list[Trend]  # spikes first, then by excess over the expected count
    notes: list[str]

    @property
    def spikes(self) -> list[Trend]:
        return [row for row in self.rows if row.spike]


def compute_trends(
    corpus: Corpus,
    run: Run,
    period: str = DEFAULT_PERIOD,
    by: str | None = None,
    *,
    with_examples: bool = True,
) -> Trends:
    """Return a row per topic, or per topic and value of the metadata column `by`."""
    length = parse_period(period)
    periods, notes = _find_periods(corpus, run, length)
    with corpus.database.read() as connection:
        by = None if by is None else resolve_column(list_metadata_columns(connection, run), by)
        dated = load_dated_assignments(
            connection, run, periods.earliest_time, periods.latest_time, by
        )
    topics = list_topics(corpus, run)
    lags = periods.compute_lags(dated.times)
    values, cells = _assign_cells(dated, [topic.id for topic in topics], lags == 0)
    if len(dated.values) > len(values):
        notes.append(f"Only the {MAX_VALUES} most frequent values of '{by}' are listed.")
    shape = len(values), len(topics)
    counts = _count_cells(cells, lags, (*shape, N_BASELINE_PERIODS + 1))
    series_indices = periods.compute_series_indices(dated.times)
    series = _count_cells(cells, series_indices, (*shape, N_SERIES_PERIODS))
    series = series[..., int(series.any(axis=(0, 1)).argmax()) :]
    if not counts[..., 1:].any():
        notes.append(
            "There is no expected count: no document is dated in the same part of the week "
            f"in the {N_BASELINE_PERIODS} periods before."
        )

    is_listed = counts.any(axis=2) | (by is None)
    bounds = _format_time(periods.start), _format_time(periods.end)
    row_by_cell = {}
    for value_index, forecast in enumerate(_forecast_values(counts, int(is_listed.sum()))):
        for index in np.flatnonzero(is_listed[value_index]).tolist():
            topic_series = series[value_index, index].tolist()
            row_by_cell[value_index * len(topics) + index] = Trend(
                topics[index].id,
                topics[index].name,
                values[value_index],
                topic_series[-1],
                *_summarize_forecast(forecast, index, topic_series[-1]),
                *bounds,
                topic_series,
            )
    if with_examples:
        for cell, examples in _load_examples(corpus, run, dated, cells, lags == 0).items():
            row_by_cell[cell] = replace(row_by_cell[cell], examples=examples)
    return Trends(periods, sorted(row_by_cell.values(), key=_compute_sort_key), notes)


def find_trends(corpus: Corpus, run: Run, *, with_examples: bool = True) -> Trends | None:
    """Return the trends of the default period, or None if no document has a time."""
    try:
        return compute_trends(corpus, run, with_examples=with_examples)
    except NoTimesError:
        return None


def _find_periods(corpus: Corpus, run: Run, length: int) -> tuple[Periods, list[str]]:
    """Return the periods, and a note if the newest documents are ignored as misdated."""
    limit = period_rules.MAX_OUTLIERS + 1
    with corpus.database.read() as connection:
        newest_times = times = list_newest_times(connection, run, limit)
        if not times:
            raise NoTimesError(
                f"Trends need dates, and no document of corpus '{corpus.name}' has one. "
                "Name the date column: `dccc run SOURCE --time COLUMN`."
            )
        # Placeholders such as 9999-12-31 can be too many for `find_latest_time`.
        if times[0] > (max_time := run.started_at + 366 * period_rules.DAY):
            times = list_newest_times(connection, run, limit, max_time) or times
    latest_time = period_rules.find_latest_time(times, length)
    note = (
        f"Documents dated after {_format_time(latest_time)[:10]} are ignored, "
        "because they are far from all others."
    )
    return Periods(length, latest_time), [note] if latest_time < newest_times[0] else []


def _assign_cells(
    dated: DatedAssignments, topic_ids: list[int], is_latest: NDArray[np.bool_]
) -> tuple[list[str | None], NDArray[np.intp]]:
    """Return the listed values, and each document's flat index into (values, topics), or -1."""
    value_sizes = np.bincount(dated.value_indices[is_latest], minlength=len(dated.values))
    listed = np.argsort(-value_sizes, kind="stable")[:MAX_VALUES]
    value_ranks = np.full(len(dated.values), -1)
    value_ranks[listed] = np.arange(len(listed))
    # Topic id -1 selects the last item, which stays -1.
    topic_ranks = np.full(max(topic_ids) + 2, -1)
    topic_ranks[topic_ids] = np.arange(len(topic_ids))
    rows, columns = value_ranks[dated.value_indices], topic_ranks[dated.topic_ids]
    cells = np.where((rows >= 0) & (columns >= 0), rows * len(topic_ids) + columns, -1)
    return [dated.values[index] for index in listed], cells


def _count_cells(
    cells: NDArray[np.intp], period_indices: NDArray[np.intp], shape: tuple[int, ...]
) -> NDArray[np.intp]:
    flat_indices = (cells * shape[-1] + period_indices)[(cells >= 0) & (period_indices >= 0)]
    return np.bincount(flat_indices, minlength=math.prod(shape)).reshape(shape)


def _forecast_values(counts: NDArray[np.intp], n_tests: int) -> list[Forecast | None]:
    """Forecast each column value by its own history. `counts` is (values, topics, lags)."""
    total = counts.sum(axis=0)
    total_history = total[:, 1:][:, total[:, 1:].any(axis=0)]
    forecasts = []
    for value_counts in counts:
        observed, history = value_counts[:, 0], value_counts[:, 1:]
        growth = None
        if total_history.size and 0 < history.any(axis=1).sum() < _MIN_TOPICS_FOR_GROWTH:
            growth = estimate_growth(total[:, 0], total_history.mean(axis=1))
            # `detect_spikes` averages over the periods in which this value has documents.
            growth *= history.any(axis=0).sum() / total_history.shape[1]
        forecasts.append(detect_spikes(observed, history, n_tests=n_tests, growth=growth))
    return forecasts


def _summarize_forecast(
    forecast: Forecast | None, index: int, observed: int
) -> tuple[float | None, float | None, float | None, bool]:
    """Return the `expected`, `ratio`, `p_value` and `spike` of one row."""
    if forecast is None:
        return None, None, None, False
    expected = float(forecast.expected[index])
    ratio = round(observed / expected, 2) if expected else None
    p_value = float(f"{forecast.p_values[index]:.3g}")
    return round(expected, 1), ratio, p_value, bool(forecast.is_spike[index])


def _compute_sort_key(row: Trend) -> tuple[bool, float, int]:
    return not row.spike, (row.expected or 0) - row.observed, row.topic_id


def _load_examples(
    corpus: Corpus,
    run: Run,
    dated: DatedAssignments,
    cells: NDArray[np.intp],
    is_latest: NDArray[np.bool_],
) -> dict[int, list[Example]]:
    """Return, by cell, the last added documents of its more confident half: they share shards."""
    rows = np.flatnonzero(is_latest & (cells >= 0))
    if not len(rows):
        return {}
    rows = rows[np.lexsort((-dated.confidences[rows], cells[rows]))]
    results, indices_by_cell = load_results(corpus, run), {}
    for group in np.split(rows, np.flatnonzero(np.diff(cells[rows])) + 1):
        confident = dated.numbers[group[: max(MAX_EXAMPLES, len(group) // 2)]]
        numbers = np.sort(confident)[::-1][:MAX_EXAMPLES]
        indices_by_cell[int(cells[group[0]])] = np.searchsorted(results.snapshot.numbers, numbers)
    excerpts = results.load_excerpts(np.concatenate(list(indices_by_cell.values())))
    return {
        cell: [
            Example(excerpts[index].id, excerpts[index].display_text[:EXAMPLE_CHARACTERS])
            for index in indices
        ]
        for cell, indices in indices_by_cell.items()
    }


def _format_time(seconds: float) -> str:
    """Format a Unix time, clamped to the years that `datetime` supports."""
    epoch = datetime(1970, 1, 1, tzinfo=UTC)
    return (epoch + timedelta(seconds=min(max(seconds, -62e9), 253_402_300_799))).isoformat()
