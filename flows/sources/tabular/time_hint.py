"""Finds a column of dates to suggest, in a table that has no time column."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice

from flows.sources.tabular.dates import is_date

MAX_CHECKED_VALUES = 5
_DATE = re.compile(
    r"\d{4} ?[-/.年년] ?\d\d? ?[-/.月월]|\d\d?[-/.]\d\d?[-/.]\d\d|\d[ -/][A-Za-z]{3,9}[ -/]\d\d"
    r"|[A-Za-z]{3,9} \d\d?,? \d{4}"
)
_CREATION_NAME = re.compile(r"creat|open|submit|receiv|sent|erstellt|创建", re.IGNORECASE)
_TIME_NAME = re.compile(r"date|time|_at$|^ts$|created|datum|时间|日期", re.IGNORECASE)


def suggest_time_column(sample: Mapping[str, Sequence[str]]) -> str | None:
    """Return a column of `sample` that holds dates, preferring a creation date."""
    names = [name for name, values in sample.items() if _has_dates(name, values)]
    return max(names, key=lambda name: bool(_CREATION_NAME.search(name)), default=None)


def _has_dates(name: str, values: Sequence[str]) -> bool:
    def has_date_form(value: str) -> bool:
        # Any large number parses as a Unix time, so a number needs the name as evidence.
        is_timestamp = value.isdigit() and len(value) >= 8 and _TIME_NAME.search(name)
        return len(value) <= 40 and bool(is_timestamp or _DATE.search(value))

    checked = list(islice(filter(None, values), MAX_CHECKED_VALUES))
    return bool(checked) and all(has_date_form(value) and is_date(value) for value in checked)
