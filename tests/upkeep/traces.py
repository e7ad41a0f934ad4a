"""Documents with a marker word, and a search wherever a store could keep it."""

import json
from contextlib import closing
from pathlib import Path

from sqlalchemy import select, text

from storage.artifacts.blobs import read_encoded
from storage.corpus import Corpus
from storage.migrate import open_database
from storage.schema import artifacts, metadata

MARKER = "zorblax"
SECRETS = [
    {"id": f"{MARKER}-{n}", "text": f"{MARKER} " * 40 + f"parcel courier {word}", "label": MARKER}
    for n, word in enumerate(["depot", "driver", "customs", "address"] * 5)
]
IDS = [document["id"] for document in SECRETS]
TABLE_FILES = """
SELECT relname, pg_read_binary_file(pg_relation_filepath(oid)) FROM pg_class
WHERE relnamespace = current_schema()::regnamespace AND pg_relation_filepath(oid) IS NOT NULL
"""


def find_files_containing(word, directory):
    files = [path for path in Path(directory).rglob("*") if path.is_file()]
    return {path.name for path in files if word.encode() in path.read_bytes().lower()}


def find_traces(word, store):
    """The tables and kinds of artifact that hold it, and "disk" if the database's files do."""
    actual = set()
    with closing(open_database(store)) as database:
        with database.read() as connection:
            for table in metadata.tables.values():
                if word in str(connection.execute(select(table)).all()).lower():
                    actual.add(table.name)
            stored = connection.execute(select(artifacts).where(artifacts.c.manifest.is_not(None)))
            for row in stored.all():
                encoded = read_encoded(Corpus(database, row.corpus_id, ""), row.digest)
                parts = [
                    json.dumps(encoded.manifest).encode(),
                    *(b.tobytes() for b in encoded.buffers),
                ]
                if any(word.encode() in part.lower() for part in parts):
                    actual.add(row.kind)
        if database.file:
            on_disk = find_files_containing(word, database.file.parent)
        else:
            with database.write() as connection:
                connection.exec_driver_sql("CHECKPOINT")
                files = connection.execute(text(TABLE_FILES))
                on_disk = [name for name, data in files if word.encode() in bytes(data).lower()]
    return actual | ({"disk"} if on_disk else set())


def dump_store(dccc):
    """Every row of every table."""
    return {
        name: sorted(map(str, dccc.execute_sql(f"SELECT * FROM {name}")))
        for name in metadata.tables
    }
