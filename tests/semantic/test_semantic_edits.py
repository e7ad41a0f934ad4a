"""Edits of a semantic fit reuse its embeddings, and its model still reads them."""

from tests.edits.conftest import TOPICS, FittedCorpus
from tests.synthetic_documents import make_documents


def test_edited_model_keeps_its_embeddings(dccc, toy_encoder):
    corpus = FittedCorpus(dccc, make_documents(TOPICS), "--k", 4, "--semantic")
    corpus.documents += make_documents(TOPICS, each=1, prefix="new-")
    corpus.update()
    toy_encoder.texts.clear()
    dccc("split", corpus.get_topic_id("login"))
    dccc("merge", *map(corpus.get_topic_id, ("delivery", "billing")))
    dccc("move", "login-0", "--to", corpus.get_topic_id("battery"))
    assert toy_encoder.texts == []
    assert corpus.predict_topic_id("lorry") == corpus.get_topic_id("billing")
    assert dccc.run_json("explain", "login-0")["score"] and dccc.run_json("verify")["ok"]
