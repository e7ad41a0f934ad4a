"""A corpus is a named collection of documents, with its own runs, artifacts and topics."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from sqlalchemy import insert, select

from dccc_core.errors import InputError
from storage.database import Database
from storage.errors import CorpusNotFoundError
from storage.migrate import open_database
from storage.schema import corpora

DEFAULT_CORPUS = "default"
MAX_NAME_LENGTH = 200


@dataclass(frozen=True)
class Corpus:
    database: Database
    id: int
    name: str


def list_corpus_names(database: Database) -> list[str]:
    with database.read() as connection:
        return sorted(connection.scalars(select(corpora.c.name)))


def find_corpus(database: Database, name: str) -> Corpus:
    """Return the corpus `name`, or raise CorpusNotFoundError."""
    with database.read() as connection:
        ids = {row.name: row.id for row in connection.execute(select(corpora))}
    if name in ids:
        return Corpus(database, ids[name], name)
    names = tuple(sorted(ids))
    listing = f" Its corpora are: {', '.join(names)}." if names else ""
    raise CorpusNotFoundError(f"{database.name} has no corpus '{name}'.{listing}", names)


@contextmanager
def open_corpus(store: str | None, corpus_name: str) -> Iterator[Corpus]:
    """Open the corpus for reading, without acquiring its write lock."""
    with closing(open_database(store)) as database:
        yield find_corpus(database, corpus_name)


def get_corpus_lock_name(corpus_name: str) -> str:
    return f"corpus {corpus_name}"


def ensure_corpus(database: Database, name: str) -> Corpus:
    """Return the corpus `name`, creating it if necessary. The caller must hold its lock."""
    if not name.strip() or not name.isprintable() or len(name) > MAX_NAME_LENGTH:
        raise InputError(
            f"A corpus name needs 1 to {MAX_NAME_LENGTH} printable characters; got {name[:40]!r}."
        )
    if name not in list_corpus_names(database):
        with database.write() as connection:
            connection.execute(insert(corpora).values(name=name))
    return find_corpus(database, name)
