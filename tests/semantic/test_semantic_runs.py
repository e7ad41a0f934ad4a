import json

import pytest

from dccc_core import DCCC, TextVectorizer
from flows.embedding import embed
from flows.embedding_model import DEFAULT_MODEL, MINILM_MODEL, MULTILINGUAL_MODEL
from tests.synthetic_documents import group_by_topic, make_documents, write_jsonl

DOCUMENTS = make_documents()


@pytest.fixture
def source(tmp_path):
    return write_jsonl(tmp_path / "tickets.jsonl", DOCUMENTS)


@pytest.fixture
def fitted(dccc, source, toy_encoder):
    result = dccc.run(source, "--k", 3, "--semantic")
    toy_encoder.texts.clear()
    return result


def test_flow_and_the_estimator_give_the_same_topics(dccc, source, toy_encoder):
    dccc.run(source, "--k", 7, "--semantic")
    texts = [document["text"] for document in DOCUMENTS]
    counts = TextVectorizer().fit_transform(texts)
    labels = DCCC(7).fit_predict(counts, embeddings=embed(texts, None))
    expected = {document["id"]: label for document, label in zip(DOCUMENTS, labels, strict=True)}
    assert group_by_topic(dccc.get_topic_by_id()) == group_by_topic(expected)


def test_another_k_embeds_nothing_and_the_revision_is_in_the_lineage(dccc, fitted, toy_encoder):
    steps = {step["name"]: step["cached"] for step in dccc.run("--k", 2)["steps"]}
    assert (steps["embed"], steps["semantic"], toy_encoder.texts) == (True, False, [])
    assert '"revision": "abc"' in json.dumps(dccc.run_json("lineage"))
    assert dccc.run_json("verify")["ok"]


def test_only_new_documents_are_embedded(dccc, source, fitted, toy_encoder):
    write_jsonl(source, [*DOCUMENTS, {"id": "new", "text": "lorry"}])
    assert dccc.run()["mode"] == "assign"
    topics = dccc.get_topic_by_id()
    assert (toy_encoder.texts, topics["new"]) == (["lorry"], topics["delivery-0"])
    assert dccc.run_json("explain", "new")["score"]["semantic"] > 0
    assert dccc.run_json("predict", "accumulator")[0]["topic_id"] == topics["battery-0"]


def test_similar_documents_need_no_shared_word(dccc, source, fitted):
    write_jsonl(source, [*DOCUMENTS, {"id": "new", "text": "lorry"}])
    dccc.run()
    similar = dccc.run_json("documents", "--similar-to", "new", "--limit", 20)
    assert [row["id"].partition("-")[0] for row in similar] == ["delivery"] * 20


def test_rewritten_shard_keeps_its_vectors_and_the_topics_their_documents(
    dccc, source, fitted, toy_encoder
):
    before = dccc.get_topic_by_id()
    write_jsonl(source, DOCUMENTS[::2])
    assert dccc.run("--mirror")["mode"] == "fit"
    assert toy_encoder.texts == []
    assert dccc.get_topic_by_id().items() <= before.items()


@pytest.mark.both_stores
def test_forget_erases_a_vector_and_embeds_no_other_again(dccc, fitted, toy_encoder):
    query = "SELECT digest FROM artifacts WHERE kind = 'embeddings' AND manifest IS NOT NULL"
    [before] = dccc.execute_sql(query)
    dccc("forget", "billing-3", "--yes")
    [after] = dccc.execute_sql(query)
    assert (after != before, toy_encoder.texts, len(dccc.get_topic_by_id())) == (True, [], 89)


def test_explain_shows_the_semantic_vote_and_a_score_that_adds_up(dccc, fitted, toy_encoder):
    actual = dccc.run_json("explain", "battery-1")
    score = actual["score"]
    words = sum(word["contribution"] for word in score["words"])
    assert actual["votes"]["semantic"] == actual["topic"]
    assert score["total"] == pytest.approx(score["bias"] + words + score["semantic"])
    assert score["semantic"] > actual["runner_up_score"]["semantic"]
    assert "(semantic)" in dccc("explain", "battery-1").stdout
    assert toy_encoder.texts == []


def test_no_semantic_reverts_to_word_counts(dccc, fitted):
    assert "semantic" not in [step["name"] for step in dccc.run("--no-semantic")["steps"]]
    assert dccc.run_json("explain", "battery-1")["score"]["semantic"] is None


def test_what_cannot_be_embedded_is_refused(dccc, source, tmp_path, toy_encoder):
    run = "run", "--direct", "--semantic"
    assert "does not use embeddings" in dccc.run_expecting_error(*run, source, "--method", "paper")
    (tmp_path / "counts.mat").write_text("3 2 5\n1 1 2 1\n1 2\n1 1 2 3\n")
    assert "no text to embed" in dccc.run_expecting_error(*run, tmp_path / "counts.mat", "--k", 2)


def test_without_the_extra_no_store_is_made(dccc, source, tmp_path, monkeypatch):
    monkeypatch.setattr("flows.embedding_model.find_spec", lambda name: None)
    assert "pip install huggingface-hub" in dccc.run_expecting_error(
        "run", "--direct", source, "--semantic"
    )
    assert not (tmp_path / "store").exists()


def test_real_model_classifies_paraphrase(dccc, source, cached_model):
    assert (
        dccc.run(source, "--k", 3, "--semantic-model", cached_model.name)["metrics"]["bcubed_f"]
        == 1
    )
    [actual] = dccc.run_json("predict", "I want my money back")
    assert actual["topic_id"] == dccc.get_topic_by_id()["billing-0"]


def test_new_corpus_gets_model_for_its_languages_and_keeps_it(dccc, source, fitted):
    assert DEFAULT_MODEL in json.dumps(dccc.run_json("lineage"))
    german = [
        {
            "id": f"de-{index}",
            "text": f"Mein Paket ist leider noch nicht angekommen, Nummer {index}",
        }
        for index in range(40)
    ]
    write_jsonl(source, [*DOCUMENTS, *german])
    assert dccc.run()["mode"] == "fit"
    assert MULTILINGUAL_MODEL not in json.dumps(dccc.run_json("lineage"))
    dccc.run(source, "--k", 3, "--semantic", "--corpus", "mixed")
    assert MULTILINGUAL_MODEL in json.dumps(dccc.run_json("lineage", "--corpus", "mixed"))


def test_corpus_fitted_with_former_default_model_keeps_it(dccc, source, toy_encoder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("flows.embedding_model.DEFAULT_MODEL", MINILM_MODEL)
        dccc.run(source, "--k", 3, "--semantic")
    dccc.run("--k", 2)
    lineage = json.dumps(dccc.run_json("lineage"))
    assert MINILM_MODEL in lineage and DEFAULT_MODEL not in lineage


def test_gibberish_is_unassigned(dccc, source, static_model):
    write_jsonl(source, [*DOCUMENTS, {"id": "noise", "text": "xqzvk wprtl mnbzq"}])
    assert dccc.run(source, "--k", 3, "--semantic-model", static_model.name)["unassigned"] == 1
    assert dccc.run_json("predict", "asdf qwer zxcv")[0]["topic_id"] is None
