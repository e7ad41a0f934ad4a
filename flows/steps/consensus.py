"""The consensus step: the documents on which the ensemble members agree."""

from dccc_core.clustering.consensus import compute_consensus
from dccc_core.results import Consensus, DeduplicatedCounts, Method, Partition
from flows.engine.context import Ref
from flows.engine.step import step


@step("consensus", stored_as={"counts": "collection"}, version=2)
def find_consensus(
    counts: Ref[DeduplicatedCounts], partitions: list[Ref[Partition]], method: Method
) -> Consensus:
    return compute_consensus(counts.load(), [partition.load() for partition in partitions], method)
