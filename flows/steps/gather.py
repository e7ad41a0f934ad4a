"""The gather step: joins a fit's predictions with those of the shards added after it."""

import numpy as np

from dccc_core.results import Predictions
from flows.engine.context import Ref
from flows.engine.step import step
from storage.documents.snapshots import Snapshot


@step(
    "gather",
    stored_as={"fit_predictions": "fit_verdicts", "shard_predictions": "placed"},
    version=2,
)
def gather_predictions(
    snapshot: Ref[Snapshot],
    fit_snapshot: Ref[Snapshot],
    fit_predictions: Ref[Predictions],
    shard_predictions: list[Ref[Predictions]],
) -> Predictions:
    current, previous = snapshot.load(), fit_snapshot.load()
    remaining_rows = np.flatnonzero(np.isin(previous.numbers, current.numbers, kind="table"))
    new_rows = zip(shard_predictions, current.list_rows_since(previous.next_number), strict=True)
    new_parts = [ref.load().select_rows(rows) for ref, (_, rows) in new_rows]
    return Predictions.concatenate([fit_predictions.load().select_rows(remaining_rows), *new_parts])
