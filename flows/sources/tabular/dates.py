"""Date parsing that never guesses the order of day and month."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import get_args

from dccc_core.errors import InputError
from flows.sources.records import DateOrder

_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([./ -]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_YEAR_FIRST = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
_NUMBER = re.compile(r"\d+(\.\d+)?")
_BLANK = re.compile(r"#?n/?a|null|none|nan|nat|\\N|[0 :./–-]*", re.IGNORECASE)
_EXCEL_EPOCH = datetime(1899, 12, 30)
_ZONE_HOURS = {
    "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
    "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9,
}  # fmt: skip


class DateParser:
    """Parses one column. Any unambiguous date in it, such as 25/12/2024, sets the order."""

    def __init__(
        self, table: str, order: DateOrder | None, iter_values: Callable[[], Iterable[object]]
    ) -> None:
        self._table = table
        self._order = order
        self._iter_values = iter_values

    def __call__(self, value: object, location: str) -> datetime | None:
        """Return the time in UTC, or None for a blank. Raise ValueError for any other value."""
        if _BLANK.fullmatch(text := str(value).strip()):
            return None
        try:
            timestamp = value if isinstance(value, datetime) else self._parse_value(text, location)
            return to_utc(timestamp)
        except ArithmeticError, OSError:
            raise ValueError("out of range") from None

    def _parse_value(self, value: str, location: str) -> datetime:
        if _NUMBER.fullmatch(value):
            return _parse_number(value)
        with suppress(ValueError):
            return datetime.fromisoformat(value)
        if match := _YEAR_LAST.search(value):
            day, month, year = int(match[1]), int(match[3]), int(match[4])
            if day != month and self._resolve_order(match[0], location) == "mdy":
                day, month = month, day
            if year < 100:
                year += 2000 if year < 69 else 1900
            value = value.replace(match[0], date(year, month, day).isoformat())
        return _parse_text(_YEAR_FIRST.sub(r"\1-\2-\3 ", value))

    def _resolve_order(self, value: str, location: str) -> DateOrder:
        if self._order is None:
            orders = {order for cell in self._iter_values() if (order := _infer_order(cell))}
            if len(orders) != 1:
                cause = "mixes both orders" if orders else "has no unambiguous date"
                raise InputError(
                    f"{self._table}, {location}: {value} may have the day or the month first, and "
                    f"the column {cause}. Set --date-order dmy or --date-order mdy."
                )
            self._order = orders.pop()
        return self._order


def is_date(value: str) -> bool:
    for order in get_args(DateOrder):
        with suppress(ValueError):
            return DateParser("", order, tuple)(value, "") is not None
    return False


def to_utc(timestamp: datetime) -> datetime:
    return timestamp.astimezone(UTC) if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)


def _infer_order(value: object) -> DateOrder | None:
    if isinstance(value, str) and (match := _YEAR_LAST.search(value)):
        first, second = int(match[1]), int(match[3])
        if second <= 12 < first <= 31:
            return "dmy"
        if first <= 12 < second <= 31:
            return "mdy"
    return None


def _parse_number(value: str) -> datetime:
    """Parse a year, an Excel serial date, a compact timestamp or a Unix time, by digit count."""
    digits = len(value.partition(".")[0])
    if digits == 4:
        return datetime(int(value), 1, 1)
    if digits == 5:
        return _EXCEL_EPOCH + timedelta(seconds=round(float(value) * 86_400))
    if digits in (8, 10, 12, 14, 17):
        # As Unix times, values that start with 19 or 20 would be in 1976 or after 2030.
        with suppress(ValueError):
            if digits in (8, 14) or value.startswith(("19", "20")):
                return datetime.fromisoformat(f"{value[:8]}T{value[8:14]:0<6}")
    if digits in (9, 10, 12, 13, 16, 19):
        return datetime.fromtimestamp(float(value) / 1000 ** ((digits - 8) // 3), UTC)
    raise ValueError("not a time")


def _parse_text(value: str) -> datetime:
    from dateutil import parser

    def get_offset(zone: str | None, seconds: int | None) -> int | None:
        if zone and seconds is None and zone not in _ZONE_HOURS:
            raise ValueError("unknown time zone")
        return 3600 * _ZONE_HOURS[zone] if zone and seconds is None else seconds

    if len(value) > 100:
        raise ValueError("not a time")
    # dateutil reads GMT+2 in the POSIX way, as two hours behind.
    value = re.sub(r"(GMT|UTC)(?=[+-])", "", value)
    timestamp: datetime = parser.parse(value, default=datetime(4, 1, 1), tzinfos=get_offset)
    if timestamp.year == 4:
        raise ValueError("no year")
    return timestamp
