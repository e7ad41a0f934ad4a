"""The topic ids of known categories. Only a hash of each name is stored, so none needs erasing."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, select, update

from dccc_core.categories.records import get_category_key
from dccc_core.edits.records import follow_successors
from storage.corpus import Corpus
from storage.documents.index import compute_short_hash
from storage.results.topic_lookup import get_successors
from storage.results.topics import list_fit_topics
from storage.runs import Run
from storage.schema import topics


def get_category_topic_ids(
    connection: Connection, corpus_id: int, names: Sequence[str]
) -> dict[int, int]:
    """Return, by index in `names`, the topic id of each category that has had one."""
    query = select(topics.c.category_hash, topics.c.id).where(
        topics.c.corpus_id == corpus_id, topics.c.category_hash.is_not(None)
    )
    ids = {row.category_hash: row.id for row in connection.execute(query)}
    hashes = enumerate(map(_hash_name, names))
    return {index: ids[name_hash] for index, name_hash in hashes if name_hash in ids}


def list_category_clusters(corpus: Corpus, fit: Run, names: Sequence[str]) -> list[int]:
    """Return the cluster in `fit` of each category in `names`, or -1 if it has none."""
    with corpus.database.read() as connection:
        topic_ids = get_category_topic_ids(connection, corpus.id, names)
        clusters = {topic.topic_id: topic.cluster for topic in list_fit_topics(connection, fit.id)}
    # A category that a user merged away continues in its successor.
    successors = get_successors(fit)
    current_ids = (
        follow_successors(topic_ids.get(index, -1), successors, clusters)
        for index in range(len(names))
    )
    return [clusters.get(topic_id, -1) for topic_id in current_ids]


def save_category_topics(connection: Connection, corpus_id: int, names: Mapping[int, str]) -> None:
    """Record that each topic id in `names` belongs to the category of that name, and no other."""
    in_corpus = update(topics).where(topics.c.corpus_id == corpus_id)
    for topic_id, name in names.items():
        previous_topic = in_corpus.where(topics.c.category_hash == _hash_name(name))
        connection.execute(previous_topic.values(category_hash=None))
        topic = in_corpus.where(topics.c.id == topic_id)
        connection.execute(topic.values(category_hash=_hash_name(name)))


def _hash_name(name: str) -> int:
    return compute_short_hash(get_category_key(name))
