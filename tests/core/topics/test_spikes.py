import numpy as np
import pytest

from dccc_core.errors import InputError
from dccc_core.topics.periods import DAY, HOUR, WEEK, Periods, find_latest_time, parse_period
from dccc_core.topics.spikes import detect_spikes


def list_spikes(observed, history):
    return np.flatnonzero(detect_spikes(np.array(observed), np.array(history)).is_spike).tolist()


@pytest.mark.parametrize("n_topics", [2, 20, 77])
def test_tripled_topic_is_flagged_and_false_alarms_are_rare(n_topics):
    rng = np.random.default_rng(n_topics)
    hit_count = false_alarm_count = 0
    for _ in range(100):
        rates = np.r_[20, rng.lognormal(3, 1, n_topics - 1)]
        counts = rng.poisson(rates[:, None] * 1.05 ** np.arange(-8, 1))
        false_alarm_count += len(list_spikes(counts[:, -1], counts[:, :-1]))
        counts[0, -1] = rng.poisson(60)
        hit_count += 0 in list_spikes(counts[:, -1], counts[:, :-1])

    assert hit_count >= 90
    assert false_alarm_count < 10


@pytest.mark.parametrize(
    ("observed", "expected_spikes"),
    [
        ([3000, 300, 300], []),  # overall growth
        ([3000, 100, 100], [0]),  # the dominant topic triples
        ([100, 100, 100], []),  # the dominant topic falls
        ([200, 20, 100], []),  # a holiday, on which one topic holds
        ([0, 0, 0], []),
    ],
)
def test_spike_is_relative_to_the_other_topics(observed, expected_spikes):
    assert list_spikes(observed, [[1000] * 8, [100] * 8, [100] * 8]) == expected_spikes


def test_volatile_topic_needs_a_larger_rise():
    history = [[20] * 8, [5, 45, 10, 35, 2, 40, 8, 15], *[[20] * 8] * 10]

    assert list_spikes([60, 60, *[20] * 10], history) == [0]


def test_past_spike_does_not_hide_the_next():
    history = [[20, 20, 200, 20, 20, 20], *[[20] * 6] * 4]

    assert list_spikes([60, 20, 20, 20, 20], history) == [0]


def test_empty_periods_are_ignored():
    forecast = detect_spikes(np.array([20, 10]), np.array([[0, 20, 20], [0, 10, 10]]))

    assert forecast.expected == pytest.approx([20, 10])
    assert detect_spikes(np.array([20, 10]), np.zeros((2, 8), int)) is None


def test_baseline_has_the_same_weekday_and_hours_as_an_unfinished_day():
    day = 1000 * DAY
    times = day + np.array(
        [HOUR, HOUR - DAY, HOUR - WEEK, 13 * HOUR - WEEK, HOUR - 9 * WEEK], float
    )

    assert Periods(DAY, day + 12 * HOUR).compute_lags(times).tolist() == [0, -1, 1, -1, -1]


def test_isolated_late_times_are_ignored():
    assert find_latest_time([900 * DAY, 500 * DAY, 3 * DAY, 2 * DAY, DAY], WEEK) == 3 * DAY
    assert find_latest_time([9 * DAY, 4 * DAY, 3 * DAY, 2 * DAY, DAY], WEEK) == 9 * DAY


@pytest.mark.parametrize("period", ["", "7", "0d", "-1d", "1m", "367d", "1.5d", None])
def test_invalid_period_is_refused(period):
    with pytest.raises(InputError, match="such as 12h, 7d or 4w"):
        parse_period(period)
