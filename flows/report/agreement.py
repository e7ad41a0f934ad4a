"""The agreement between the ensemble members."""

from dataclasses import dataclass

import numpy as np

from dccc_core.results import Consensus
from dccc_core.topics.cross_tabulation import compute_pairwise_agreement
from flows.queries.results import RunResults


@dataclass(frozen=True)
class AgreementSummary:
    document_counts: dict[str, int]  # by the value of `decided_by`
    members: list[str]
    notes: list[str]
    pairwise_shares: list[list[float]]  # the share of the fit's documents with equal votes
    consensus_shares: list[float]  # by topic rank: the share that the consensus assigned


def summarize_agreement(results: RunResults) -> AgreementSummary:
    predictions = results.predictions
    is_assigned, by_consensus = predictions.cluster >= 0, predictions.by_consensus
    document_counts = {
        "consensus": int((is_assigned & by_consensus).sum()),
        "classifier": int((is_assigned & ~by_consensus & ~predictions.by_user).sum()),
        "user": int(predictions.by_user.sum()),
        "unassigned": int((~is_assigned).sum()),
    }
    consensus_ranks = results.compute_topic_ranks()[by_consensus]
    consensus_sizes = np.bincount(consensus_ranks, minlength=len(results.topics))
    consensus = results.load_output(Consensus)
    return AgreementSummary(
        document_counts,
        consensus.members,
        consensus.notes,
        compute_pairwise_agreement(predictions.votes),
        [float(consensus_sizes[topic.rank] / max(1, topic.size)) for topic in results.topics],
    )
