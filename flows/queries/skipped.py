"""The files and rows that produced no document."""

from dataclasses import dataclass

from storage.corpus import Corpus
from storage.documents.index import list_file_states, list_skips


@dataclass(frozen=True)
class SkippedRecord:
    """One row of `dccc skipped`. The field names are the JSON keys."""

    file: str
    place: str  # the location in the file, such as "line 12"; empty for a whole file
    id: str | None
    reason: str


def list_skipped_records(corpus: Corpus) -> list[SkippedRecord]:
    with corpus.database.read() as connection:
        file_names = {state.id: state.name for state in list_file_states(connection, corpus)}
        skips = list_skips(connection, corpus)
    return [
        SkippedRecord(file_names[skip.file_id], skip.location, skip.document_id, skip.reason)
        for skip in skips
    ]
