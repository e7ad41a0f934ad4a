"""The restart step: warm-starts a refit from the published partition."""

from dccc_core.clustering.warm_start import warm_start_partition
from dccc_core.results import DeduplicatedCounts, InitialPartition, Method, Predictions
from flows.engine.context import Ref
from flows.engine.step import step
from storage.documents.snapshots import Snapshot


@step(
    "restart",
    stored_as={
        "counts": "collection",
        "initial_partition": "start",
        "previous_snapshot": "earlier_snapshot",
        "previous_predictions": "earlier_verdicts",
    },
    version=2,
)
def apply_warm_start(
    counts: Ref[DeduplicatedCounts],
    initial_partition: Ref[InitialPartition],
    snapshot: Ref[Snapshot],
    previous_snapshot: Ref[Snapshot],
    previous_predictions: Ref[Predictions],
    fixed_k: bool,
    method: Method,
    seed: int,
    k_range: tuple[int, int] | None = None,
) -> InitialPartition:
    previous_clusters = snapshot.load().reindex_values(
        previous_predictions.load().cluster, previous_snapshot.load()
    )
    return warm_start_partition(
        counts.load(), initial_partition.load(), previous_clusters, fixed_k, method, seed, k_range
    )
