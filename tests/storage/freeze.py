"""Freezes a store of the current format on SQLite and PostgreSQL, with its --json outputs.

    DCCC_TEST_POSTGRES=postgresql://... python -m tests.storage.freeze

Run it once for each schema revision, with pg_dump on the PATH. It never overwrites a frozen store.
"""

import gzip
import json
import re
import shutil
import sqlite3
import subprocess
import tarfile
from contextlib import chdir, closing, contextmanager
from pathlib import Path
from unittest.mock import patch

from sqlalchemy import make_url

from storage.schema import REVISION
from tests.conftest import CommandLine, _create_postgres_database
from tests.storage.frozen_sources import (
    MODEL_CACHE,
    MODEL_NAME,
    write_embedding_model,
    write_experiment_sources,
    write_format_sources,
)
from tests.synthetic_documents import make_documents, write_jsonl

FROZEN_DIRECTORY = Path(__file__).resolve().with_name("frozen")
# A store saves the absolute paths of its sources, so this one is fixed and names no user.
BUILD_DIRECTORY = Path("/tmp/dccc-frozen")
FORGOTTEN_ID = "billing-0"
TOPIC_NAME = "Lost parcels"
# Each corpus with topics, and the document that `explain` is recorded for.
EXPLAINED_IDS = {
    "default": "delivery-1",
    "semantic": "second-battery-0",
    "paper": "billing-1",
    "formats": "E-4",
    "edited": "delivery-2",
}
EXPERIMENT = ["experiment", "corpora", "--direct", "--seeds", "1", "--corpus", "experiment"]
# These run in order after the store is dumped. Only the keys of their outputs are compared.
WRITE_COMMANDS = [
    ["run", "formats", "--dry-run", "--corpus", "formats"],
    ["rename", "1", "Renamed topic"],
    ["report", "-o", "report.html"],
    ["run", "--direct", "--refit"],
    ["run", "--direct", "later.jsonl"],
    ["run", "--direct"],
    ["rollback", "--yes"],
    ["forget", "battery-0", "--yes"],
    ["gc", "--yes"],
    EXPERIMENT,
]


@contextmanager
def use_model_cache(directory):
    """Makes the Hugging Face client read the generated model, and never use the network."""
    cache = str(directory / MODEL_CACHE)
    with patch.multiple("huggingface_hub.constants", HF_HUB_CACHE=cache, HF_HUB_OFFLINE=True):
        yield


def add_documents(dccc, directory, prefix, *options):
    write_jsonl(Path(directory, f"{prefix}.jsonl"), make_documents(each=1, prefix=f"{prefix}-"))
    assert dccc.run(*options)["mode"] == "assign"


def build_default_corpus(dccc):
    documents = [*make_documents(each=15), {"id": "blank", "text": ""}]
    write_jsonl(Path("inbox/first.jsonl"), documents)
    dccc.run("inbox", "--k", 3)
    add_documents(dccc, "inbox", "second")
    dccc("forget", FORGOTTEN_ID, "--yes")
    dccc("rename", dccc.get_topic_by_id()["delivery-0"], TOPIC_NAME)
    add_documents(dccc, "inbox", "third")
    dccc("gc", "--yes", "--keep", 1)
    documents[1]["text"] += " courier depot"
    write_jsonl(Path("inbox/first.jsonl"), documents)
    assert dccc.run()["documents"]["changed"] == 1
    assert "restart" in [step["name"] for step in dccc.run("--refit")["steps"]]
    add_documents(dccc, "inbox", "fourth")
    add_documents(dccc, "inbox", "fifth")
    dccc("rollback", "--yes")


def build_edited_corpus(dccc):
    """Builds a corpus with metadata, train labels, parents, a destination and edits."""
    documents = make_documents(("delivery", "battery", "billing", "login"), each=15)
    for index, document in enumerate(documents):
        document["time"] = f"2024-01-{index % 28 + 1:02}"
        document["channel"] = ("mail", "chat")[index % 2]
        document["category"] = "Login" if document["id"] in ("login-0", "login-1") else ""
    source = write_jsonl(Path("edited/first.jsonl"), documents)
    corpus = "--corpus", "edited"
    columns = "--time", "time", "--metadata", "channel", "--train-label", "category"
    destination = "--destination", "sqlite:///warehouse.db", "--destination-table", "tickets"
    dccc.run(source, "--k", 4, "--parents", 2, *columns, *destination, *corpus)
    topics = dccc.get_topic_by_id(*corpus)
    dccc("move", "delivery-2", "--to", topics["battery-0"], *corpus)
    dccc("merge", topics["billing-0"], topics["battery-0"], "--name", "Merged", *corpus)


def build_store(dccc):
    write_embedding_model()
    write_format_sources()
    write_experiment_sources()
    write_jsonl(Path("later.jsonl"), make_documents(each=1, prefix="later-"))
    write_jsonl(Path("semantic/first.jsonl"), make_documents(each=12))
    build_default_corpus(dccc)
    dccc.run("semantic", "--k", 3, "--semantic-model", MODEL_NAME, "--corpus", "semantic")
    add_documents(dccc, "semantic", "second", "--corpus", "semantic")
    options = "--method", "paper", "--phrases", "--stop-words", "customer", "--corpus", "paper"
    dccc.run("corpora/tickets.jsonl", "--k", 3, *options)
    dccc.run("formats", "--corpus", "formats")
    build_edited_corpus(dccc)
    dccc(*EXPERIMENT)


def list_read_commands():
    for corpus, document_id in EXPLAINED_IDS.items():
        commands = [[name] for name in ("topics", "runs", "skipped", "export", "lineage", "verify")]
        commands += [["predict", "the courier lost my parcel"], ["explain", document_id]]
        commands += [["gc", "--dry-run", "--keep", "1"]]
        commands += [["diff"]] if corpus in ("default", "semantic") else []
        yield from ([*command, "--corpus", corpus] for command in commands)
    for command in ["edits"], ["topics", "--tree"], ["documents", "--where", "channel=chat"]:
        yield [*command, "--corpus", "edited"]
    yield ["export", "--run", "6"]
    yield ["diff", "5", "7"]
    yield ["runs", "--corpus", "experiment"]
    yield ["gc", "--dry-run", "--corpus", "experiment"]


def record_commands(dccc, commands):
    return [{"arguments": arguments, "output": dccc.run_json(*arguments)} for arguments in commands]


def dump_sqlite(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("VACUUM INTO 'copy.db'")
    return Path("copy.db").read_bytes()


def dump_postgresql(url):
    url = make_url(url).set(drivername="postgresql").render_as_string(hide_password=False)
    command = ["pg_dump", "--inserts", "--no-owner", "--no-privileges", url]
    dump = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    # Only psql understands these meta-commands.
    return re.sub(rb"(?m)^\\(un)?restrict .*\n", b"", dump)


def reset_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def freeze_store(store, dump_store, dump_name):
    """Returns the files to freeze, by name, before compression."""
    BUILD_DIRECTORY.mkdir()
    try:
        with chdir(BUILD_DIRECTORY), use_model_cache(BUILD_DIRECTORY):
            dccc = CommandLine(store)
            build_store(dccc)
            sources = sorted(path for path in Path().iterdir() if not path.match("dccc.db*"))
            with tarfile.open("sources.tar", "w") as archive:
                for path in sources:
                    if path.name != "experiment":
                        archive.add(path, filter=reset_owner)
            recording = {"read_commands": record_commands(dccc, list_read_commands())}
            dump = dump_store(store)
            recording["write_commands"] = record_commands(dccc, WRITE_COMMANDS)
            return {
                dump_name: dump,
                f"{Path(dump_name).stem}.json": json.dumps(recording).encode(),
                "sources.tar": Path("sources.tar").read_bytes(),
            }
    finally:
        shutil.rmtree(BUILD_DIRECTORY)


def main():
    output_directory = FROZEN_DIRECTORY / REVISION
    if output_directory.exists():
        raise SystemExit(f"Format {REVISION} is already frozen in {output_directory}.")
    with _create_postgres_database() as url:
        files = freeze_store(url, dump_postgresql, "postgresql.sql")
    files |= freeze_store("dccc.db", dump_sqlite, "sqlite.db")
    output_directory.mkdir(parents=True)
    for name, content in files.items():
        (output_directory / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    main()
