"""Finds documents that have left their source. They are kept unless the run mirrors."""

from collections import Counter

from dccc_core.errors import InputError
from flows.ingest.id_resolver import IdResolver
from flows.ingest.listing import Listing
from flows.ingest.stored_documents import StoredDocuments
from storage.corpus import Corpus
from storage.database import Transaction
from storage.documents.index import FileState, Skipped, count_source_documents, list_file_documents


def find_absent_versions(
    transaction: Transaction,
    corpus: Corpus,
    stored: StoredDocuments,
    resolver: IdResolver,
    file_ids: list[int],
) -> dict[int, int]:
    """Map each absent version to its file. `file_ids` were read completely, or have vanished."""
    absent = dict(value for key, value in stored.missing.items() if key not in resolver.claims)
    for document_id, number, file_id in list_file_documents(transaction, corpus, file_ids):
        if document_id not in resolver.claims and number not in resolver.renamed_numbers:
            absent[number] = file_id
    return absent


def check_mirror(
    transaction: Transaction,
    corpus: Corpus,
    absent: dict[int, int],
    listing: Listing,
    states: list[FileState],
    skips: list[Skipped],
    source_keys: set[str],
) -> None:
    """Raise InputError if the absence of the documents looks accidental."""
    for error in listing.missing.values():
        raise InputError(f"Nothing was removed, because a source cannot be read: {error}")
    states_by_id = {state.id: state for state in states}
    affected_ids = set(absent.values())
    for skip in skips:
        if skip.unreadable and skip.file_id in affected_ids:
            raise InputError(
                f"Nothing was removed, because {states_by_id[skip.file_id].name} cannot be read "
                f"whole ({skip.reason.rstrip('.')}). Repair the file, or run without --mirror."
            )
    absent_counts = Counter(states_by_id[file_id].source for file_id in absent.values())
    for source, absent_count in absent_counts.items():
        total = count_source_documents(transaction, corpus, source)
        # A source that was removed from the corpus is expected to lose every document.
        if source in source_keys and 2 * absent_count > total:
            raise InputError(
                f"Nothing was removed, because {source} has lost {absent_count:,} of its {total:,} "
                "documents, which is more than half. Check that it is complete. If it is, "
                "erase those documents with `dccc forget`, or start a new corpus."
            )
