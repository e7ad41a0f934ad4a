"""Attributing Prefect flow runs to a corpus, on a server that several stores share."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dccc_core.errors import InputError
from storage.corpus import DEFAULT_CORPUS
from storage.location import get_public_name, resolve_store_url
from storage.runs import Run

OWNER_LABEL = "dccc.owner"
FLOW_NAMES = ("cluster-documents", "run-experiment", "collect-garbage")


@dataclass(frozen=True)
class FlowRunRecord:
    id: str
    name: str
    parameters: dict[str, Any]
    labels: dict[str, Any]


@dataclass(frozen=True)
class Owner:
    """A corpus, with the runs that its store has recorded."""

    store_name: str
    corpus_name: str
    runs: Sequence[Run]

    def select_flow_run_ids(self, records: Sequence[FlowRunRecord]) -> set[str]:
        """Return the ids of this corpus's flow runs among `records`, which are newest first."""
        recorded_ids = {run.prefect_run_id for run in self.runs if run.prefect_run_id}
        owner_keys = {compute_owner_key(self.store_name, self.corpus_name)}
        selected_ids = set(recorded_ids)
        for record in records:
            if record.parameters.get("corpus", DEFAULT_CORPUS) != self.corpus_name:
                continue
            key = self._get_owner_key(record)
            if key and record.id in recorded_ids:
                # The store was moved or copied: older runs at that location are its own too.
                owner_keys.add(key)
            if key in owner_keys or (key is None and not self._has_foreign_number(record)):
                selected_ids.add(record.id)
        return selected_ids

    def _get_owner_key(self, record: FlowRunRecord) -> str | None:
        """Return the label, or derive it from the `store` parameter of an unlabelled run."""
        if OWNER_LABEL in record.labels:
            return str(record.labels[OWNER_LABEL])
        store = str(record.parameters.get("store"))
        if "://" not in store and not Path(store).is_absolute():
            return None
        try:
            return compute_owner_key(get_public_name(resolve_store_url(store)), self.corpus_name)
        except InputError:
            return None

    def _has_foreign_number(self, record: FlowRunRecord) -> bool:
        """Return whether the run number in the record's name belongs to a different flow run."""
        match = re.match(rf"{re.escape(self.corpus_name)}, run (\d+):", record.name)
        return bool(match and any(run.id == int(match[1]) for run in self.runs))


def compute_owner_key(store_name: str, corpus_name: str) -> str:
    """Return a digest that identifies a corpus without revealing its store's location."""
    return hashlib.sha256(f"{store_name}\0{corpus_name}".encode()).hexdigest()[:16]
