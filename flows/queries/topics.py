"""The topics of a published run."""

from storage.corpus import Corpus
from storage.results.parents import PublishedParent, list_run_parents
from storage.results.topics import PublishedTopic, list_fit_topics, list_run_topics
from storage.runs import Run


def list_topics(corpus: Corpus, run: Run) -> list[PublishedTopic]:
    """Return the topics of `run`, largest first."""
    with corpus.database.read() as connection:
        return list_run_topics(connection, run)


def list_parents(corpus: Corpus, run: Run) -> list[PublishedParent]:
    """Return the parents of `run` with their topics, largest first; none for a single level."""
    with corpus.database.read() as connection:
        return list_run_parents(connection, run)


def list_topics_by_cluster(corpus: Corpus, run: Run) -> list[PublishedTopic]:
    """Return the topic of each cluster, in the order of the model's columns."""
    with corpus.database.read() as connection:
        topic_by_id = {topic.id: topic for topic in list_run_topics(connection, run)}
        fit_topics = list_fit_topics(connection, run.fit_run_id)
    return [topic_by_id[topic.topic_id] for topic in fit_topics]
