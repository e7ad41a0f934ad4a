"""Train labels in a run with embeddings."""

from tests.synthetic_documents import make_documents, write_jsonl


def test_embeddings_assign_a_synonym_to_its_category(dccc, toy_encoder, tmp_path):
    rows = [row | {"queue": row["label"] * row["id"].endswith("0")} for row in make_documents()]
    source = write_jsonl(tmp_path / "tickets.jsonl", rows)
    result = dccc.run(source, "--k", 3, "--semantic", "--train-label", "queue")

    assert (result["scored"], result["metrics"]["accuracy"]) == (81, 1)
    predictions = dccc.run_json("predict", "lorry", "accumulator")
    assert [prediction["topic_name"] for prediction in predictions] == ["delivery", "battery"]
    assert dccc.run_json("verify")["ok"]
