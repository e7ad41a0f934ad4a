"""Users' names for topics and parent topics."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, update

from dccc_core.errors import InputError
from storage.corpus import Corpus
from storage.errors import EditConflictError
from storage.results.topic_lookup import TopicLookup, TopicOrParent
from storage.runs import get_published_run
from storage.schema import topics

MAX_NAME_LENGTH = 200


def rename_topics(corpus: Corpus, names: Mapping[str, str]) -> list[TopicOrParent]:
    """Set all `names` or none. Each key is the id or name of a published topic or parent.

    Names are unique within a level. If a topic and a parent share a name, it selects the topic.
    """
    with corpus.database.write() as connection:
        run = get_published_run(connection, corpus)
        lookup, name_by_id = TopicLookup(connection, run), dict[int, str]()
        for reference, name in names.items():
            topic_id, normalized = lookup.get_topic(reference).id, normalize_name(name)
            if name_by_id.setdefault(topic_id, normalized) != normalized:
                raise InputError(f"Topic {topic_id} is given two different names.")
            set_user_name(connection, corpus, topic_id, normalized)
        # Checked afterwards, so that two topics can swap their names.
        lookup = TopicLookup(connection, run)
        renamed = [lookup.by_id[topic_id] for topic_id in name_by_id]
        for topic in renamed:
            check_name_is_free(lookup, topic.name, [topic])
    return renamed


def set_user_name(connection: Connection, corpus: Corpus, topic_id: int, name: str | None) -> None:
    is_target = (topics.c.corpus_id == corpus.id) & (topics.c.id == topic_id)
    connection.execute(update(topics).where(is_target).values(name=name))


def normalize_name(name: str) -> str:
    """Return `name` with its whitespace collapsed, or raise InputError if it is invalid."""
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH or any(
        character < " " or "\ud800" <= character <= "\udfff" for character in name
    ):
        raise InputError(f"A topic's name needs 1 to {MAX_NAME_LENGTH} printable characters.")
    return name


def check_name_is_free(lookup: TopicLookup, name: str, owners: Sequence[TopicOrParent]) -> None:
    """Raise if any but `owners` has `name` on their level. Without owners, that is the topics'."""
    is_parent = bool(owners) and owners[0] in lookup.parents
    for other in lookup.parents if is_parent else lookup.topics:
        if other not in owners and other.name.casefold() == name.casefold():
            raise EditConflictError(f"Topic {other.id} is already named '{other.name}'.")
