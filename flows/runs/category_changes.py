"""Finds the changes of train labels and of the categories file that need a refit."""

import numpy as np

from dccc_core.categories.records import Categories, Steering, get_category_key
from dccc_core.stored_names import get_kind
from flows.engine.context import Ref
from flows.engine.step import get_output
from flows.sources.records import SourceNotFoundError
from storage.artifacts.codec import encode_artifact
from storage.documents.snapshots import Labels, Snapshot
from storage.results.outputs import has_output
from storage.runs import Run

# A refit is due once the labeled documents added since a fit are this share of those in it.
REFIT_LABEL_SHARE = 0.2


def has_new_categories(path: str | None, *runs: Run) -> bool:
    """Return whether the file at `path` differs from what each of `runs` used.

    A missing file is no change, since a fit then uses the stored copy.
    """
    if not path:
        return False
    from flows.sources.categories import read_categories

    try:
        digest = encode_artifact(read_categories(path)).digest()
    except SourceNotFoundError:
        return False
    return all(run.outputs.get(get_kind(Categories)) != digest for run in runs)


def describe_label_change(
    snapshot: Ref[Snapshot], labels: Ref[Labels], head: Run, fit: Run, after_rollback: bool
) -> str | None:
    """Return why the train labels need a refit, or None if the model of `fit` can stay."""
    train = labels.load().train
    if not train and not has_output(fit, Steering):
        return None
    names = get_output(fit, Steering).load().names if has_output(fit, Steering) else []
    clusters = labels.load().get_train_labels().to_clusters(names)
    if train and not {*map(get_category_key, train.names)} <= {*map(get_category_key, names)}:
        return "the train labels have a new category"

    # A fit stores one assignment per version, so a version's label cannot change under it. After a
    # rollback, the fit may have stored versions that the head lacks.
    numbers = snapshot.load().numbers
    for run in head, fit:
        published = get_output(run, Snapshot).load()
        old_clusters = get_output(run, Labels).load().get_train_labels().to_clusters(names)
        _, rows, old_rows = np.intersect1d(numbers, published.numbers, True, return_indices=True)
        if changed_count := int((clusters[rows] != old_clusters[old_rows]).sum()):
            return f"train labels changed: {changed_count:,}"
    if after_rollback and snapshot != get_output(head, Snapshot):
        return "documents may have other train labels than before the rollback"

    is_in_fit = numbers < get_output(fit, Snapshot).load().next_number
    added_count = int((clusters[~is_in_fit] >= 0).sum())
    if added_count >= max(1, REFIT_LABEL_SHARE * (clusters[is_in_fit] >= 0).sum()):
        return f"train labels were added since the last fit: {added_count:,}"
    return None
