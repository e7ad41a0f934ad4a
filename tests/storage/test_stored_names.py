"""Pins the stored format. A rename in Python needs `stored_as`, not an edit of STORED_FIELDS."""

import dataclasses
import importlib
import typing
from pathlib import Path

from dccc_core import stored_names
from storage.artifacts.codec import map_stored_names

ROOT = Path(__file__).parents[2]
PACKAGES = "dccc_core", "storage", "flows"

# A field may be added, with a default. Nested fields are written as "parent.child".
STORED_FIELDS = {
    "agreement": "labels votes members rate notes",
    "baseline": "n_documents frequency unknown_share confidence",
    "collection": "counts copies row_of unknown_counts",
    "descriptions": (
        "clusters.terms clusters.coherence clusters.examples clusters.name_candidates.score "
        "clusters.name_candidates.spellings clusters.name_candidates.terms copies"
    ),
    "drift": (
        "n_documents unknown_share expected_unknown_share surging_share "
        "confidence expected_confidence drifted reason"
    ),
    "detected-topics": "topics.numbers topics.terms",
    "reference-sample": "counts clusters n_uniform",
    "embeddings": "vectors text_hashes",
    "evaluation": "metrics",
    "edit-outcome": "topic_ids successors notes",
    "edits": (
        "items.kind items.groups.topic_id items.groups.members items.next_key items.new_topic_ids "
        "items.renames.topic_id items.renames.name items.renames.previous_name items.run_id "
        "items.undone items.is_detected"
    ),
    "findings": "tables.title tables.rows scores",
    "intake": (
        "changes.added.texts changes.added.integers changes.added.times "
        "changes.amended.texts changes.amended.integers changes.amended.times "
        "changes.added.metadata changes.amended.metadata changes.changed_attributes "
        "changes.added.train_labels changes.amended.train_labels "
        "changes.retired changes.missing changes.files.id changes.files.name "
        "changes.files.source changes.files.fingerprint changes.files.cursor "
        "changes.files.records changes.files.shares_ids changes.reread "
        "changes.skipped.file_id changes.skipped.place "
        "changes.skipped.document_id changes.skipped.reason "
        "changes.skipped.unreadable counts notes warnings skips"
    ),
    "labelled-counts": "counts classes left_out",
    "labels": "codes names train.codes train.names",
    "train-labels": "codes names",
    "categories": "items.name items.keywords items.examples",
    "steering": "names held_out_confidence held_out_correct notes",
    "model": (
        "reading.terms reading.damped reading.scale reading.longest weights bias "
        "n_members semantic.weights semantic.bias calibration.inverse_temperature "
        "calibration.max_confidence calibration.typical_log_odds calibration.unknown_share "
        "calibration.log_frequency calibration.mean_log_frequency calibration.term_variance "
        "calibration.document_variance calibration.support.centers "
        "calibration.support.low_similarity calibration.support.spread"
    ),
    "languages": "names row_labels",
    "load": "destination table run inserted updated deleted",
    "model-version": "name revision weights pooling.mode pooling.prompt pooling.includes_prompt",
    "parents": (
        "fixed_ids "
        "parent_by_cluster descriptions.terms descriptions.coherence descriptions.examples "
        "descriptions.name_candidates.score descriptions.name_candidates.spellings "
        "descriptions.name_candidates.terms notes"
    ),
    "partition": "name labels n_clusters",
    "projection": "counts unknown",
    "publication": "run topic_ids sizes parent_ids",
    "shard": "texts counted",
    "snapshot": (
        "shards.digest shards.counted shards.size shards.current numbers origins rows next_number"
    ),
    "start": "n_clusters labels evidence",
    "text-settings": (
        "language stop_words phrases boilerplate.patterns boilerplate.hashes "
        "boilerplate.passage_ids"
    ),
    "boilerplate": "patterns hashes passage_ids",
    "passages": "passages.text passages.share passages.is_pattern",
    "trials": "corpus facts scores",
    "verdicts": "cluster runner_up confidence by_consensus votes by_user secondary",
    "view": "graph weight",
    "vocabulary": "terms words",
    "word-counts": "counts words terms term_of",
}


def list_field_paths(hint, prefix=""):
    """Return the dotted stored names of all dataclass fields within the type `hint`."""
    if not dataclasses.is_dataclass(hint):
        return [path for item in typing.get_args(hint) for path in list_field_paths(item, prefix)]
    hints = typing.get_type_hints(hint)
    return [
        path
        for stored, name in map_stored_names(hint).items()
        for path in list_field_paths(hints[name], f"{prefix}{stored}.") or [prefix + stored]
    ]


def list_artifact_types():
    for package in PACKAGES:
        for file in (ROOT / package).rglob("*.py"):
            if "\n@artifact(" in file.read_text():
                importlib.import_module(".".join(file.relative_to(ROOT).with_suffix("").parts))
    return [cls for cls in stored_names._KINDS if cls.__module__.partition(".")[0] in PACKAGES]


def test_every_kind_has_exactly_one_type():
    kinds = sorted(map(stored_names.get_kind, list_artifact_types()))

    assert kinds == sorted(typing.get_args(stored_names.ArtifactKind)) == sorted(STORED_FIELDS)


def test_stored_field_names_are_unchanged():
    actual = {
        stored_names.get_kind(cls): set(list_field_paths(cls)) for cls in list_artifact_types()
    }

    assert actual == {kind: set(paths.split()) for kind, paths in STORED_FIELDS.items()}
