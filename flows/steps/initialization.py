"""The start step: selects the number of clusters and the members' initial partition."""

from dccc_core.clustering.initialization import initialize_partition
from dccc_core.results import ClusterCount, DeduplicatedCounts, InitialPartition, Method
from flows.engine.context import Ref
from flows.engine.step import step


@step("start", stored_as={"counts": "collection"}, version=2)
def choose_initial_partition(
    counts: Ref[DeduplicatedCounts], k: ClusterCount, method: Method, seed: int
) -> InitialPartition:
    # A replayed range is a JSON list.
    n_clusters = k if isinstance(k, int | str) else (k[0], k[1])
    return initialize_partition(counts.load(), n_clusters, method, seed)
