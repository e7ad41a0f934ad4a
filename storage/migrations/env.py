"""Alembic's entry point. The caller passes a connection with an open transaction.

On PostgreSQL its search path holds only the store's schema, so migrations use unqualified names,
and the version table is the store's own.
"""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
