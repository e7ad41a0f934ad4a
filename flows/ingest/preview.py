"""A dry run: reads the sources and resolves their ids as a run does, and writes nothing."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dccc_core.text.boilerplate import Passage
from dccc_core.text.passages import learn_boilerplate
from flows.ingest.file_metadata import FileMetadata
from flows.ingest.id_resolver import IdResolver
from flows.ingest.listing import Listing, list_sources
from flows.ingest.relocation import find_relocation, list_moves
from flows.ingest.source_selection import choose_sources, get_source_key
from flows.ingest.stored_documents import StoredDocuments
from flows.sources.catalog import detect_columns, read_partition
from flows.sources.records import Columns, Cursor, Document, Source
from storage.artifacts.blobs import load_artifact
from storage.corpus import Corpus
from storage.documents.index import FileState, list_file_states
from storage.documents.snapshots import Snapshot
from storage.runs import get_last_finished_run

MAX_EXAMPLES = 5
MAX_EXAMPLE_CHARACTERS = 300


@dataclass
class Preview:
    source: str
    files: list[str] = field(default_factory=list)
    columns: dict[str, Columns] = field(default_factory=dict)  # by file
    documents: int = 0
    skipped: Counter[str] = field(default_factory=Counter)  # by reason
    examples: list[dict[str, str | None]] = field(default_factory=list)


def preview_sources(
    named: list[Source],
    corpus: Corpus | None,
    store: Path | None,
    keep_boilerplate: bool,
    strip: list[str],
) -> tuple[list[Preview], list[Passage]]:
    """Return the previews of the `named` sources, or else of the saved ones, and their passages."""
    saved_run, snapshot = None, Snapshot()
    states: list[FileState] = []
    if corpus:
        with corpus.database.read() as transaction:
            relocation = find_relocation(transaction, corpus)
            states = relocation.rebase_states(list_file_states(transaction, corpus))
            saved_run, last_run = relocation.run, get_last_finished_run(transaction, corpus)
        if last_run:
            snapshot = load_artifact(corpus, last_run.outputs["snapshot"], Snapshot)
    sources = choose_sources(saved_run, named, replace=bool(named))
    stored = StoredDocuments(corpus, snapshot, states)
    listing = list_sources(sources, states, store, 0, stored.forgotten_hashes)
    for error in listing.missing.values():
        raise error

    previews = {key: Preview(key) for key in map(get_source_key, sources)}
    for file in listing.present:
        preview = previews[file.state.source]
        preview.files.append(file.part.name)
        if len(preview.columns) < MAX_EXAMPLES and (
            columns := detect_columns(file.source, file.part)
        ):
            preview.columns[file.part.name] = columns
    resolver = IdResolver(stored, listing.present, moves=list_moves(saved_run))
    texts = _read_texts(listing, resolver, previews)
    _, described = learn_boilerplate(texts, strip, find_passages=not keep_boilerplate)
    deque(texts, maxlen=0)  # completes the previews if no text was sampled
    return list(previews.values()), described.passages


def _read_texts(
    listing: Listing, resolver: IdResolver, previews: dict[str, Preview]
) -> Iterator[str]:
    """Yield the text of each document, and add its count, examples and skips to `previews`."""
    for file in sorted(listing.present, key=lambda file: file.age, reverse=True):
        preview, skip_count = previews[file.state.source], len(resolver.skipped)
        items = read_partition(file.source, file.part)
        records = (item for item in items if not isinstance(item, Cursor))
        metadata = FileMetadata.parse(file.state.cursor)
        for document, *_ in resolver.resolve_records(file, metadata, records):
            preview.documents += 1
            if preview.documents <= MAX_EXAMPLES:
                preview.examples.append(_build_example(document))
            if not document.is_count_matrix:
                yield document.text
        preview.skipped.update(skip.reason for skip in resolver.skipped[skip_count:])


def _build_example(document: Document) -> dict[str, str | None]:
    time = document.time.isoformat() if document.time else None
    text = document.text[:MAX_EXAMPLE_CHARACTERS]
    return {"id": document.id, "label": document.label, "time": time, "text": text}
