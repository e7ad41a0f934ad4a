import inspect
import json
import os
import shutil
from pathlib import Path

import pytest

from flows.engine import code_fingerprint
from flows.engine.code_fingerprint import compute_code_fingerprint
from flows.engine.step import REGISTERED_STEPS
from flows.runs import replay
from tests.synthetic_documents import make_documents, write_jsonl

STEMS = "dccc_core/text/stems.py"


@pytest.fixture
def source_copy(tmp_path, monkeypatch):
    """A copy of the source that the fingerprints are computed from, and that a test may edit."""
    for package in code_fingerprint.FIRST_PARTY_PACKAGES:
        shutil.copytree(code_fingerprint.ROOT / package, tmp_path / "code" / package)
    monkeypatch.setattr(code_fingerprint, "ROOT", tmp_path / "code")
    clear_fingerprints()
    yield tmp_path / "code"
    clear_fingerprints()


@pytest.fixture
def fitted(dccc, source_copy):
    dccc.run(write_jsonl(Path("a.jsonl"), make_documents()), "--k", 3)


def clear_fingerprints():
    for cached in (compute_code_fingerprint, code_fingerprint._analyze_source):
        cached.cache_clear()


def append_source(path, text):
    path.write_text(path.read_text() + text)
    clear_fingerprints()


def set_library_version(monkeypatch, library):
    get_version = code_fingerprint._get_version
    monkeypatch.setattr(
        code_fingerprint, "_get_version", lambda n: "99" if n == library else get_version(n)
    )
    clear_fingerprints()


def get_rerun_reasons(dccc):
    executions = dccc.run_json("lineage")["executions"]
    return {e["step"]: e["reason"] for e in executions if not e["cached"] and e["run"] > 1}


def test_edited_helper_reruns_only_dependent_steps(dccc, source_copy, fitted):
    append_source(source_copy / STEMS, "EDITED = True\n")

    result = dccc.run()

    reasons = get_rerun_reasons(dccc)
    assert (result["mode"], result["causes"]) == ("fit", ["code"])
    assert reasons["preprocess"] == f"code changed: {STEMS}"
    assert not {"ingest", "cdim-rr", "dtwc-train"} & set(reasons)


def test_edited_comments_and_docstrings_rerun_nothing(dccc, source_copy, fitted):
    for path in source_copy.rglob("*.py"):
        path.write_text("# A comment.\n" + path.read_text().replace('"""', '"""Edited. ', 1))
    clear_fingerprints()

    result = dccc.run()

    assert (result["mode"], result["documents"]["files_parsed"]) == ("none", 0)


@pytest.mark.parametrize("library", ["onnxruntime", "tokenizers"])
def test_unused_extra_causes_no_refit(dccc, fitted, monkeypatch, library):
    set_library_version(monkeypatch, library)

    assert dccc.run()["mode"] == "none"


def test_stemmer_upgrade_reruns_preprocess(dccc, fitted, monkeypatch):
    set_library_version(monkeypatch, "nltk")

    dccc.run()

    assert get_rerun_reasons(dccc)["preprocess"].startswith("libraries changed: nltk")


def test_edited_stop_list_changes_topic_terms(dccc, source_copy, fitted):
    stop_list = source_copy / "dccc_core/text/stop_lists.py"
    stop_list.write_text(stop_list.read_text().replace("\nabout ", "\nabout parcel ", 1))

    environment = os.environ | {"PYTHONPATH": str(source_copy)}
    output, errors = dccc.spawn("run", "--direct", "--json", env=environment).communicate()

    assert json.loads(output)["causes"] == ["code"], errors
    assert get_rerun_reasons(dccc)["vectorize"].endswith("inputs changed: words")
    assert "parcel" not in {term for topic in dccc.run_json("topics") for term in topic["terms"]}


def test_step_libraries_have_versions():
    libraries = compute_code_fingerprint("flows.steps.preprocess").libraries
    assert "not installed" not in libraries.values()
    assert {"numpy", "numba"} <= set(compute_code_fingerprint("flows.steps.members").libraries)


def test_unresolved_module_is_an_error(source_copy):
    with pytest.raises(ModuleNotFoundError, match=r"flows\.fit"):
        compute_code_fingerprint("flows.fit")
    append_source(source_copy / STEMS, "from dccc_core.moved import helper\n")
    with pytest.raises(ModuleNotFoundError, match=r"dccc_core\.moved"):
        compute_code_fingerprint("flows.steps.preprocess")


def test_fingerprint_follows_reexports(source_copy):
    append_source(source_copy / STEMS, "from dccc_core import bcubed\n")

    assert "dccc_core/metrics.py" in compute_code_fingerprint("flows.steps.preprocess").code


def test_released_step_arguments_keep_their_stored_names():
    replay._import_steps()
    signatures = [
        (step.name, {step.stored_as.get(n, n) for n in inspect.signature(function).parameters})
        for step, function in REGISTERED_STEPS
    ]
    released = """
        language snapshot language stop_words phrases
        preprocess shard text
        vectorize snapshot words
        vectorize words vocabulary
        start collection k method seed
        restart collection start snapshot earlier_snapshot earlier_verdicts fixed_k method seed
        {name} name collection start method
        consensus collection partitions method
        dtwc-train collection agreement method
        dtwc-train collection snapshot embeddings agreement
        dtwc-predict collection agreement model
        dtwc-predict collection snapshot embeddings agreement model
        dtwc-predict projection model
        dtwc-predict projection embeddings model
        describe collection verdicts vocabulary
        evaluate verdicts labels descriptions
        baseline collection verdicts
        drift baseline snapshot verdicts projections first_number
        gather snapshot fit_snapshot fit_verdicts placed
        embedding-model name revision weights
        semantic-start collection snapshot embeddings start seed
        semantic collection snapshot embeddings view start
    """
    for name, *arguments in map(str.split, released.strip().splitlines()):
        assert any(name == n and set(arguments) <= names for n, names in signatures), name
