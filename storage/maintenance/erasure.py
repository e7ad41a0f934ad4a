"""Erases documents from every table. The caller must hold the corpus lock.

Any value that could contain their words is deleted, unless it is known not to.
"""

from collections.abc import Collection, Iterator

from sqlalchemy import Connection, delete, exists, func, insert, select, update

from dccc_core.topics.naming import format_placeholder_name
from storage.alerts import erase_alert_content
from storage.artifacts.blobs import remove_payloads
from storage.artifacts.kinds import TEXT_FREE_KINDS
from storage.corpus import Corpus
from storage.database import iter_batches
from storage.documents.attributes import remove_orphaned_attributes
from storage.documents.index import (
    FORGOTTEN,
    compute_short_hash,
    get_forgotten_hashes,
    list_file_states,
    mask_file_name,
    mask_location,
)
from storage.lineage.usage import find_shard_executions, list_execution_artifacts
from storage.results.assignments import select_assigned_documents
from storage.runs import get_head_run, list_runs, update_run
from storage.schema import (
    artifacts,
    assignments,
    documents,
    executions,
    files,
    fit_topics,
    forgotten,
    heads,
    run_parents,
    runs,
    skips,
    topic_sizes,
)

# The keys of a run's summary that may contain words, ids or file names of documents.
_TEXT_SUMMARY_KEYS = ("notes", "warnings", "skips", "drift")


def find_known_ids(connection: Connection, corpus: Corpus, ids: Collection[str]) -> set[str]:
    """Return the `ids` that belong to a live or retired document, or to a skipped record."""
    return {
        document_id
        for column in (documents.c.id, skips.c.document_id)
        for batch in iter_batches(ids)
        for document_id in connection.scalars(
            select(column).where(column.table.c.corpus_id == corpus.id, column.in_(batch))
        )
    }


def list_version_numbers(connection: Connection, corpus: Corpus, ids: Collection[str]) -> list[int]:
    """Return the numbers of all versions of the documents `ids`."""
    query = select(documents.c.number).where(documents.c.corpus_id == corpus.id)
    queries = (query.where(documents.c.id.in_(batch)) for batch in iter_batches(ids))
    return [number for batch_query in queries for number in connection.scalars(batch_query)]


def find_duplicate_ids(connection: Connection, corpus: Corpus, ids: Collection[str]) -> list[str]:
    """Return the ids of other live documents with the same text as one of `ids`."""
    query = select(documents.c.id).where(documents.c.corpus_id == corpus.id)
    duplicate_ids: set[str] = set()
    for batch in iter_batches(ids):
        text_hashes = query.where(documents.c.id.in_(batch)).with_only_columns(
            documents.c.text_hash
        )
        has_same_text = documents.c.text_hash.in_(text_hashes.correlate(None))
        duplicate_ids.update(
            connection.scalars(query.where(has_same_text, documents.c.retired_run_id.is_(None)))
        )
    return sorted(duplicate_ids.difference(ids))


def list_default_names(connection: Connection, corpus: Corpus) -> set[str]:
    """Return the default names of the topics and parents of all runs of the corpus."""
    return {
        name
        for table in (fit_topics, run_parents)
        for name in connection.scalars(
            select(table.c.name).join(runs).where(runs.c.corpus_id == corpus.id).distinct()
        )
    }


def erase_document_records(
    connection: Connection,
    corpus: Corpus,
    ids: Collection[str],
    clean_digests: Collection[str],
    attested_names: set[str],
) -> None:
    """Delete the documents `ids`, and everything derived from them.

    `clean_digests` are the shards and labels that were rebuilt without these documents.
    `attested_names` are the default topic names whose phrases other documents still contain.
    """
    new_hashes = set(map(compute_short_hash, ids)) - get_forgotten_hashes(connection, corpus)
    connection.execute(
        insert(forgotten).values(corpus_id=corpus.id),
        [{"id_hash": id_hash} for id_hash in new_hashes],
    )
    _erase_records(connection, corpus, ids)
    remove_orphaned_attributes(connection, corpus)
    erase_alert_content(connection, corpus)
    _erase_runs(connection, corpus, _erase_file_names(connection, corpus, set(ids)))
    _erase_terms(connection, corpus, attested_names)
    _erase_payloads(connection, corpus, clean_digests)
    _update_head_sizes(connection, corpus)


def _erase_records(connection: Connection, corpus: Corpus, ids: Collection[str]) -> None:
    """Delete versions and assignments. A record still in its source becomes an anonymous skip."""
    fit_run_ids = select(runs.c.id).where(
        runs.c.corpus_id == corpus.id, runs.c.fit_run_id == runs.c.id
    )
    for batch in iter_batches(ids):
        is_skip = skips.c.corpus_id == corpus.id, skips.c.document_id.in_(batch)
        is_version = documents.c.corpus_id == corpus.id, documents.c.id.in_(batch)
        in_source = documents.c.retired_run_id.is_(None), documents.c.missing.is_(None)
        document_records = select(documents.c.file_id, documents.c.location, documents.c.id)
        skipped_records = select(skips.c.file_id, skips.c.location, skips.c.document_id)
        query = document_records.where(*is_version, *in_source).union_all(
            skipped_records.where(*is_skip)
        )
        rows = [
            {"file_id": file_id, "location": mask_location(location, document_id)}
            for file_id, location, document_id in connection.execute(query)
        ]

        numbers = assignments.c.number.in_(select(documents.c.number).where(*is_version))
        connection.execute(
            delete(assignments).where(assignments.c.fit_run_id.in_(fit_run_ids), numbers)
        )
        connection.execute(delete(documents).where(*is_version))
        connection.execute(delete(skips).where(*is_skip))
        if rows:
            insert_skips = insert(skips).values(
                corpus_id=corpus.id, reason=FORGOTTEN, unreadable=False
            )
            connection.execute(insert_skips, rows)


def _erase_file_names(connection: Connection, corpus: Corpus, ids: set[str]) -> set[str]:
    """Erase the file paths that serve as document ids. Return those that were also sources."""
    sources = set()
    for state in list_file_states(connection, corpus):
        has_documents = exists().where(
            documents.c.corpus_id == corpus.id, documents.c.file_id == state.id
        )
        if ids.isdisjoint(_iter_path_suffixes(state.name)) or connection.scalar(
            select(has_documents)
        ):
            continue
        is_file = files.c.corpus_id == corpus.id, files.c.id == state.id
        is_file_skip = skips.c.corpus_id == corpus.id, skips.c.file_id == state.id
        if state.source == state.name:
            sources.add(state.source)
            connection.execute(delete(files).where(*is_file))
            connection.execute(delete(skips).where(*is_file_skip))
        else:
            connection.execute(
                update(files).where(*is_file).values(name=mask_file_name(state.name))
            )
            connection.execute(update(skips).where(*is_file_skip).values(reason=FORGOTTEN))
    return sources


def _iter_path_suffixes(path: str) -> Iterator[str]:
    """Yield "a/b/c", "b/c" and "c" for the `path` "a/b/c"."""
    while path:
        yield path
        path = path.partition("/")[2]


def _erase_runs(connection: Connection, corpus: Corpus, locations: set[str]) -> None:
    def drop_erased_sources(sources: list[dict[str, str]]) -> list[dict[str, str]]:
        return [source for source in sources if source["location"] not in locations]

    for run in list_runs(connection, corpus):
        summary = {
            name: item for name, item in run.summary.items() if name not in _TEXT_SUMMARY_KEYS
        }
        if run.fit_run_id:
            summary = {"notes": [], "freed_by": "forget"} | summary
        update_run(
            connection,
            run.id,
            summary=summary,
            sources=run.sources and drop_erased_sources(run.sources),
        )
    if not locations:
        return
    query = select(executions.c.id, executions.c.parameters).join(runs)
    for execution_id, parameters in connection.execute(
        query.where(runs.c.corpus_id == corpus.id)
    ).all():
        if "sources" in parameters:
            parameters["sources"] = drop_erased_sources(parameters["sources"])
            statement = update(executions).where(executions.c.id == execution_id)
            connection.execute(statement.values(parameters=parameters))


def _erase_terms(connection: Connection, corpus: Corpus, attested_names: set[str]) -> None:
    """Clear terms and examples, and reset the default names that are not in `attested_names`."""
    for table, columns in ((fit_topics, ("terms", "examples")), (run_parents, ("terms",))):
        in_corpus = table.c.run_id.in_(select(runs.c.id).where(runs.c.corpus_id == corpus.id))
        connection.execute(update(table).where(in_corpus).values({name: [] for name in columns}))
        query = select(table.c.topic_id, table.c.name).where(in_corpus).distinct()
        for topic_id, name in connection.execute(query).all():
            if name not in attested_names:
                placeholder = format_placeholder_name(topic_id)
                rows = in_corpus, table.c.topic_id == topic_id, table.c.name == name
                connection.execute(update(table).where(*rows).values(name=placeholder))


def _erase_payloads(connection: Connection, corpus: Corpus, clean_digests: Collection[str]) -> None:
    retained_digests = set(clean_digests)
    for execution in find_shard_executions(
        list_execution_artifacts(connection, corpus), clean_digests
    ):
        retained_digests.update(execution.outputs)
    query = select(artifacts.c.id, artifacts.c.digest).where(
        artifacts.c.corpus_id == corpus.id,
        artifacts.c.manifest.is_not(None),
        artifacts.c.kind.not_in(TEXT_FREE_KINDS),
    )
    rows = connection.execute(query).all()
    remove_payloads(
        connection, [artifact_id for artifact_id, digest in rows if digest not in retained_digests]
    )


def _update_head_sizes(connection: Connection, corpus: Corpus) -> None:
    """Update the sizes of the head, which stays published unless it has no documents left."""
    if (head := get_head_run(connection, corpus)) is None:
        return
    query = select_assigned_documents(head).with_only_columns(assignments.c.topic_id, func.count())
    sizes = {row[0]: row[1] for row in connection.execute(query.group_by(assignments.c.topic_id))}
    if not sizes:
        connection.execute(delete(heads).where(heads.c.corpus_id == corpus.id))
    rows = update(topic_sizes).where(topic_sizes.c.run_id == head.id)
    connection.execute(rows.values(size=0))
    for topic_id, size in sizes.items():
        connection.execute(rows.where(topic_sizes.c.topic_id == topic_id).values(size=size))
    counts = {"size": sum(sizes.values()), "unassigned": sizes.get(None, 0)}
    update_run(connection, head.id, summary=head.summary | counts)
