"""The topics that are most easily confused with each topic."""

import numpy as np

from flows.queries.results import RunResults

MAX_NEIGHBOURS = 5


def compute_neighbours(results: RunResults) -> dict[int, list[tuple[int, float]]]:
    """Return, by topic id, the most frequent runner-up ids with their shares of its documents."""
    predictions, count = results.predictions, len(results.topics)
    has_both = (predictions.cluster >= 0) & (predictions.runner_up >= 0)
    cells = predictions.cluster[has_both].astype(np.int64) * count + predictions.runner_up[has_both]
    counts = np.bincount(cells, minlength=count * count).reshape(count, count)
    np.fill_diagonal(counts, 0)
    id_by_cluster = {topic.cluster: topic.id for topic in results.topics}
    return {
        topic.id: [
            (id_by_cluster[other], int(counts[topic.cluster, other]) / topic.size)
            for other in np.argsort(-counts[topic.cluster], kind="stable")[:MAX_NEIGHBOURS].tolist()
            if counts[topic.cluster, other]
        ]
        for topic in results.topics
    }
