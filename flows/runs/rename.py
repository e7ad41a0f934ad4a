"""Renames topics. It creates no run, so it does not acquire the corpus lock."""

from collections.abc import Mapping

from flows.runs.load.task import check_load, load_outside_run
from storage.corpus import Corpus
from storage.results import renaming
from storage.results.topic_lookup import TopicOrParent


def rename_topic(corpus: Corpus, topic: str, new_name: str) -> TopicOrParent:
    """Rename the topic or parent whose id or current name is `topic`. Refits keep the name."""
    return rename_topics(corpus, {topic: new_name})[0]


def rename_topics(corpus: Corpus, new_names: Mapping[str, str]) -> list[TopicOrParent]:
    """Apply all of `new_names` or none. The keys are ids or current names."""
    renamed = renaming.rename_topics(corpus, new_names)
    check_load(load_outside_run(corpus))
    return renamed
