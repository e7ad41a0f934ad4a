"""The tables that a corpus has been loaded into. At most one is active, and follows the corpus."""

import secrets
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, delete, insert, select

from storage.corpus import Corpus
from storage.schema import destinations


@dataclass(frozen=True)
class SavedDestination:
    """A row of the `destinations` table."""

    location: str  # a URL without a password
    table_name: str
    owner: str  # a random token, which all rows of a corpus share
    is_active: bool = False
    is_written: bool = False  # a load has started, so the table may hold rows
    store_directory: str | None = None  # that of a SQLite store, to follow a move


def list_destinations(connection: Connection, corpus: Corpus) -> list[SavedDestination]:
    query = select(*(destinations.c[name] for name in SavedDestination.__annotations__))
    query = query.where(destinations.c.corpus_id == corpus.id)
    rows = connection.execute(query.order_by(destinations.c.location, destinations.c.table_name))
    return [SavedDestination(*row) for row in rows]


def replace_destinations(
    connection: Connection, corpus: Corpus, saved: list[SavedDestination]
) -> None:
    connection.execute(delete(destinations).where(destinations.c.corpus_id == corpus.id))
    for destination in saved:
        connection.execute(insert(destinations).values(corpus_id=corpus.id, **asdict(destination)))


def get_owner(saved: list[SavedDestination]) -> str:
    """Return the corpus's token, or a new one if it has had no destination."""
    return saved[0].owner if saved else secrets.token_hex(8)
