"""Parsing schedule options: an interval such as 15m, or a cron expression."""

import re
from datetime import timedelta
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from dccc_core.errors import InputError
from flows.prefect_defaults import prefect

UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
MIN_INTERVAL = timedelta(seconds=10)


def parse_schedules(expressions: dict[str, str], timezone: str) -> dict[str, Any]:
    """Return a Prefect schedule for each deployment kind whose expression is not `off`."""
    try:
        ZoneInfo(timezone)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise InputError(
            f"--timezone: unknown time zone {timezone!r}. Use a name such as Europe/Berlin."
        ) from None
    return {
        kind: _parse_schedule(expression, timezone)
        for kind, expression in expressions.items()
        if expression != "off"
    }


def _parse_schedule(expression: str, timezone: str) -> Any:
    if match := re.fullmatch(r"(\d{1,5})([smhd])", expression):
        interval = timedelta(**{UNITS[match[2]]: int(match[1])})
        if interval < MIN_INTERVAL:
            raise InputError(f"A schedule's interval must be at least 10s; got {expression}.")
        return prefect.schedules.Interval(interval, timezone=timezone)
    try:
        return prefect.schedules.Cron(expression, timezone=timezone)
    except ValueError:
        raise InputError(
            f"Invalid schedule {expression!r}. Use an interval such as 15m, 6h or 1d, "
            "a cron expression such as '0 3 * * *', or off."
        ) from None
