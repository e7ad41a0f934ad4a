"""The evaluate step. It alone uses the --label column, for documents without a train label."""

from dataclasses import dataclass
from statistics import fmean

from dccc_core.metrics import score_all
from dccc_core.results import Predictions
from dccc_core.stored_names import artifact
from flows.engine.context import Ref
from flows.engine.step import step
from flows.steps.describe import Descriptions
from storage.documents.snapshots import Labels


@artifact("evaluation")
@dataclass(frozen=True)
class Evaluation:
    metrics: dict[str, float]


@step("evaluate", stored_as={"predictions": "verdicts"})
def evaluate_predictions(
    predictions: Ref[Predictions], labels: Ref[Labels], descriptions: Ref[Descriptions]
) -> Evaluation:
    classes = labels.load().get_scored_codes()
    is_labelled = classes >= 0
    scores = (
        score_all(classes[is_labelled], predictions.load().cluster[is_labelled])
        if is_labelled.any()
        else {}
    )
    coherence = fmean(cluster.coherence for cluster in descriptions.load().clusters)
    return Evaluation({**scores, "coherence": coherence})
