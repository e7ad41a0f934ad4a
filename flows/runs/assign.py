"""An incremental update: the published model classifies the documents added since its fit."""

from dccc_core.classification.drift import Drift, DriftBaseline
from dccc_core.edits.records import Edits
from dccc_core.results import Model, Predictions
from dccc_core.text.counts import TextSettings, Vocabulary
from flows.embedding_model import ModelVersion
from flows.engine.context import Ref
from flows.engine.step import get_output, to_outputs, wait_for_results
from flows.runs.categories import label_new_documents
from flows.steps import semantic
from flows.steps.describe import Descriptions
from flows.steps.drift import detect_drift
from flows.steps.dtwc_predict import predict_shard
from flows.steps.edits import keep_moved_documents
from flows.steps.embed import embed_shards, get_boilerplate
from flows.steps.evaluate import evaluate_predictions
from flows.steps.gather import gather_predictions
from flows.steps.preprocess import preprocess_shard
from flows.steps.vectorize import Projection, vectorize_shard
from storage.documents.snapshots import Labels, Shard, Snapshot
from storage.results.outputs import has_output
from storage.run_records import RunOutputs
from storage.runs import Run


def assign_new_documents(
    snapshot: Ref[Snapshot], labels: Ref[Labels], fit: Run
) -> tuple[RunOutputs, Drift | None]:
    """Return the run's outputs, and the drift of all documents added since `fit`.

    Shards that an earlier run classified are cache hits, so only this run's shards cost time.
    """
    baseline_snapshot = get_baseline_snapshot(fit)
    projections = project_arrivals(snapshot, fit, baseline_snapshot)
    predictions = predict_arrivals(snapshot, fit, projections)
    predictions = label_new_documents(predictions, snapshot, labels, fit)
    evaluation = evaluate_predictions(predictions, labels, get_output(fit, Descriptions))
    outputs = fit.outputs | to_outputs(snapshot, labels, predictions, evaluation)
    if not projections:
        return outputs, None
    baseline, first_number = get_output(fit, DriftBaseline), baseline_snapshot.load().next_number
    drift = detect_drift(baseline, snapshot, predictions, projections, first_number)
    return outputs | to_outputs(drift), drift.load()


def get_baseline_snapshot(fit: Run) -> Ref[Snapshot]:
    """Return the documents that the vocabulary of `fit` is from. An edit run may have more."""
    return Ref(fit.outputs.get("baseline-snapshot", fit.outputs["snapshot"]), Snapshot)


def project_arrivals(
    snapshot: Ref[Snapshot], run: Run, since: Ref[Snapshot] | None = None
) -> list[Ref[Projection]]:
    """Count the shards added after `since`, or else after `run`, in the vocabulary of `run`."""
    text_settings, vocabulary = get_output(run, TextSettings), get_output(run, Vocabulary)
    first_number = (since or get_output(run, Snapshot)).load().next_number
    shards = [Ref(s.digest, Shard) for s, _ in snapshot.load().list_rows_since(first_number)]
    word_counts = wait_for_results(preprocess_shard.submit(s, text_settings) for s in shards)
    return wait_for_results(vectorize_shard.submit(w, vocabulary) for w in word_counts)


def predict_arrivals(
    snapshot: Ref[Snapshot], run: Run, projections: list[Ref[Projection]]
) -> Ref[Predictions]:
    """Extend the predictions of `run` to `snapshot`, whose last shards have `projections`."""
    run_snapshot, run_predictions = get_output(run, Snapshot), get_output(run, Predictions)
    new_shard_count = len(snapshot.load().list_rows_since(run_snapshot.load().next_number))
    new_parts = _predict_shards(snapshot, projections[len(projections) - new_shard_count :], run)
    predictions = gather_predictions(snapshot, run_snapshot, run_predictions, new_parts)
    if not has_output(run, Edits):
        return predictions
    edits = get_output(run, Edits)
    return keep_moved_documents(predictions, snapshot, run_predictions, run_snapshot, edits)


def _predict_shards(
    snapshot: Ref[Snapshot], projections: list[Ref[Projection]], fit: Run
) -> list[Ref[Predictions]]:
    model = get_output(fit, Model)
    if not has_output(fit, ModelVersion):
        return wait_for_results(predict_shard.submit(shard, model) for shard in projections)
    # All shards are embedded, so that a compacted one reuses its vectors before gc removes them.
    embeddings = embed_shards(
        snapshot.load(), get_output(fit, ModelVersion).load(), get_boilerplate(fit)
    )
    pairs = zip(projections, embeddings[len(embeddings) - len(projections) :], strict=True)
    return wait_for_results(semantic.predict_shard.submit(*pair, model) for pair in pairs)
