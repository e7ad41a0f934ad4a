"""Chooses and saves a corpus's destination.

It is not a field of `Settings`: a change must not refit, and a rollback must not undo it.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace

from dccc_core.errors import InputError
from flows.destinations.connections import is_missing_file, resolve_location
from flows.destinations.records import NO_DESTINATION, Destination, LoadError
from flows.destinations.tables import DestinationTable, open_table
from storage.corpus import Corpus
from storage.destinations import (
    SavedDestination,
    get_owner,
    list_destinations,
    replace_destinations,
)
from storage.locks import acquire_lock

# The default columns of `dccc export`, with their kinds.
COLUMN_KINDS = {
    "id": "text",
    "topic_id": "integer",
    "topic_name": "text",
    "confidence": "float",
    "decided_by": "text",
    "run_id": "integer",
}
_SQLITE_PREFIX = "sqlite:///"


def lock_destinations(corpus: Corpus) -> AbstractContextManager[None]:
    """Serialize loads. A rename or an export loads without holding the corpus lock."""
    return acquire_lock(corpus.database, f"load {corpus.name}")


def read_destinations(corpus: Corpus) -> list[SavedDestination]:
    """Return the saved destinations, at their current locations."""
    with corpus.database.read() as connection:
        return [_relocate_file(corpus, saved) for saved in list_destinations(connection, corpus)]


def get_active_destination(corpus: Corpus | None) -> Destination | None:
    saved = read_destinations(corpus) if corpus else []
    return next((to_destination(item) for item in saved if item.is_active), None)


def to_destination(saved: SavedDestination) -> Destination:
    return Destination(saved.location, saved.table_name)


def choose_destination(
    corpus: Corpus | None, location: str | None, table: str | None
) -> Destination | None:
    """Return the saved destination with `location` and `table` applied. None changes nothing."""
    active = get_active_destination(corpus)
    if location == NO_DESTINATION and table is None:
        return None
    if location is None and table is None:
        return active
    if location == NO_DESTINATION or (location is None and not active):
        raise InputError("--destination-table needs a database. Name it with --destination URL.")
    if table is None and not active:
        raise InputError("--destination needs a table. Name it with --destination-table NAME.")
    changes = {"location": location and resolve_location(location), "table": table}
    values = {name: value for name, value in changes.items() if value is not None}
    return replace(active, **values) if active else Destination(**values)


def check_destination(corpus: Corpus | None, location: str | None, table: str | None) -> None:
    """Refuse a new destination that is invalid or has another owner. An outage is no error yet."""
    destination = choose_destination(corpus, location, table)
    if destination in (None, get_active_destination(corpus)):
        return
    assert destination is not None
    if not is_missing_file(destination):
        owner = get_owner(read_destinations(corpus) if corpus else [])
        with suppress(LoadError), open_table(destination, owner) as opened:
            opened.check_columns(COLUMN_KINDS)


@contextmanager
def use_destination(corpus: Corpus, location: str | None, table: str | None) -> Iterator[None]:
    """Save the requested destination, and restore the previous one if the run is refused."""
    previous = get_active_destination(corpus)
    destination = choose_destination(corpus, location, table)
    if destination == previous:
        yield
        return
    _activate_destination(corpus, destination)
    try:
        yield
    except InputError:
        _activate_destination(corpus, previous)
        raise


@contextmanager
def open_for_writing(corpus: Corpus, destination: Destination) -> Iterator[DestinationTable]:
    """Open the table in one transaction, after recording that `forget` must reach it."""
    with lock_destinations(corpus):
        saved = _add_destination(corpus, read_destinations(corpus), destination)
        index = list(map(to_destination, saved)).index(destination)
        if not saved[index].is_written:
            with open_table(destination, saved[index].owner):  # raises if unreachable or foreign
                saved[index] = replace(saved[index], is_written=True)
        # Outside the table's transaction, because the destination may be the store's own file.
        _save_destinations(corpus, saved)
        with open_table(destination, saved[index].owner) as table:
            yield table


def _activate_destination(corpus: Corpus, destination: Destination | None) -> None:
    with lock_destinations(corpus):
        saved = read_destinations(corpus)
        saved = _add_destination(corpus, saved, destination) if destination else saved
        saved = [replace(item, is_active=to_destination(item) == destination) for item in saved]
        _save_destinations(corpus, [item for item in saved if item.is_active or item.is_written])


def _add_destination(
    corpus: Corpus, saved: list[SavedDestination], destination: Destination
) -> list[SavedDestination]:
    if destination in map(to_destination, saved):
        return saved
    new = SavedDestination(destination.location, destination.table, get_owner(saved))
    return [*saved, _relocate_file(corpus, new)]


def _save_destinations(corpus: Corpus, saved: list[SavedDestination]) -> None:
    with corpus.database.read() as connection:
        if saved == list_destinations(connection, corpus):
            return
    with corpus.database.write() as connection:
        replace_destinations(connection, corpus, saved)


def _relocate_file(corpus: Corpus, saved: SavedDestination) -> SavedDestination:
    """Follow a SQLite destination that was moved or copied together with the store."""
    if not (corpus.database.file and saved.location.startswith(_SQLITE_PREFIX)):
        return saved
    directory = corpus.database.file.resolve().parent
    former = f"{resolve_location(f'{_SQLITE_PREFIX}{saved.store_directory or directory}')}/"
    current = f"{resolve_location(f'{_SQLITE_PREFIX}{directory}')}/"
    if saved.location.startswith(former):
        moved = replace(saved, location=current + saved.location.removeprefix(former))
        saved = saved if is_missing_file(to_destination(moved)) else moved
    return replace(saved, store_directory=str(directory))
