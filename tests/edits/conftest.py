"""A fitted corpus of four topics, and helpers that find its topics by their documents."""

from collections import Counter
from pathlib import Path

import pytest

from tests.synthetic_documents import make_documents, write_jsonl

TOPICS = ("delivery", "battery", "billing", "login")


class FittedCorpus:
    def __init__(self, dccc, documents, *options):
        self.dccc, self.documents = dccc, documents
        self.update(*options)

    def update(self, *options):
        return self.dccc.run(write_jsonl(Path("docs.jsonl"), self.documents), "--mirror", *options)

    def get_rows(self):
        return {row["id"]: row for row in self.dccc.run_json("export")}

    def get_topic_ids(self, label):
        """Return the topics of the documents of `label`, the most frequent first."""
        topic_by_id = self.dccc.get_topic_by_id()
        counts = Counter(topic_by_id[d["id"]] for d in self.documents if d["label"] == label)
        return [topic_id for topic_id, _ in counts.most_common()]

    def get_topic_id(self, label):
        return self.get_topic_ids(label)[0]

    def get_names(self):
        return {topic["id"]: topic["name"] for topic in self.dccc.run_json("topics")}

    def predict_topic_id(self, text):
        return self.dccc.run_json("predict", text)[0]["topic_id"]


@pytest.fixture
def corpus(dccc):
    return FittedCorpus(dccc, make_documents(TOPICS), "--k", 4)
