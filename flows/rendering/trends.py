"""Text forms of trends, shared by the terminal, the report and the Prefect UI."""

from datetime import datetime, timedelta

_BARS = "▁▂▃▄▅▆▇█"


def render_sparkline(series: list[int]) -> str:
    peak = max([*series, 1])
    return "".join(_BARS[round(count / peak * (len(_BARS) - 1))] for count in series)


def format_period(start: str, end: str) -> str:
    """Format ISO 8601 bounds as inclusive dates, or as times if the period is not whole days."""
    start_time, end_time = datetime.fromisoformat(start), datetime.fromisoformat(end)
    if start_time.hour or end_time.hour:
        return f"{start_time:%Y-%m-%d %H:%M} to {end_time:%Y-%m-%d %H:%M} UTC"
    first_day, last_day = start_time.date(), end_time.date() - timedelta(days=1)
    return str(first_day) if first_day == last_day else f"{first_day} to {last_day}"


def format_expected(expected: float | None) -> str:
    if expected is None:
        return ""
    return f"{expected:,.0f}" if expected >= 10 else f"{expected:.1f}"


def format_change(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio - 1:+,.0%}"
