"""Atomic writes of output files, which never overwrite a store or a source."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from dccc_core.errors import InputError
from storage.corpus import Corpus, find_corpus, list_corpus_names
from storage.documents.index import list_file_states

SQLITE_HEADER = b"SQLite format 3\0"


@contextmanager
def write_atomically(path: Path, corpus: Corpus) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` if the block succeeds."""
    if path.is_file():
        _check_overwritable(path.resolve(), corpus)
    # A device or a pipe, such as /dev/stdout, cannot be replaced.
    in_place = path.exists() and not path.is_file()
    target = path if in_place else path.resolve()
    temporary_path = target if in_place else target.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        file = temporary_path.open("wb")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    try:
        with file:
            if not in_place and target.exists():
                shutil.copymode(target, temporary_path)  # a private file must stay private
            yield file
        if not in_place:
            temporary_path.replace(target)
    finally:
        if not in_place:
            temporary_path.unlink(missing_ok=True)


def _check_overwritable(path: Path, corpus: Corpus) -> None:
    database = corpus.database
    if database.file and str(path) in (
        f"{database.file}{suffix}" for suffix in ("", "-wal", "-shm")
    ):
        raise InputError(f"{path} is the store. Choose another output path.")
    # Any SQLite file may be another store, or a source.
    with suppress(OSError), path.open("rb") as file:
        if file.read(len(SQLITE_HEADER)) == SQLITE_HEADER:
            raise InputError(f"{path} is a database. Choose another output path.")
    for corpus_name in list_corpus_names(database):
        owner = find_corpus(database, corpus_name)
        with database.read() as connection:
            names = [state.name for state in list_file_states(connection, owner) if state.records]
        if any(Path(name).resolve() == path for name in names if name.endswith(path.suffix)):
            raise InputError(
                f"{path} is among the sources of corpus '{corpus_name}'. Choose another path."
            )
