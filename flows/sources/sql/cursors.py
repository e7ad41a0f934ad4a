"""The high-water mark of a cursor column, for incremental reads with an overlap window."""

import json
import math
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

from sqlalchemy import ColumnElement, column, literal, or_

from dccc_core.errors import InputError
from flows.sources.records import Cursor
from flows.sources.tabular.dates import to_utc

_OVERLAP_SECONDS = 3600
_OVERLAP_NUMBERS = 1000
_DAY = timedelta(days=1)  # more than any time zone's offset


class HighWaterMark:
    """The greatest value seen in a cursor column."""

    def __init__(self, name: str, saved: str | None) -> None:
        self.name = name
        self._now = datetime.now(UTC)
        self._kind = ""
        self._maximum: Any = None
        saved_name, kind, value = json.loads(saved) if saved else ("", "", "")
        if saved_name == name and kind:
            self._kind = kind
            self._maximum = int(value) if kind == "number" else datetime.fromisoformat(value)
        self._partial = self._maximum is not None

    def build_filter(self, overlap: float | None) -> ColumnElement[bool] | None:
        """Return a filter for rows in the overlap window or with no value, or None for all."""
        if self._maximum is None:
            return None
        cursor_column: ColumnElement[Any] = column(self.name)
        try:
            bound = self._compute_lower_bound(overlap)
        except OverflowError:
            return None
        blank = [cursor_column == ""] if self._kind == "text" else []
        return or_(cursor_column >= literal(bound), cursor_column.is_(None), *blank)

    def update_maximum(self, value: object) -> None:
        if value is None or value == "":
            return
        kind, number_or_time = self._parse_value(value)
        if self._kind not in ("", kind):
            raise InputError(
                f"The cursor column {self.name!r} mixes types. Pick another with --cursor."
            )
        if number_or_time is not None and (self._maximum is None or number_or_time > self._maximum):
            self._kind, self._maximum = kind, number_or_time

    def to_cursor(self) -> Cursor:
        return Cursor(json.dumps([self.name, self._kind, str(self._maximum)]), self._partial)

    def _compute_lower_bound(self, overlap: float | None) -> object:
        if self._kind == "number":
            return self._maximum - math.ceil(_OVERLAP_NUMBERS if overlap is None else overlap)
        window = timedelta(seconds=_OVERLAP_SECONDS if overlap is None else overlap)
        timestamp = self._maximum - window
        if self._kind == "text":
            # A bare date sorts before every ISO format of the days that follow it.
            return (timestamp - _DAY).date().isoformat()
        if self._kind == "date":
            return timestamp.date()
        return timestamp if self._kind == "instant" else timestamp.replace(tzinfo=None)

    def _parse_value(self, value: object) -> tuple[str, int | datetime | None]:
        if isinstance(value, int | float | Decimal):
            return "number", math.floor(value) if math.isfinite(value) else None
        if isinstance(value, datetime):
            return "instant" if value.tzinfo else "local", self._clamp_time(value)
        if isinstance(value, date):
            return "date", self._clamp_time(datetime(value.year, value.month, value.day))
        if isinstance(value, str) and value[4:5] == "-":
            with suppress(ValueError):
                return "text", self._clamp_time(datetime.fromisoformat(value))
        raise InputError(
            f"The cursor column {self.name!r} holds values that are neither numbers nor ISO times. "
            "Pick another with --cursor."
        )

    def _clamp_time(self, timestamp: datetime) -> datetime | None:
        """Clamp `timestamp` to now: a future mark would exclude the rows that arrive before it."""
        timestamp = to_utc(timestamp)
        return None if timestamp > self._now + _DAY else min(timestamp, self._now)
