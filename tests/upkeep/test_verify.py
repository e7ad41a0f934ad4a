import dataclasses

import pytest

from flows.steps import dtwc_train
from flows.upkeep import verify
from storage.errors import CorruptArtifactError
from storage.lineage.executions import CodeFingerprint
from tests.upkeep.traces import dump_store

OF_KIND = "artifact_id IN (SELECT id FROM artifacts WHERE kind = '{}')"
DAMAGE = {
    "a chunk cut short": f"UPDATE chunks SET data = substr(data, 1, 9) WHERE {OF_KIND}",
    "a lost chunk": f"DELETE FROM chunks WHERE buffer = 0 AND {OF_KIND}",
    "an edited manifest": "UPDATE artifacts SET manifest = manifest || '}}' WHERE kind = '{}'",
    "other sound bytes": "UPDATE artifacts SET manifest = replace(manifest, '<f4', '<i4') "
    "WHERE kind = '{}'",
}


def list_problems(dccc):
    return {(p["state"], p["subject"]) for p in dccc.run_json("verify", code=1)["problems"]}


@pytest.mark.both_stores
def test_every_step_of_a_run_and_its_fit_is_recomputed_and_nothing_stored(dccc, published, arrive):
    arrive("a")
    before = dump_store(dccc)

    report = dccc.run_json("verify")

    assert (report["ok"], report["run"], report["fit"], report["changed"]) == (True, 2, 1, [])
    assert report["not_recomputed"] == ["ingest", "publish"]
    assert report["recomputed"] == len(before["executions"]) - 4
    assert dump_store(dccc) == before


def test_corruption_is_reported_and_repaired_by_refit(dccc, published):
    kinds = ["word-counts", "collection", "vocabulary", "model"]
    for damage, kind in zip(DAMAGE.values(), kinds, strict=True):
        dccc.execute_sql(damage.format(kind))

    assert list_problems(dccc) == {("damaged", kind) for kind in kinds}
    dccc.run("--refit")
    assert dccc.run_json("verify")["ok"]


def test_damage_stops_a_run_and_topic_ids_survive_the_repair(dccc, published, arrive):
    before = dccc.get_topic_by_id()
    dccc.execute_sql(DAMAGE["a chunk cut short"].format("verdicts"))

    with pytest.raises(CorruptArtifactError, match=r"stored verdicts \w+ is damaged"):
        arrive("a")
    dccc.run("--refit")

    assert dccc.get_topic_by_id().items() > before.items()


def test_damaged_shard_from_an_earlier_run_is_reported(dccc, published):
    dccc.run("--k", 2)
    dccc.execute_sql(DAMAGE["a lost chunk"].format("shard"))

    assert list_problems(dccc) == {("damaged", "shard")}


def test_published_rows_are_compared_with_the_artifacts(dccc, published):
    dccc.execute_sql("UPDATE assignments SET topic_id = 4 - topic_id WHERE topic_id <> 2")
    dccc.execute_sql("UPDATE documents SET text_hash = 0 WHERE number = 7")
    dccc.execute_sql("UPDATE topic_sizes SET size = 1 WHERE topic_id = 1")

    actual = {p["subject"]: p["detail"] for p in dccc.run_json("verify", code=1)["problems"]}

    assert actual == {"assignments": "rows: 60", "documents": "rows: 1", "topics": "rows: 1"}


def test_irreproducible_step_is_reported_with_code_changes(dccc, published, monkeypatch):
    train, compute_fingerprint = dtwc_train.train_classifier, verify.compute_code_fingerprint

    def train_with_offset(*arguments):
        model = train(*arguments)
        return dataclasses.replace(model, bias=model.bias + 1)

    def compute_upgraded_fingerprint(module):
        build = compute_fingerprint(module)
        return CodeFingerprint(build.code, build.libraries | {"python": "4.0"})

    monkeypatch.setattr(dtwc_train, "train_classifier", train_with_offset)
    monkeypatch.setattr(verify, "compute_code_fingerprint", compute_upgraded_fingerprint)

    lines = dccc("verify", code=1).stdout.splitlines()

    [difference] = [line.split() for line in lines if line.startswith("differs")]
    assert (difference[1], difference[3]) == ("model", "dtwc-train")
    assert any("changed since: python 3." in line and "→ 4.0" in line for line in lines)


def test_unknown_step_fails_verification(dccc, published):
    dccc.execute_sql("UPDATE edges SET role = 'renamed' WHERE role = 'partitions'")

    report = dccc.run_json("verify", code=1)

    assert [(p["state"], p["step"]) for p in report["problems"]] == [("fails", "consensus")]
