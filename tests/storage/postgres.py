"""Access to PostgreSQL as another client has it, without the store's search path."""

import psycopg
from sqlalchemy import make_url


def connect(url):
    libpq_url = make_url(url).set(drivername="postgresql").render_as_string(hide_password=False)
    return psycopg.connect(libpq_url, autocommit=True, prepare_threshold=None)


def execute_sql(url, statement):
    with connect(url) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []
