"""Topic sizes over time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flows.queries.results import RunResults

MAX_PERIODS = 60
# Each period's name, its datetime64 unit, and its length in that unit.
PERIODS = (
    ("hour", "h", 1),
    ("day", "D", 1),
    ("week", "D", 7),
    ("month", "M", 1),
    ("quarter", "M", 3),
    ("year", "Y", 1),
    ("decade", "Y", 10),
    ("two centuries", "Y", 200),
)
OUTLIER_QUANTILE = 0.01


@dataclass(frozen=True)
class Timeline:
    period: str
    starts: list[str]  # of each period, in UTC
    counts: NDArray[np.intp]  # shape (n_topics + 1, n_periods); the last row is unassigned
    undated_count: int
    outlier_count: int  # documents dated so far from the rest that they would empty the chart

    @property
    def ticks(self) -> list[int]:
        """The y-axis ticks: round numbers from 0 to at least the tallest column."""
        peak = int(self.counts.sum(axis=0).max())
        magnitude = 10 ** max(0, len(str(peak)) - 2)
        step = next(s * magnitude for s in (1, 2, 5, 10, 20) if peak <= 5 * s * magnitude)
        return list(range(0, peak + step, step))


def build_timeline(results: RunResults) -> Timeline | None:
    """Count documents by topic and period, or return None if no document has a date."""
    seconds = results.load_times()
    has_date = ~np.isnan(seconds)
    if not has_date.any():
        return None
    low, high = np.quantile(
        seconds[has_date], [OUTLIER_QUANTILE, 1 - OUTLIER_QUANTILE], method="nearest"
    )
    is_displayed = (
        (seconds >= 2 * low - high) & (seconds <= 2 * high - low) if high > low else has_date
    )
    timestamps = np.floor(seconds[is_displayed]).astype(np.int64).astype("datetime64[s]")
    time_range = np.array([timestamps.min(), timestamps.max()])
    name, unit, span = next(
        p for p in PERIODS if np.ptp(_compute_period_indices(time_range, *p[1:])) < MAX_PERIODS
    )
    first, last = _compute_period_indices(time_range, unit, span).tolist()
    counts = np.zeros((len(results.topics) + 1, last - first + 1), np.intp)
    np.add.at(
        counts,
        (
            results.compute_topic_ranks()[is_displayed],
            _compute_period_indices(timestamps, unit, span) - first,
        ),
        1,
    )
    starts = (np.arange(first, last + 1) * span - _get_week_offset(span)).astype(
        f"datetime64[{unit}]"
    )
    labels = [f"{s}:00".replace("T", " ") if unit == "h" else str(s) for s in starts]
    return Timeline(
        name, labels, counts, int((~has_date).sum()), int((has_date & ~is_displayed).sum())
    )


def _compute_period_indices(
    timestamps: NDArray[np.datetime64], unit: str, span: int
) -> NDArray[np.int64]:
    return (
        timestamps.astype(f"datetime64[{unit}]").astype(np.int64) + _get_week_offset(span)
    ) // span


def _get_week_offset(span: int) -> int:
    """Return the offset in days that starts weeks on Monday; the Unix epoch is a Thursday."""
    return 3 if span == 7 else 0
