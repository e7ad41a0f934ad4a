"""The dtwc-predict step, for all documents of a fit or for one shard added after it."""

from dccc_core.classification.predictions import predict_clusters, predict_collection
from dccc_core.results import Consensus, DeduplicatedCounts, Model, Predictions
from flows.engine.context import Ref
from flows.engine.step import step
from flows.steps.vectorize import Projection


@step("dtwc-predict", stored_as={"counts": "collection", "consensus": "agreement"}, version=3)
def predict_documents(
    counts: Ref[DeduplicatedCounts], consensus: Ref[Consensus], model: Ref[Model]
) -> Predictions:
    return predict_collection(model.load(), counts.load(), consensus.load())


@step("dtwc-predict", version=2)
def predict_shard(projection: Ref[Projection], model: Ref[Model]) -> Predictions:
    shard = projection.load()
    return predict_clusters(model.load(), shard.counts, unknown_counts=shard.unknown)
