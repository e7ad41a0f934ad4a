"""Small synthetic corpora whose topics have disjoint vocabularies."""

import json
import random

TOPIC_WORDS = {
    "delivery": "parcel courier delivery tracking shipment warehouse driver address customs depot "
    "package postcode",
    "battery": "battery charger voltage cable socket overheating adapter capacity drain plug "
    "watt lithium",
    "billing": "invoice refund payment receipt overcharged subscription discount bank credit "
    "currency tax statement",
    "login": "password login username reset locked captcha browser session cookie token "
    "authenticator signup",
    "garden": "tomato compost seedling shovel greenhouse mulch pruning weeds fertiliser hedge "
    "lawn orchid",
}
FILLER = "the and with about please help today again customer thanks question"


def make_documents(themes=("delivery", "battery", "billing"), each=30, seed=0, prefix=""):
    """Return `each` documents per topic, as dictionaries with an id, a text and a label."""
    rng = random.Random(f"{seed}{prefix}")
    documents = []
    for topic in themes:
        for number in range(each):
            words = rng.choices(TOPIC_WORDS[topic].split(), k=12) + rng.choices(FILLER.split(), k=5)
            rng.shuffle(words)
            document_id = f"{prefix}{topic}-{number}"
            documents.append({"id": document_id, "text": " ".join(words), "label": topic})
    return documents


def write_jsonl(path, documents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(document) + "\n" for document in documents))
    return path


def group_by_topic(topic_by_id):
    """Return a partition in a form that does not depend on the topic ids."""
    members = {}
    for document_id, topic in topic_by_id.items():
        members.setdefault(topic, set()).add(document_id)
    return {frozenset(ids) for ids in members.values()}
