"""The documented SQL views. They are recreated from these definitions after every migration.

To change a view, edit it here and add a revision, even an empty one. Only append columns:
PostgreSQL then replaces the view in place, and keeps its grants and the users' dependent views.
"""

from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, Select, cast, func, select, text
from sqlalchemy.exc import ProgrammingError

from storage.run_attributes import join_attributes
from storage.run_membership import filter_versions_at
from storage.schema import (
    PARENT_NAME,
    TOPIC_NAME,
    assignments,
    corpora,
    documents,
    fit_topics,
    heads,
    join_parents,
    runs,
    topic_sizes,
    topics,
)

# Distinguishes the store's aliases in `public` from a user's objects of the same names.
_ALIAS_COMMENT = "Alias of the dccc view of this name."
_HEAD_RUNS = heads.join(corpora).join(runs, runs.c.id == heads.c.run_id)


def create_views(connection: Connection) -> None:
    """Create or replace the views, and on PostgreSQL their aliases in `public`."""
    is_postgresql = connection.dialect.name == "postgresql"
    for name, query in _build_view_queries(connection).items():
        sql = query.compile(connection, compile_kwargs={"literal_binds": True})
        command = "CREATE OR REPLACE VIEW" if is_postgresql else "CREATE VIEW"
        connection.exec_driver_sql(f"{command} {name} AS {sql}")
        if is_postgresql:
            _create_public_alias(connection, name)


def drop_views(connection: Connection) -> None:
    """Drop the views. A migration calls this before it drops or retypes a column that they use."""
    for name in _build_view_queries(connection):
        if connection.dialect.name == "postgresql" and _has_public_alias(connection, name):
            connection.exec_driver_sql(f"DROP VIEW public.{name}")
        connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")


def _build_view_queries(connection: Connection) -> dict[str, Select[Any]]:
    return {
        "current_topics": _select_current_topics(),
        "current_assignments": _select_current_assignments(),
        "current_documents": _select_current_documents(connection.dialect.name),
    }


def _select_current_topics() -> Select[Any]:
    query = (
        select(
            corpora.c.name.label("corpus"),
            topics.c.id,
            TOPIC_NAME.label("name"),
            topic_sizes.c.size,
            fit_topics.c.terms,
            fit_topics.c.coherence,
            runs.c.id.label("run_id"),
        )
        .select_from(_HEAD_RUNS)
        .join(fit_topics, fit_topics.c.run_id == runs.c.fit_run_id)
        .join(
            topics,
            (topics.c.corpus_id == heads.c.corpus_id) & (topics.c.id == fit_topics.c.topic_id),
        )
        .join(
            topic_sizes,
            (topic_sizes.c.run_id == runs.c.id) & (topic_sizes.c.topic_id == topics.c.id),
        )
    )
    return _add_parent_columns(query)


def _add_parent_columns(query: Select[Any]) -> Select[Any]:
    columns = topic_sizes.c.parent_id, PARENT_NAME.label("parent_name")
    return join_parents(query, heads.c.corpus_id).add_columns(*columns)


def _select_current_assignments() -> Select[Any]:
    fit_run_id, topic_id = runs.c.fit_run_id, assignments.c.topic_id
    query = (
        select(
            corpora.c.name.label("corpus"),
            documents.c.id,
            topic_id,
            TOPIC_NAME.label("topic_name"),
            assignments.c.confidence,
            assignments.c.decided_by,
            runs.c.id.label("run_id"),
        )
        .select_from(_HEAD_RUNS)
        .join(documents, filter_versions_at(heads.c.corpus_id, runs.c.id))
        .join(
            assignments,
            (assignments.c.fit_run_id == fit_run_id) & (assignments.c.number == documents.c.number),
        )
        .outerjoin(
            fit_topics, (fit_topics.c.run_id == fit_run_id) & (fit_topics.c.topic_id == topic_id)
        )
        .outerjoin(topics, (topics.c.corpus_id == heads.c.corpus_id) & (topics.c.id == topic_id))
        .outerjoin(
            topic_sizes, (topic_sizes.c.run_id == runs.c.id) & (topic_sizes.c.topic_id == topic_id)
        )
    )
    return _add_parent_columns(query)


def _select_current_documents(dialect: str) -> Select[Any]:
    query = _select_current_assignments()
    source, seconds, metadata = join_attributes(query.get_final_froms()[0], runs.c.id)
    if dialect == "postgresql":
        from sqlalchemy.dialects.postgresql import JSONB

        time, metadata = func.to_timestamp(seconds), cast(metadata, JSONB)
    else:
        time = func.datetime(seconds, "unixepoch")
    columns = *query.selected_columns, time.label("time"), metadata.label("metadata")
    return select(*columns).select_from(source)


def _create_public_alias(connection: Connection, name: str) -> None:
    """Make the view answer unqualified queries, unless the name is taken or the role may not."""
    command = "CREATE OR REPLACE VIEW" if _has_public_alias(connection, name) else "CREATE VIEW"
    with suppress(ProgrammingError), connection.begin_nested():
        # The search path holds only the store's schema, so the unqualified name is the original.
        connection.exec_driver_sql(f"{command} public.{name} AS SELECT * FROM {name}")
        connection.exec_driver_sql(f"COMMENT ON VIEW public.{name} IS '{_ALIAS_COMMENT}'")


def _has_public_alias(connection: Connection, name: str) -> bool:
    query = text(
        "SELECT obj_description(pg_class.oid, 'pg_class') FROM pg_class "
        "JOIN pg_namespace ON pg_namespace.oid = relnamespace "
        "WHERE nspname = 'public' AND relname = :name"
    )
    return bool(connection.scalar(query, {"name": name}) == _ALIAS_COMMENT)
