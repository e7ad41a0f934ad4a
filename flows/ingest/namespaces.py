"""Keeps the ids of unrelated tables apart, while exports of one table share theirs.

Two tables are related if the rows that share an id mostly have the same or a similar text. A table
that collides with an unrelated one gets a namespace, and its ids become `namespace#id`.
"""

from collections import defaultdict
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from dccc_core.errors import InputError
from flows.ingest.file_metadata import FileMetadata
from flows.ingest.id_collisions import get_full_id, has_content_id
from flows.ingest.listing import ListedFile
from flows.ingest.similarity import (
    Shingles,
    compute_containment,
    compute_shingles,
    is_distinct_match,
)
from flows.ingest.stored_documents import StoredDocuments
from flows.sources.catalog import detect_columns, read_partition
from flows.sources.records import Document, Skip
from storage.documents.index import Version, compute_short_hash

Claim = tuple[int, int, str, float | None]  # file id, text hash, table key and time

MIN_MATCHING_SHARE = 0.25
# Fewer rewritten rows than this, in tables with the same columns, are read as updates.
MIN_CONFLICTS_IN_SOURCE = 5
MIN_CONFLICTS_ACROSS_SOURCES = 3
SAMPLE_SIZE = 24


class Collision(NamedTuple):
    document: Document
    claim: Claim
    number: int | None  # the stored version, or None if the claim is from this run


def get_table_name(location: str) -> str:
    """Return the sheet or archive member in `location`; empty if the file is one table."""
    return location.rpartition(", ")[0]


@lru_cache(1024)
def get_table_key(file_id: int, table_name: str) -> str:
    return f"{file_id}:{compute_short_hash(table_name) if table_name else ''}"


class TableNamespaces:
    def __init__(
        self, stored: StoredDocuments, files: dict[int, ListedFile], claims: dict[str, Claim]
    ) -> None:
        self._stored, self._files, self._claims = stored, files, claims
        self._namespaces = {
            table: namespace
            for metadata in stored.metadata.values()
            for table, namespace in metadata.namespaces.items()
        }
        self._relations: dict[tuple[str, str], bool] = {}
        self._shingles: dict[tuple[str, str], Shingles] = {}  # by table key and reader's id

    def qualify_ids(
        self,
        file: ListedFile,
        metadata: FileMetadata,
        table_name: str,
        records: list[Document | Skip],
        versions: dict[str, Version],
    ) -> list[Document | Skip]:
        """Prefix the ids of one table's `records` if needed, and add those ids to `versions`."""
        table = get_table_key(file.state.id, table_name)
        if table not in self._namespaces:
            self._choose_namespace(file, metadata, table_name, records, versions)
        if not (namespace := self._namespaces.get(table)):
            return records
        versions |= self._stored.get_versions([f"{namespace}#{r.id}" for r in records if r.id])
        related_tables = {table, *metadata.related_tables.get(table, ())}
        forgotten_locations = self._stored.forgotten_locations.get(file.state.id, ())

        def qualify_id(document_id: str, location: str) -> str:
            qualified_id = f"{namespace}#{document_id}"
            if qualified_id in versions or self._stored.is_forgotten(qualified_id):
                return qualified_id
            # Rows that were stored before the first collision keep their unprefixed ids.
            if claim := self._find_claim(document_id, versions):
                is_own = claim[2] in related_tables or self._namespaces.get(claim[2]) == namespace
            else:
                is_own = location in forgotten_locations and self._stored.is_forgotten(document_id)
            return document_id if is_own else qualified_id

        for index, record in enumerate(records):
            if isinstance(record, Document):
                if _has_column_id(file, record):
                    record.id = qualify_id(record.id, record.location)
            elif record.id:
                skip_id = qualify_id(record.id, record.location)
                records[index] = Skip(record.location, record.reason, skip_id, record.unreadable)
        return records

    def _choose_namespace(
        self,
        file: ListedFile,
        metadata: FileMetadata,
        table_name: str,
        records: list[Document | Skip],
        versions: dict[str, Version],
    ) -> None:
        """Join a related table's namespace, or create one if an unrelated table holds the ids."""
        table = get_table_key(file.state.id, table_name)
        documents = [record for record in records if isinstance(record, Document)]
        relations = self._compare_tables(file, table, "", documents, versions)
        related_tables = [other for other, is_related in relations.items() if is_related]
        namespace = next(filter(None, map(self._namespaces.get, related_tables)), None)
        if not namespace and relations and all(relations.values()):
            return
        existing = sorted(set(self._namespaces.values()))
        for candidate in () if namespace else existing:
            prefix = f"{candidate}#"
            ids = [prefix + document.id for document in documents if _has_column_id(file, document)]
            stored = self._stored.get_versions(ids)
            if any(self._compare_tables(file, table, prefix, documents, stored).values()):
                namespace = candidate
                break
        if not namespace and relations:
            name = "/".join(filter(None, [file.part.name, table_name]))
            names = (name if number == 1 else f"{name}-{number}" for number in count(1))
            namespace = next(name for name in names if name not in existing)
        if namespace:
            self._namespaces[table] = metadata.namespaces[table] = namespace
            metadata.related_tables[table] = related_tables

    def _find_claim(self, document_id: str, versions: dict[str, Version]) -> Claim | None:
        if claim := self._claims.get(document_id):
            return claim
        if version := versions.get(document_id):
            table = get_table_key(version.file_id, get_table_name(version.location))
            return version.file_id, version.text_hash, table, version.time
        return None

    def _compare_tables(
        self,
        file: ListedFile,
        table: str,
        prefix: str,
        documents: list[Document],
        versions: dict[str, Version],
    ) -> dict[str, bool]:
        """Return, for each other table that holds some of the ids, whether it is related."""
        collisions: dict[str, list[Collision]] = defaultdict(list)
        for document in documents:
            document_id = prefix + document.id
            if document_id not in self._claims and document_id not in versions:
                continue
            claim = self._find_claim(document_id, versions)
            if claim is None or claim[2] == table or not _has_column_id(file, document):
                continue
            number = None if document_id in self._claims else versions[document_id].number
            collisions[claim[2]].append(Collision(document, claim, number))
        for other, pairs in collisions.items():
            if (table, other) not in self._relations:
                self._relations[table, other] = self._is_related(file, pairs, bool(prefix))
        return {other: self._relations[table, other] for other in collisions}

    def _is_related(self, file: ListedFile, pairs: list[Collision], needs_evidence: bool) -> bool:
        sample = pairs[:: -(-len(pairs) // SAMPLE_SIZE)]
        min_matches = MIN_MATCHING_SHARE * len(sample)
        matches = [compute_short_hash(document.text) == claim[1] for document, claim, _ in sample]
        if sum(matches) >= min_matches:
            return True
        other_shingles = self._load_shingles(sample)
        for index, (document, _, _) in enumerate(sample):
            shingles = compute_shingles(document.text)
            similarity = compute_containment(shingles, other_shingles[index])
            baseline = compute_containment(shingles, other_shingles[index - 1]) * (len(sample) > 1)
            matches[index] |= is_distinct_match(similarity, baseline)
        if sum(matches) >= min_matches:
            return True
        if needs_evidence:
            return False
        other_file = self._files.get(pairs[0].claim[0])
        is_same_source = other_file is None or other_file.state.source == file.state.source
        min_conflicts = MIN_CONFLICTS_IN_SOURCE if is_same_source else MIN_CONFLICTS_ACROSS_SOURCES
        if len(pairs) < min_conflicts:
            return other_file is None or _have_compatible_columns(file, other_file)
        # Rewritten rows still belong to one table if each has kept its own time of day.
        times = {
            claim[3]
            for document, claim, _ in sample
            if document.time and document.time.timestamp() == claim[3] and claim[3] % 60
        }
        return 2 * len(times) > len(sample)

    def _load_shingles(self, sample: list[Collision]) -> list[Shingles]:
        """Return the other table's side of each collision, from the store or from its file."""
        file_id, _, table, _ = sample[0].claim
        pending = {p.document.id: p for p in sample if (table, p.document.id) not in self._shingles}
        texts = self._stored.load_texts(
            [p.number for p in pending.values() if p.number is not None]
        )
        for document_id, pair in list(pending.items()):
            if pair.number in texts:
                self._shingles[table, document_id] = compute_shingles(texts[pair.number])
                del pending[document_id]
        if pending and (file := self._files.get(file_id)):
            for record in read_partition(file.source, file.part):
                if (
                    isinstance(record, Document)
                    and get_table_key(file_id, get_table_name(record.location)) == table
                    and record.id in pending
                ):
                    del pending[record.id]
                    self._shingles[table, record.id] = compute_shingles(record.text)
                    if not pending:
                        break
        empty = compute_shingles("")
        return [self._shingles.get((table, pair.document.id), empty) for pair in sample]


def _has_column_id(file: ListedFile, document: Document) -> bool:
    return not (get_full_id(file.part, document.id) or has_content_id(document))


def _have_compatible_columns(first: ListedFile, second: ListedFile) -> bool:
    """Return whether one table has all the columns of the other, or either has no columns."""
    try:
        columns = [detect_columns(file.source, file.part) for file in (first, second)]
    except InputError:
        return True
    names = sorted((set(table.available) if table else set() for table in columns), key=len)
    return names[0] <= names[1]
