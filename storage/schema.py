"""Table definitions for queries. Only the migrations create or alter the tables."""

import json
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Select,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    func,
    text,
)

REVISION = "0002"

metadata = MetaData()


class Json(TypeDecorator[Any]):
    """JSON stored as plain text, so that both databases compare and return it identically."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else json.dumps(value, ensure_ascii=False)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)


def _build_parent_column(name: str, table: str, *, primary_key: bool = False) -> Column[int]:
    """Return a column that references `table`, and whose row is deleted with its parent."""
    reference = ForeignKey(f"{table}.id", ondelete="CASCADE")
    return Column(name, Integer, reference, nullable=False, primary_key=primary_key)


corpora = Table(
    "corpora",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    _build_parent_column("corpus_id", "corpora"),
    Column("status", Text, nullable=False),
    Column("mode", Text),
    Column("reason", Text),
    Column("started_at", Double, nullable=False),
    Column("finished_at", Double),
    Column("prefect_run_id", Text),
    Column("sources", Json),
    Column("settings", Json),
    Column("code", Text),
    Column("fit_run_id", Integer),
    Column("replaced_run_id", Integer),
    Column("outputs", Json, nullable=False),
    Column("summary", Json, nullable=False),
    Index("runs_by_corpus", "corpus_id", "id"),
)

heads = Table(
    "heads",
    metadata,
    _build_parent_column("corpus_id", "corpora", primary_key=True),
    Column("run_id", Integer, ForeignKey("runs.id"), nullable=False),
)

artifacts = Table(
    "artifacts",
    metadata,
    Column("id", Integer, primary_key=True),
    _build_parent_column("corpus_id", "corpora"),
    Column("digest", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("bytes", BigInteger, nullable=False),
    Column("run_id", Integer, nullable=False),
    # NULL once the payload is removed: lineage outlives payloads.
    Column("manifest", Json),
    UniqueConstraint("corpus_id", "digest"),
)

chunks = Table(
    "chunks",
    metadata,
    _build_parent_column("artifact_id", "artifacts", primary_key=True),
    Column("buffer", Integer, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

builds = Table(
    "builds",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("code", Json, nullable=False),
    Column("libraries", Json, nullable=False),
)

executions = Table(
    "executions",
    metadata,
    Column("id", Integer, primary_key=True),
    _build_parent_column("run_id", "runs"),
    Column("step", Text, nullable=False),
    Column("cache_key", Text, nullable=False),
    Column("parameters", Json, nullable=False),
    Column("build", Text, nullable=False),
    Column("cached", Boolean, nullable=False),
    Column("reason", Text, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("seconds", Double, nullable=False),
    Index("executions_by_run", "run_id"),
    Index("executions_by_key", "cache_key"),
    Index("executions_by_step", "step", "id"),
)

edges = Table(
    "edges",
    metadata,
    _build_parent_column("execution_id", "executions", primary_key=True),
    Column("position", Integer, primary_key=True),
    _build_parent_column("artifact_id", "artifacts"),
    Column("is_output", Boolean, nullable=False),
    Column("role", Text, nullable=False),
    Index("edges_by_artifact", "artifact_id"),
)

files = Table(
    "files",
    metadata,
    _build_parent_column("corpus_id", "corpora", primary_key=True),
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("fingerprint", Text),
    Column("cursor", Text),
    Column("records", Integer, nullable=False),
    Column("shares_ids", Boolean, nullable=False),
)

skips = Table(
    "skips",
    metadata,
    Column("id", Integer, primary_key=True),
    _build_parent_column("corpus_id", "corpora"),
    Column("file_id", Integer, nullable=False),
    Column("place", Text, nullable=False, key="location"),
    Column("document_id", Text),
    Column("reason", Text, nullable=False),
    Column("unreadable", Boolean, nullable=False),
    Index("skips_by_file", "corpus_id", "file_id"),
)

# One row per version of a document. This table and `assignments` have no foreign keys, because
# PostgreSQL would check each row of a bulk load separately.
documents = Table(
    "documents",
    metadata,
    Column("corpus_id", Integer, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("id", Text, nullable=False),
    Column("origin", BigInteger, nullable=False),
    Column("text_hash", BigInteger, nullable=False),
    Column("label", Text),
    Column("time", Double),
    Column("file_id", Integer, nullable=False),
    Column("place", Text, nullable=False, key="location"),
    Column("added_run_id", Integer, nullable=False),
    Column("missing", Boolean),
    Column("retired_run_id", Integer),
    Column("metadata", Text),  # a JSON object, from `storage.documents.attributes.encode_metadata`
    Column("train_label", Text),
    Index("documents_by_id", "corpus_id", "id"),
    Index("documents_by_file", "corpus_id", "file_id"),
    Index(
        "missing_documents",
        "corpus_id",
        "missing",
        sqlite_where=text("missing IS NOT NULL"),
        postgresql_where=text("missing IS NOT NULL"),
    ),
    sqlite_with_rowid=False,
)

# The time and metadata that a version had from `added_run_id` until before `retired_run_id`.
superseded_attributes = Table(
    "superseded_attributes",
    metadata,
    Column("corpus_id", Integer, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("retired_run_id", Integer, primary_key=True),
    Column("added_run_id", Integer, nullable=False),
    Column("time", Double),
    Column("metadata", Text),
    sqlite_with_rowid=False,
)

forgotten = Table(
    "forgotten",
    metadata,
    _build_parent_column("corpus_id", "corpora", primary_key=True),
    Column("id_hash", BigInteger, primary_key=True),
)

# Every topic id that a corpus has had, so that none is reused. `name` is set by the user.
topics = Table(
    "topics",
    metadata,
    _build_parent_column("corpus_id", "corpora", primary_key=True),
    Column("id", Integer, primary_key=True),
    Column("name", Text),
    Column("category_hash", BigInteger),  # see `storage.results.categories`
)

fit_topics = Table(
    "fit_topics",
    metadata,
    _build_parent_column("run_id", "runs", primary_key=True),
    Column("topic_id", Integer, primary_key=True),
    Column("cluster", Integer, nullable=False),
    Column("name", Text, nullable=False),
    Column("terms", Json, nullable=False),
    Column("coherence", Double, nullable=False),
    Column("examples", Json, nullable=False),
)

# A name set by the user overrides the fit's default name.
TOPIC_NAME = func.coalesce(topics.c.name, fit_topics.c.name)

topic_sizes = Table(
    "topic_sizes",
    metadata,
    _build_parent_column("run_id", "runs", primary_key=True),
    Column("topic_id", Integer, primary_key=True),
    Column("size", Integer, nullable=False),
    Column("parent_id", Integer),
)

# Parent topics take their ids, and the names that users set, from `topics`.
run_parents = Table(
    "run_parents",
    metadata,
    _build_parent_column("run_id", "runs", primary_key=True),
    Column("topic_id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("terms", Json, nullable=False),
    Column("coherence", Double, nullable=False),
)

_parent_topics = topics.alias("parent_topics")
PARENT_NAME = func.coalesce(_parent_topics.c.name, run_parents.c.name)


def join_parents[S: Select[*tuple[Any, ...]]](query: S, corpus_id: ColumnElement[int] | int) -> S:
    """Outer-join the tables of `PARENT_NAME` to `query`, which must join `topic_sizes`."""
    run_id, parent_id = topic_sizes.c.run_id, topic_sizes.c.parent_id
    return query.outerjoin(
        run_parents, (run_parents.c.run_id == run_id) & (run_parents.c.topic_id == parent_id)
    ).outerjoin(
        _parent_topics,
        (_parent_topics.c.corpus_id == corpus_id) & (_parent_topics.c.id == parent_id),
    )


topic_events, parent_events = (
    Table(
        name,
        metadata,
        _build_parent_column("run_id", "runs", primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("kind", Text, nullable=False),
        Column("topic_id", Integer, nullable=False),
        Column("other_topic_id", Integer),
        Column("documents", Integer, nullable=False),
    )
    for name in ("topic_events", "parent_events")
)

# A fit makes one prediction per version, so all runs that use the fit share these rows.
assignments = Table(
    "assignments",
    metadata,
    Column("fit_run_id", Integer, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("topic_id", Integer),
    Column("confidence", Double, nullable=False),
    Column("decided_by", Text, nullable=False),
    Column("secondary_topic_id", Integer),
    sqlite_with_rowid=False,
)

alerts = Table(
    "alerts",
    metadata,
    Column("id", Integer, primary_key=True),
    _build_parent_column("corpus_id", "corpora"),
    Column("event", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("data", Json, nullable=False),
    Column("content", Text),
    Column("delivered_to", Json, nullable=False),
)

destinations = Table(
    "destinations",
    metadata,
    _build_parent_column("corpus_id", "corpora", primary_key=True),
    Column("location", Text, primary_key=True),
    Column("table_name", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("is_active", Boolean, nullable=False),
    Column("is_written", Boolean, nullable=False),
    Column("store_directory", Text),
)
