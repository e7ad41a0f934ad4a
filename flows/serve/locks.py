"""Non-blocking use of the store's locks."""

from collections.abc import Iterator
from contextlib import contextmanager

from dccc_core.errors import InputError
from storage.corpus import Corpus, get_corpus_lock_name
from storage.database import Database
from storage.locks import acquire_lock


@contextmanager
def acquire_serve_lock(database: Database) -> Iterator[None]:
    def raise_already_served() -> None:
        raise InputError(
            f"Another `dccc serve` is serving {database.name}, with all its corpora. "
            "Add a source with `dccc run SOURCE`."
        )

    with acquire_lock(database, "serve", raise_already_served):
        yield


def is_corpus_locked(corpus: Corpus) -> bool:
    def raise_would_block() -> None:
        raise BlockingIOError

    try:
        with acquire_lock(corpus.database, get_corpus_lock_name(corpus.name), raise_would_block):
            return False
    except BlockingIOError:
        return True
