"""Gives known categories their topic ids, which last however their documents change."""

import itertools

import numpy as np

from dccc_core.categories.records import get_category_key
from dccc_core.results import Predictions
from dccc_core.topics.identity import match_topics
from flows.engine.context import Ref, get_run_context
from flows.runs.categories import get_category_names
from flows.runs.parents import load_previous_clusters
from flows.runs.plan import Plan
from storage.results.categories import get_category_topic_ids
from storage.results.topics import get_next_topic_id, get_user_names, list_fit_topics
from storage.run_records import RunOutputs


def identify_categories(plan: Plan, outputs: RunOutputs) -> dict[int, str]:
    """Return the categories' names by topic id, in the order of their clusters before any edit.

    A new category continues the topic that it overlaps, or gets a new id.
    """
    if not (names := get_category_names(outputs)):
        return {}
    corpus = get_run_context().corpus
    with corpus.database.read() as connection:
        ids = get_category_topic_ids(connection, corpus.id, names)
        user_names = get_user_names(connection, corpus.id)
        next_id = get_next_topic_id(connection, corpus)
        old_topics = list_fit_topics(connection, plan.fit.id) if plan.fit else []
    if plan.mode == "edit":
        return {topic_id: names[index] for index, topic_id in ids.items()}

    if plan.fit:
        digest = outputs.get("unedited-verdicts", outputs["verdicts"])
        clusters = Ref(digest, Predictions).load().cluster
        old_topic_ids = [topic.topic_id for topic in old_topics]
        old_ids = np.array([*old_topic_ids, -1])[load_previous_clusters(plan.fit, outputs)]
        matched, _ = match_topics(
            old_topic_ids, old_ids, clusters, int(clusters.max()) + 1, next_id, ids
        )
        for index, (name, topic_id) in enumerate(zip(names, matched, strict=False)):
            # Another name that a user gave the topic would hide the category's.
            is_renamed = get_category_key(user_names.get(topic_id, name)) != get_category_key(name)
            if topic_id < next_id and not is_renamed:
                ids.setdefault(index, topic_id)
    new_ids = itertools.count(next_id)
    return {ids.get(index) or next(new_ids): name for index, name in enumerate(names)}
