"""Helpers that write CSV exports and read a corpus's ids."""

import csv
import os
from pathlib import Path

from tests.synthetic_documents import make_documents


def make_texts(count, seed=0):
    return [row["text"] for row in make_documents(each=count, seed=seed)][::3]


def write_csv(path, header, rows, modified=None):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    if modified:
        os.utime(path, (modified, modified))
    return path


def write_table(path, texts, first_id=1, modified=None, text_column="text"):
    return write_csv(path, ["id", text_column], enumerate(texts, first_id), modified)


def write_texts(path, texts, modified=None):
    return write_csv(path, ["text"], [[text] for text in texts], modified)


def get_ids_by_line(dccc):
    rows = dccc.execute_sql("SELECT place, id FROM documents WHERE retired_run_id IS NULL")
    return {int(location.split()[-1]): document_id for location, document_id in rows}


def get_counts(result, *keys):
    return tuple(result["documents"][key] for key in keys)
