"""What to select from a run's documents, and its validation against that run."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time

from dccc_core.errors import InputError
from storage.database import Transaction
from storage.results.documents import NO_TOPIC, Conditions, list_metadata_columns
from storage.results.topic_lookup import TopicLookup
from storage.runs import Run

UNASSIGNED = "unassigned"
SECONDS_PER_DAY = 86_400


@dataclass(frozen=True)
class DocumentFilter:
    """A document must satisfy every field that is set."""

    topic: int | str | None = None  # the id or name of a topic or a parent, or "unassigned"
    # A value, or a list of alternatives, by metadata column. None and "" select blank cells.
    where: Mapping[str, object] = field(default_factory=dict)
    search: str | None = None
    similar_to: str | int | None = None  # a document id
    # Inclusive, and in UTC unless they have a time zone. A date stands for its whole day.
    since: str | date | None = None
    until: str | date | None = None

    @property
    def is_ranked(self) -> bool:
        return self.search is not None or self.similar_to is not None


def resolve_conditions(transaction: Transaction, run: Run, selection: DocumentFilter) -> Conditions:
    """Return the part of `selection` that the database evaluates."""
    start = None if selection.since is None else _parse_period("since", selection.since)[0]
    stop = None if selection.until is None else _parse_period("until", selection.until)[1]
    if start is not None and stop is not None and start >= stop:
        raise InputError(f"since ({selection.since}) is after until ({selection.until}).")
    columns = list_metadata_columns(transaction, run) if selection.where else []
    metadata = tuple(
        (resolve_column(columns, name), _format_values(name, values))
        for name, values in selection.where.items()
    )
    topic = selection.topic
    topic_ids = None if topic is None else _resolve_topic(transaction, run, str(topic))
    return Conditions(topic_ids, metadata, start, stop)


def resolve_column(columns: Sequence[str], name: str) -> str:
    """Return the item of `columns` that equals `name`, ignoring case if none does exactly."""
    by_name = {column.casefold(): column for column in columns}
    if column := name if name in columns else by_name.get(name.casefold()):
        return column
    listing = f"The stored ones are: {', '.join(columns)}." if columns else "None is stored."
    raise InputError(
        f"There is no metadata column {name!r}. {listing} "
        "Store columns with `dccc run SOURCE --metadata A,B`."
    )


def sanitize_text(value: object) -> str:
    """Return `value` as text that both databases accept: no surrogates and no NUL."""
    return str(value).encode(errors="replace").decode().replace("\0", "?")


def _format_values(name: str, values: object) -> tuple[str, ...]:
    items = values if isinstance(values, list | tuple | set) else [values]
    if not items:
        raise InputError(f"where[{name!r}] needs at least one value.")
    return tuple("" if item is None else sanitize_text(item).strip() for item in items)


def _resolve_topic(transaction: Transaction, run: Run, topic: str) -> tuple[int, ...]:
    lookup = TopicLookup(transaction, run)
    if topic.casefold() == UNASSIGNED and lookup.find_topic(topic) is None:
        return (NO_TOPIC,)
    topic_id = lookup.get_topic(topic).id
    return tuple(item.id for item in lookup.topics if topic_id in (item.id, item.parent_id))


def _parse_period(parameter: str, value: str | date) -> tuple[float, float]:
    """Return the Unix times at which the day or instant `value` starts, and just after its end."""
    if isinstance(value, str):
        for parse in date.fromisoformat, datetime.fromisoformat:
            with suppress(ValueError):
                return _parse_period(parameter, parse(value))
    if isinstance(value, datetime):
        seconds = (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
        return seconds, seconds + 1e-6
    if isinstance(value, date):
        seconds = datetime.combine(value, time(), UTC).timestamp()
        return seconds, seconds + SECONDS_PER_DAY
    raise InputError(
        f"{parameter} must be a date such as 2025-03-31 or 2025-03-31T14:00+01:00; got {value!r}."
    )
