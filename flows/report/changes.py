"""The changes made by the last fit, and by the incremental updates after it."""

from dataclasses import dataclass

from flows.queries.diff import diff_refit
from flows.queries.results import RankedTopic, RunResults
from flows.queries.topics import list_topics
from storage.results.diff import Difference


@dataclass(frozen=True)
class Changes:
    refit: Difference | None  # the fit against the run that it replaced, if that is still stored
    growth: list[tuple[RankedTopic, int]]  # size changes since the fit, largest magnitude first


def summarize_changes(results: RunResults) -> Changes:
    fit_sizes = {topic.id: topic.size for topic in list_topics(results.corpus, results.fit)}
    growth = [
        (topic, change) for topic in results.topics if (change := topic.size - fit_sizes[topic.id])
    ]
    growth.sort(key=lambda pair: -abs(pair[1]))
    return Changes(diff_refit(results.corpus, results.fit), growth)
