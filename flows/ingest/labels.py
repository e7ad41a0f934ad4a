"""Aligns the reference classes and the train labels with a snapshot."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from dccc_core.categories.records import TrainLabels
from storage.documents.index import Changes, Versions
from storage.documents.snapshots import Labels, Snapshot


def update_labels(
    labels: Labels, previous: Snapshot, snapshot: Snapshot, changes: Changes
) -> Labels:
    def update_column(
        column: Labels | TrainLabels, list_names: Callable[[Versions], Sequence[str | None]]
    ) -> tuple[NDArray[np.int32], list[str]]:
        codes = snapshot.reindex_values(column.codes, previous)
        code_by_name = {"": -1} | {name: code for code, name in enumerate(column.names)}
        for batch in changes.added + changes.amended:
            batch_codes = [
                code_by_name.setdefault(name or "", len(code_by_name) - 1)
                for name in list_names(batch)
            ]
            codes[np.searchsorted(snapshot.numbers, batch.numbers)] = batch_codes
        # Sorted and without unused names, so that equal labels have equal digests.
        names = list(code_by_name)[1:]
        used_codes = sorted(np.unique(codes[codes >= 0]).tolist(), key=names.__getitem__)
        renumbered = np.full(len(names) + 1, -1, np.int32)
        renumbered[used_codes] = np.arange(len(used_codes))
        return renumbered[codes], [names[code] for code in used_codes]

    train = TrainLabels(*update_column(labels.get_train_labels(), Versions.list_train_labels))
    codes, names = update_column(labels, lambda batch: batch.labels)
    return Labels(codes, names, train if train.names else None)
