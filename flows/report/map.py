"""The map: a sample of each topic's documents, in that topic's region."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import block_diag, csr_array

from dccc_core.text.counts import TextSettings
from dccc_core.topics.layout import compute_topic_layout
from flows.queries.results import Excerpt, RankedTopic, RunResults
from flows.steps.preprocess import count_shard_words
from storage.documents.snapshots import Shard

MAX_REGIONS = 300
SAMPLE_SIZE = 4000
MIN_DOTS_PER_REGION = 5
MAP_SIZE = 2000  # integer coordinates on this scale are precise enough for the maximum zoom


@dataclass(frozen=True)
class Region:
    topic: RankedTopic
    x: int
    y: int
    radius: int
    dots: list[tuple[int, int, Excerpt]]


@dataclass(frozen=True)
class Map:
    width: int
    height: int
    regions: list[Region]

    @property
    def size(self) -> int:
        return sum(len(region.dots) for region in self.regions)


def choose_sample(results: RunResults) -> list[list[int]]:
    """Sample snapshot indices from each of the largest topics, in proportion to its size."""
    topics = [topic for topic in results.topics[:MAX_REGIONS] if topic.size]
    share = SAMPLE_SIZE / max(1, sum(topic.size for topic in topics))
    rng = np.random.default_rng(0)
    return [
        rng.choice(
            np.flatnonzero(results.predictions.cluster == topic.cluster),
            min(topic.size, max(MIN_DOTS_PER_REGION, round(topic.size * share))),
            replace=False,
        ).tolist()
        for topic in topics
    ]


def build_map(results: RunResults, sample: list[list[Excerpt]]) -> Map | None:
    if not sample:
        return None
    topics = results.topics[: len(sample)]
    documents = [document for group in sample for document in group]
    region_indices = np.repeat(np.arange(len(sample)), [len(group) for group in sample])
    sizes = np.array([topic.size for topic in topics])
    layout = compute_topic_layout(_count_sample_words(results, documents), region_indices, sizes)
    centres, radii, points = (
        (values * MAP_SIZE).round().astype(int)
        for values in (layout.centres, layout.radii, layout.points)
    )
    width, height = (centres + radii[:, None]).max(axis=0).tolist()
    map_regions = []
    for index, (topic, group) in enumerate(zip(topics, sample, strict=True)):
        dot_points = zip(points[region_indices == index].tolist(), group, strict=True)
        dots = [(x, y, document) for (x, y), document in dot_points]
        map_regions.append(
            Region(topic, int(centres[index, 0]), int(centres[index, 1]), int(radii[index]), dots)
        )
    return Map(width, height, map_regions)


def _count_sample_words(results: RunResults, documents: list[Excerpt]) -> csr_array:
    """Count the words of `documents` again, which avoids loading the fit's count matrix."""
    settings = results.load_output(TextSettings)
    # Texts and count matrix rows are parsed differently, and one corpus may contain both.
    order = np.argsort([document.is_count_matrix for document in documents], kind="stable")
    parts = [
        count_shard_words(Shard(texts, is_count_matrix), settings).counts
        for is_count_matrix in (False, True)
        if (
            texts := [
                document.text
                for document in documents
                if document.is_count_matrix == is_count_matrix
            ]
        )
    ]
    return csr_array(block_diag(parts))[np.argsort(order)]
