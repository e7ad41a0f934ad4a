"""The edits of a published run."""

from dataclasses import dataclass

from dccc_core.edits.records import PARENT_KINDS
from storage.corpus import Corpus
from storage.documents.lookups import get_document_keys
from storage.results.edits import describe_edit, load_edits
from storage.runs import Run


@dataclass(frozen=True)
class EditEntry:
    """One row of `dccc edits`. The field names are the JSON keys."""

    edit: int  # its number
    run: int  # the run that published it
    kind: str
    description: str
    topics: list[int]  # the ids of the topics or parents that it names
    documents: int  # the number that it concerned when it was made
    names: list[str]  # those that it gave
    undone: bool


def list_edits(corpus: Corpus, run: Run) -> list[EditEntry]:
    """Return the edits up to `run`, oldest first."""
    return [
        EditEntry(
            number,
            edit.run_id,
            edit.kind,
            describe_edit(edit),
            edit.topic_ids,
            0 if edit.kind in PARENT_KINDS else sum(len(group.members) for group in edit.groups),
            [rename.name for rename in edit.renames],
            edit.undone,
        )
        for number, edit in enumerate(load_edits(corpus, run).items, 1)
    ]


def list_document_edits(
    corpus: Corpus, run: Run, document_id: str, topic_id: int | None
) -> list[EditEntry]:
    """Return the active edits that shaped the document's topic, and its latest move."""
    with corpus.database.read() as connection:
        key = get_document_keys(connection, run, [document_id])[document_id]
    active = load_edits(corpus, run).get_active()
    moves = [
        number
        for number, edit in active.items()
        if edit.kind == "move" and any(key in group.members for group in edit.groups)
    ]
    return [
        entry
        for entry in list_edits(corpus, run)
        if entry.edit in moves[-1:]
        or (
            entry.kind in ("merge", "split", "add")
            and topic_id in entry.topics
            and not entry.undone
        )
    ]
