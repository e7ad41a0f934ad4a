"""Queries that match reread records and relocated files to their stored rows."""

from sqlalchemy import Connection, select

from storage.corpus import Corpus
from storage.documents.index import Changes, FileState, Version, apply_changes
from storage.schema import documents


def list_file_versions(connection: Connection, corpus: Corpus, file_id: int) -> list[Version]:
    """Return the current versions that the file held when it was last read."""
    query = select(*(documents.c[name] for name in Version._fields)).where(
        documents.c.corpus_id == corpus.id,
        documents.c.file_id == file_id,
        documents.c.retired_run_id.is_(None),
        documents.c.missing.is_(None),
    )
    return [Version(*row) for row in connection.execute(query)]


def save_file_states(
    connection: Connection, corpus: Corpus, run_id: int, states: list[FileState]
) -> None:
    apply_changes(connection, corpus, run_id, Changes(files=states))
