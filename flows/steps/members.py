"""The ensemble members. Each runs as a step under its own name, such as cdim-rr."""

from dccc_core.clustering.members import run_member
from dccc_core.results import DeduplicatedCounts, InitialPartition, Method, Partition
from flows.engine.context import Ref
from flows.engine.step import step


@step("{name}", stored_as={"counts": "collection", "initial_partition": "start"}, version=2)
def run_ensemble_member(
    name: str,
    counts: Ref[DeduplicatedCounts],
    initial_partition: Ref[InitialPartition],
    method: Method,
) -> Partition:
    return run_member(name, counts.load(), initial_partition.load(), method)
