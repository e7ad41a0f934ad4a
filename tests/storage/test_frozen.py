"""Stores that earlier releases wrote must open, give the same results and accept updates."""

import gzip
import json
import tarfile
from contextlib import nullcontext
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest
from click.testing import CliRunner
from sqlalchemy import create_engine

from dccc_core.stored_names import _KINDS
from storage.artifacts.blobs import load_artifact
from storage.corpus import open_corpus
from storage.schema import REVISION
from tests.conftest import ROOT, command_line
from tests.storage.freeze import (
    BUILD_DIRECTORY,
    FORGOTTEN_ID,
    FROZEN_DIRECTORY,
    TOPIC_NAME,
    use_model_cache,
)
from tests.synthetic_documents import make_documents, write_jsonl

REVISIONS = sorted(path.parent.name for path in FROZEN_DIRECTORY.glob("*/sources.tar.gz"))
SOURCES = {
    "default": "inbox",
    "paper": "corpora/tickets.jsonl",
    "formats": "formats",
}
# Without the optional extra, the semantic corpus is only decoded.
HAS_SEMANTIC_EXTRA = all(map(find_spec, ("huggingface_hub", "onnxruntime", "tokenizers")))
if HAS_SEMANTIC_EXTRA:
    SOURCES["semantic"] = "semantic"
# The default corpus was rolled back to the run before these were added. Its next run restores them.
ROLLED_BACK_IDS = {document["id"] for document in make_documents(each=1, prefix="fifth-")}
# The release of format 0001 guessed an id column that was not unique, and skipped these rows.
RECOVERED_ROW_COUNTS = {("0001", "formats"): 3}
PROSE_KEYS = {"notes", "reason"}
# Values that depend on the database's page layout, or on the code that recomputes the steps.
VARIABLE_KEYS = {
    "gc": {"bytes_before", "bytes_after"},
    "verify": {"changed", "recomputed", "not_recomputed"},
}


def read_frozen(name):
    return gzip.decompress((FROZEN_DIRECTORY / f"{name}.gz").read_bytes())


def execute_statements(store, *statements):
    """Runs SQL without migrating the store, and without interpolating percent signs."""
    engine = create_engine(store if "://" in store else f"sqlite:///{store}")
    with engine.execution_options(no_parameters=True).begin() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)
    engine.dispose()


@pytest.fixture(params=REVISIONS)
def recording(request, store, tmp_path, monkeypatch):
    """Restores a store with its sources in the working directory, and yields its recording."""
    revision, directory = request.param, tmp_path / "store"
    with tarfile.open(FROZEN_DIRECTORY / revision / "sources.tar.gz") as archive:
        archive.extractall(directory, filter="data")
    monkeypatch.chdir(directory)
    database = "postgresql" if "://" in store else "sqlite"
    if database == "sqlite":
        Path(store).write_bytes(read_frozen(f"{revision}/sqlite.db"))
    else:
        execute_statements(store, read_frozen(f"{revision}/postgresql.sql").decode())
    with use_model_cache(directory) if HAS_SEMANTIC_EXTRA else nullcontext():
        yield json.loads(read_frozen(f"{revision}/{database}.json")) | {"revision": revision}


def rewrite_source_paths(store):
    """Simulates an upgrade in place: the store's saved paths point at the working directory."""
    columns = ("files", "name"), ("files", "source"), ("runs", "sources")
    statements = [
        f"UPDATE {table} SET {column} = replace({column}, '{BUILD_DIRECTORY}', '{Path.cwd()}')"
        for table, column in columns
    ]
    search_path = ["SET search_path = dccc, public"] if "://" in store else []
    execute_statements(store, *search_path, *statements)


def get_recorded_topics(recording, corpus):
    arguments = ["export", "--corpus", corpus]
    (rows,) = (
        each["output"] for each in recording["read_commands"] if each["arguments"] == arguments
    )
    return {row["id"]: row["topic_id"] for row in rows}


def assert_subset(expected, actual, ignored_keys, path):
    if isinstance(expected, dict):
        assert expected.keys() <= actual.keys(), path
        for key in expected.keys() - ignored_keys:
            assert_subset(expected[key], actual[key], ignored_keys, f"{path}/{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, pair in enumerate(zip(expected, actual, strict=True)):
            assert_subset(*pair, ignored_keys, f"{path}/{index}")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=1e-5, abs=1e-6), path
    else:
        assert actual == expected, path


def list_key_paths(value, prefix=""):
    if isinstance(value, list):
        return {path for item in value for path in list_key_paths(item, f"{prefix}[]")}
    # The keys of a dry run's `skipped` are prose.
    if not isinstance(value, dict) or prefix.endswith("/skipped"):
        return set()
    children = {f"{prefix}/{key}": item for key, item in value.items()}
    return set(children).union(*(list_key_paths(item, path) for path, item in children.items()))


def find_artifact_classes():
    """Imports the modules that declare an artifact type, and returns the types by kind."""
    for package in ("dccc_core", "storage", "flows"):
        for path in (ROOT / package).rglob("*.py"):
            if "@artifact(" in path.read_text():
                import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    return {kind: cls for cls, kind in _KINDS.items() if not cls.__module__.startswith("test")}


def test_current_format_is_frozen():
    assert REVISION in REVISIONS, "Run: python -m tests.storage.freeze"


@pytest.mark.both_stores
def test_every_artifact_decodes(dccc, store, recording):
    classes = find_artifact_classes()
    rows = dccc.execute_sql(
        "SELECT name, kind, digest FROM artifacts JOIN corpora ON corpora.id = corpus_id "
        "WHERE manifest IS NOT NULL"
    )

    assert len({row.kind for row in rows}) >= 25
    for name in {row.name for row in rows}:
        with open_corpus(store, name) as corpus:
            for _, kind, digest in (row for row in rows if row.name == name):
                assert isinstance(load_artifact(corpus, digest, classes[kind]), classes[kind])


@pytest.mark.both_stores
def test_read_commands_return_recorded_values(store, recording):
    for command in recording["read_commands"]:
        name, arguments = command["arguments"][0], command["arguments"]
        if "semantic" in arguments and not HAS_SEMANTIC_EXTRA:
            continue
        result = CliRunner().invoke(command_line, [*arguments, "--json", "--store", store])
        assert result.exit_code == 0, (arguments, result.output)
        actual = json.loads(result.stdout)

        ignored_keys = PROSE_KEYS | VARIABLE_KEYS.get(name, set())
        assert_subset(command["output"], actual, ignored_keys, " ".join(arguments))


@pytest.mark.both_stores
def test_write_commands_return_recorded_keys(dccc, store, recording):
    rewrite_source_paths(store)

    for command in recording["write_commands"]:
        actual = dccc.run_json(*command["arguments"])
        missing_keys = list_key_paths(command["output"]) - list_key_paths(actual)
        assert not missing_keys, command["arguments"]


@pytest.mark.both_stores
@pytest.mark.parametrize("location", ["in_place", "moved"])
def test_rereading_sources_preserves_document_ids(dccc, store, recording, location):
    if location == "in_place":
        rewrite_source_paths(store)

    for corpus, source in SOURCES.items():
        options = [source, "--replace-sources"] if location == "moved" else []
        counts = dccc.run(*options, "--refit", "--corpus", corpus)["documents"]

        expected = set(get_recorded_topics(recording, corpus))
        expected |= ROLLED_BACK_IDS if corpus == "default" else set()
        actual = [row["id"] for row in dccc.run_json("export", "--corpus", corpus)]
        assert counts["files_parsed"] > 0
        recovered_count = RECOVERED_ROW_COUNTS.get((recording["revision"], corpus), 0)
        assert expected <= set(actual)
        assert len(actual) == len(expected) + recovered_count
        assert (counts["new"], counts["removed"], counts["missing"]) == (recovered_count, 0, 0)


@pytest.mark.both_stores
def test_store_accepts_documents_and_passes_gc_and_verify(dccc, store, recording):
    rewrite_source_paths(store)
    later_ids = {document["id"] for document in make_documents(each=1, prefix="later-")}

    for corpus in SOURCES:
        option = "--corpus", corpus
        dccc("gc", "--yes", "--keep", 1, *option)
        new_count = len(later_ids) + RECOVERED_ROW_COUNTS.get((recording["revision"], corpus), 0)
        assert dccc.run("later.jsonl", *option)["documents"]["new"] == new_count
        dccc.run("--refit", *option)
        dccc("gc", "--yes", "--keep", 1, *option)

        expected_ids = get_recorded_topics(recording, corpus).keys() | later_ids
        assert expected_ids <= dccc.get_topic_by_id(*option).keys()
        assert dccc.run_json("verify", *option)["ok"]
    dccc("gc", "--yes", "--keep", 1, "--corpus", "experiment")

    before, after = get_recorded_topics(recording, "default"), dccc.get_topic_by_id()
    assert before.items() < after.items()
    assert FORGOTTEN_ID not in after
    assert after["later-delivery-0"] == before["delivery-0"]
    assert TOPIC_NAME in [topic["name"] for topic in dccc.run_json("topics")]


@pytest.fixture
def small_recording(store):
    """Restores the one-corpus SQLite store of format 0001, and returns its recording."""
    Path(store).parent.mkdir()
    Path(store).write_bytes(read_frozen("0001.db"))
    return json.loads((FROZEN_DIRECTORY / "0001.json").read_text())


def test_small_store_returns_recorded_values(dccc, small_recording):
    for name, expected in small_recording.items():
        arguments = ["the courier lost my parcel"] if name == "predict" else []
        assert_subset(expected, dccc.run_json(name, *arguments), PROSE_KEYS, name)
    assert "first.jsonl" in dccc("explain", "delivery-0").stdout
    assert "preprocess" in dccc("lineage").stdout
    dccc("report", "-o", "report.html")
    assert TOPIC_NAME in Path("report.html").read_text()


def test_small_store_keeps_topics_names_and_erasures(dccc, small_recording):
    before = {row["id"]: row["topic_id"] for row in small_recording["export"]}
    dccc("rollback", "--yes")
    write_jsonl(Path("inbox/first.jsonl"), [*make_documents(each=10), {"id": "blank", "text": ""}])
    for name, count in ("second", 1), ("third", 1), ("later", 2):
        write_jsonl(Path(f"inbox/{name}.jsonl"), make_documents(each=count, prefix=f"{name}-"))

    result = dccc.run("inbox", "--replace-sources", "--refit")
    dccc("gc", "--yes", "--keep", 1)

    after = dccc.get_topic_by_id()
    assert result["documents"]["new"] == 6
    assert before.items() < after.items()
    assert FORGOTTEN_ID not in after
    assert after["later-delivery-0"] == before["delivery-0"]
    assert TOPIC_NAME in [topic["name"] for topic in dccc.run_json("topics")]
    assert dccc.run_json("verify")["ok"]
