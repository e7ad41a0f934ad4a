"""Decides which regions of the scan are new topics, as opposed to chance or a spike."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.sparse import csr_array

from dccc_core.collection import find_distinct_rows
from dccc_core.emerging.reference import ReferenceSample
from dccc_core.emerging.scan import Indices, Region, Scan
from dccc_core.linalg.matrices import as_counts

MIN_DOCUMENTS = 10
MAX_TOPICS = 3
MIN_LOG_LIKELIHOOD_RATIO = 11.5
# A smaller rise is a spike.
MIN_RATE_RATIO = 9.0
# A region with this share of one cluster's earlier documents is that cluster.
MAX_CLUSTER_COVERAGE = 0.4
_MIN_LOCAL_LOG_LIKELIHOOD_RATIO = 6.0
_MAX_OVERLAP = 0.25
_N_TERMS = 8
_MIN_WITH_TOP_TERM = 8
_N_SEEDS = 16
_MAX_UNRELATED_SIMILARITY = 0.1


@dataclass(frozen=True)
class EmergingTopic:
    rows: Indices
    """Its distinct recent documents, the most typical first."""
    terms: Indices
    """Its most distinctive columns."""


def find_emerging_topics(recent: csr_array, reference: ReferenceSample) -> list[EmergingTopic]:
    """Return the new topics among the rows of `recent`, the most significant first.

    The columns of `recent` are those of `reference`, followed by terms that the fit does not know.
    Duplicates count once, so copies of one message are no topic.
    """
    rows = np.sort(find_distinct_rows(as_counts(recent)))
    if min(len(rows), reference.n_uniform) < MIN_DOCUMENTS:
        return []
    scan = Scan(recent[rows], reference)
    regions = [
        scan.refine_region(region.members, is_local=True) if region.is_small else region
        for region in _select_regions(scan, _grow_seeds(scan, len(rows)))
    ]
    topics, is_taken = [], np.zeros(len(rows), bool)
    for region in sorted(regions, key=lambda region: -region.log_likelihood_ratio):
        if region.log_likelihood_ratio < MIN_LOG_LIKELIHOOD_RATIO:
            break
        members = scan.expand_members(region)
        if is_taken[members].mean() >= _MAX_OVERLAP:
            continue
        members = members[~is_taken[members]]
        is_taken[members] = True
        topic = EmergingTopic(rows[members], scan.rank_terms(members)[:_N_TERMS])
        if _is_coherent(topic, recent) and _is_new(region, reference):
            topics.append(topic)
    return topics[:MAX_TOPICS]


def _grow_seeds(scan: Scan, n_recent: int) -> list[Region]:
    regions, visit_counts = list[Region](), np.zeros(n_recent, int)
    for seed in scan.list_seeds():
        # A large group would otherwise use up the seeds.
        if len(regions) < _N_SEEDS and np.median(visit_counts[seed]) < 3:
            regions.append(scan.refine_region(seed))
            visit_counts[regions[-1].members] += 1
    return regions


def _is_union(scan: Scan, region: Region, regions: list[Region]) -> bool:
    """Return whether `region` joins two unrelated groups, which is more significant than either."""
    parts = [
        other.members
        for other in regions
        if other.log_likelihood_ratio >= MIN_LOG_LIKELIHOOD_RATIO
        and len(other.members) >= MIN_DOCUMENTS
        and np.isin(other.members, region.members).mean() > 1 - _MAX_OVERLAP
    ]
    similarities = (scan.compute_similarity(*pair) for pair in combinations(parts, 2))
    return any(similarity < _MAX_UNRELATED_SIMILARITY for similarity in similarities)


def _select_regions(scan: Scan, regions: list[Region]) -> list[Region]:
    """Return the most significant regions that differ enough to be worth the local model."""
    selected: list[Region] = []
    for region in sorted(regions, key=lambda region: -region.log_likelihood_ratio):
        is_distinct = all(np.isin(region.members, s.members).mean() < 0.75 for s in selected)
        is_promising = region.log_likelihood_ratio > _MIN_LOCAL_LOG_LIKELIHOOD_RATIO
        if is_distinct and is_promising and not _is_union(scan, region, regions):
            selected.append(region)
    return selected[: MAX_TOPICS + 1]


def _is_coherent(topic: EmergingTopic, recent: csr_array) -> bool:
    """Reject a chain of pairs of similar documents, which shares no terms as a whole."""
    has_top_term = recent[topic.rows][:, topic.terms[:3]].sum(axis=1) > 0
    return len(topic.rows) >= MIN_DOCUMENTS and int(has_top_term.sum()) >= _MIN_WITH_TOP_TERM


def _is_new(region: Region, reference: ReferenceSample) -> bool:
    clusters = reference.clusters[region.earlier_rows]
    sizes = np.bincount(reference.clusters[reference.clusters >= 0])
    # The pseudocount keeps a cluster of a few documents from vetoing a topic.
    coverages = np.bincount(clusters[clusters >= 0], minlength=len(sizes)) / (sizes + 5)
    coverage = float(coverages.max(initial=0))
    return region.rate_ratio >= MIN_RATE_RATIO and coverage < MAX_CLUSTER_COVERAGE
