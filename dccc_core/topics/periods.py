"""The latest period of a series of Unix times, and the earlier periods that it is compared with."""

import math
import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dccc_core.errors import InputError

HOUR, DAY, WEEK = 3600, 86_400, 604_800
MAX_PERIOD_DAYS = 366
N_BASELINE_PERIODS = 8
N_SERIES_PERIODS = 12
# Up to this many of the newest times are ignored if a long gap precedes them, as mistyped dates.
MAX_OUTLIERS = 4
_MIN_OUTLIER_GAP_PERIODS = 4


def parse_period(period: str) -> int:
    """Return the seconds in `period`, such as "12h", "7d" or "4w"."""
    match = re.fullmatch(r"([0-9]{1,5})([hdw])", str(period).strip().lower())
    seconds = int(match[1]) * {"h": HOUR, "d": DAY, "w": WEEK}[match[2]] if match else 0
    if not 0 < seconds <= MAX_PERIOD_DAYS * DAY:
        raise InputError(
            "period must be a number of hours, days or weeks, such as 12h, 7d or 4w, "
            f"from 1h to {MAX_PERIOD_DAYS}d; got {period!r}."
        )
    return seconds


def find_latest_time(newest_times: list[float], length: int) -> float:
    """Return the newest time that is no outlier, of `MAX_OUTLIERS` + 1 times, newest first."""
    if len(newest_times) > MAX_OUTLIERS:
        for index in range(MAX_OUTLIERS, 0, -1):
            gap = newest_times[index - 1] - newest_times[index]
            if gap > _MIN_OUTLIER_GAP_PERIODS * max(length, WEEK):
                return newest_times[index]
    return newest_times[0]


@dataclass(frozen=True)
class Periods:
    """The period of `length` seconds that ends with the UTC day, or hour, of `latest_time`."""

    length: int
    latest_time: float

    @property
    def end(self) -> int:
        unit = HOUR if self.length % DAY else DAY
        return (math.floor(self.latest_time / unit) + 1) * unit

    @property
    def start(self) -> int:
        return self.end - self.length

    @property
    def stride(self) -> int:
        """The distance between baseline periods: whole weeks, so that the weekdays match."""
        return math.ceil(self.length / WEEK) * WEEK

    @property
    def earliest_time(self) -> int:
        """The earliest time in any baseline or series period."""
        return self.start - max(
            N_BASELINE_PERIODS * self.stride, (N_SERIES_PERIODS - 1) * self.length
        )

    def compute_lags(self, times: NDArray[np.float64]) -> NDArray[np.intp]:
        """Return 0 for a time in the latest period, n for the nth baseline period, else -1.

        Each baseline period is truncated like the latest one, which may be unfinished.
        """
        strides, offsets = np.divmod(times - self.start, self.stride)
        is_included = (offsets <= self.latest_time - self.start) & (strides >= -N_BASELINE_PERIODS)
        return np.where(is_included & (strides <= 0), -strides, -1).astype(np.intp)

    def compute_series_indices(self, times: NDArray[np.float64]) -> NDArray[np.intp]:
        """Return each time's index among the last `N_SERIES_PERIODS` periods, or -1."""
        indices = ((times - self.start) // self.length).astype(np.intp) + N_SERIES_PERIODS - 1
        return np.where((indices >= 0) & (indices < N_SERIES_PERIODS), indices, -1)
