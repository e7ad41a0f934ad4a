"""Drift detection: compares the documents added since a fit with those in it."""

import numpy as np
from scipy.sparse import vstack

from dccc_core.classification.drift import (
    Drift,
    DriftBaseline,
    compute_drift_baseline,
    measure_drift,
)
from dccc_core.results import DeduplicatedCounts, Predictions
from flows.engine.context import Ref
from flows.engine.step import step
from flows.steps.vectorize import Projection
from storage.documents.snapshots import Snapshot


@step("baseline", stored_as={"counts": "collection", "predictions": "verdicts"})
def compute_baseline(
    counts: Ref[DeduplicatedCounts], predictions: Ref[Predictions]
) -> DriftBaseline:
    return compute_drift_baseline(counts.load(), predictions.load())


@step("drift", stored_as={"predictions": "verdicts"})
def detect_drift(
    baseline: Ref[DriftBaseline],
    snapshot: Ref[Snapshot],
    predictions: Ref[Predictions],
    projections: list[Ref[Projection]],
    first_number: int,
) -> Drift:
    new_rows = zip(projections, snapshot.load().list_rows_since(first_number), strict=True)
    parts = [(ref.load(), rows) for ref, (_, rows) in new_rows]
    counts = vstack([part.counts[rows] for part, rows in parts], format="csr")
    unknown = np.concatenate([part.unknown[rows] for part, rows in parts])
    new_predictions = predictions.load().select_rows(np.arange(-len(unknown), 0))
    return measure_drift(baseline.load(), counts, unknown, new_predictions)
