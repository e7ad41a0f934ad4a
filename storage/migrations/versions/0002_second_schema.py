"""Add the tables and columns of format 0002. Each function serves one feature."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _add_document_metadata()
    _add_parent_topics()
    _add_alerts()
    _add_destinations()
    _add_known_categories()


def _add_document_metadata() -> None:
    op.add_column("documents", sa.Column("metadata", sa.Text(), nullable=True))
    op.create_table(
        "superseded_attributes",
        sa.Column("corpus_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("retired_run_id", sa.Integer(), nullable=False),
        sa.Column("added_run_id", sa.Integer(), nullable=False),
        sa.Column("time", sa.Double(), nullable=True),
        sa.Column("metadata", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("corpus_id", "number", "retired_run_id"),
        sqlite_with_rowid=False,
    )


def _add_parent_topics() -> None:
    op.add_column("topic_sizes", sa.Column("parent_id", sa.Integer(), nullable=True))
    op.create_table(
        "run_parents",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("topic_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("terms", sa.Text(), nullable=False),
        sa.Column("coherence", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "topic_id"),
    )
    op.create_table(
        "parent_events",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("topic_id", sa.Integer(), nullable=False),
        sa.Column("other_topic_id", sa.Integer(), nullable=True),
        sa.Column("documents", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", "position"),
    )


def _add_alerts() -> None:
    op.create_table(
        "alerts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("corpus_id", sa.Integer(), nullable=False),
        sa.Column("event", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("data", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=True),
        sa.Column("delivered_to", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["corpus_id"], ["corpora.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )


def _add_known_categories() -> None:
    op.add_column("documents", sa.Column("train_label", sa.Text(), nullable=True))
    op.add_column("topics", sa.Column("category_hash", sa.BigInteger(), nullable=True))
    op.add_column("assignments", sa.Column("secondary_topic_id", sa.Integer(), nullable=True))


def _add_destinations() -> None:
    op.create_table(
        "destinations",
        sa.Column("corpus_id", sa.Integer(), nullable=False),
        sa.Column("location", sa.Text(), nullable=False),
        sa.Column("table_name", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("is_active", sa.Boolean(), nullable=False),
        sa.Column("is_written", sa.Boolean(), nullable=False),
        sa.Column("store_directory", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["corpus_id"], ["corpora.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("corpus_id", "location", "table_name"),
    )
