"""Names a fit's topics, given the default names and users' names of the previous fit."""

from dccc_core.topics.describe import Description
from dccc_core.topics.naming import has_topic_changed, name_topics
from storage.database import Transaction
from storage.results.topics import get_user_names, list_fit_topics
from storage.runs import Run

N_REPORTED_TERMS = 3


def name_fit_topics(
    connection: Transaction, previous_fit: Run | None, descriptions: dict[int, Description]
) -> tuple[dict[int, str], list[str]]:
    """Return the default names by topic id, and notes on users' names that may be outdated."""
    if previous_fit is None:
        return name_topics(descriptions), []
    old_topics = {topic.topic_id: topic for topic in list_fit_topics(connection, previous_fit.id)}
    user_names = {
        topic_id: name
        for topic_id, name in sorted(get_user_names(connection, previous_fit.corpus_id).items())
        if topic_id in descriptions and topic_id in old_topics
    }
    old_names = {topic_id: topic.name for topic_id, topic in old_topics.items()}
    excluded_names = {
        topic_id: [name for other_id, name in user_names.items() if other_id != topic_id]
        for topic_id in descriptions
    }
    notes = []
    for topic_id, name in user_names.items():
        old_terms, new_terms = old_topics[topic_id].terms, descriptions[topic_id].terms
        if has_topic_changed(old_terms, new_terms):
            notes.append(
                f"Topic {topic_id} has changed much, so its name '{name}' may no longer fit. Its "
                f"top terms were {_format_terms(old_terms)} and are now {_format_terms(new_terms)}."
            )
    return name_topics(descriptions, old_names, excluded_names), notes


def _format_terms(terms: list[str]) -> str:
    return f"'{', '.join(terms[:N_REPORTED_TERMS])}'"
