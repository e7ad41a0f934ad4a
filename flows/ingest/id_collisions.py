"""Ids that readers derive from a file's name or a row's text."""

from os.path import realpath

from flows.sources.cleaning import ContentIds
from flows.sources.records import Document, SourcePartition


def get_full_id(partition: SourcePartition, document_id: str) -> str | None:
    """Return `document_id` with the file's full path, or None unless it starts with its name."""
    if not partition.path or not document_id.startswith(partition.name):
        return None
    return escape_path(partition.path) + document_id.removeprefix(partition.name)


def has_name_collision(first: SourcePartition, second: SourcePartition) -> bool:
    return first.name == second.name and realpath(first.path) != realpath(second.path)


def has_content_id(document: Document) -> bool:
    """Return whether the id is the hash of the text, with or without a repeat number."""
    digest = document.id.partition("-")[0]
    return len(digest) == 16 and digest == ContentIds()(document.text)


def escape_path(path: str) -> str:
    """Escape surrogates: a file name need not be valid Unicode, but stored text must be."""
    return path.encode(errors="backslashreplace").decode()
