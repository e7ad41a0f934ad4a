"""The dtwc-train step: trains the classifier on the consensus labels."""

from dccc_core.classification.dtwc import train_classifier
from dccc_core.results import Consensus, DeduplicatedCounts, Method, Model
from flows.engine.context import Ref
from flows.engine.step import step


@step("dtwc-train", stored_as={"counts": "collection", "consensus": "agreement"}, version=3)
def train_model(
    counts: Ref[DeduplicatedCounts], consensus: Ref[Consensus], method: Method
) -> Model:
    return train_classifier(counts.load(), consensus.load(), method)
