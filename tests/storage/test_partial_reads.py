from dataclasses import dataclass, field

import numpy as np
import pytest

from dccc_core.stored_names import artifact
from storage.artifacts import chunks
from storage.artifacts.blobs import load_artifact, save_artifact
from storage.artifacts.codec import encode_artifact
from storage.artifacts.partial_reads import load_artifact_rows
from storage.errors import CorruptArtifactError


@artifact("table")
@dataclass(frozen=True)
class Table:
    cells: np.ndarray
    flags: np.ndarray = field(metadata={"stored_as": "booleans"})
    unsliced: np.ndarray


@pytest.fixture
def table(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1024)  # row 36 of `cells` spans two chunks
    rng = np.random.default_rng(0)
    return Table(rng.random((100, 7), np.float32), rng.random(100) < 0.5, np.arange(5))


@pytest.mark.both_stores
def test_partial_read_equals_indexing_across_chunks(corpus, table):
    digest = save_artifact(corpus, 1, encode_artifact(table))

    for rows in [], [0], [99, 36, 3]:
        partial = load_artifact_rows(corpus, digest, Table, ["cells", "flags"], rows)
        assert np.array_equal(partial.cells, table.cells[rows])
        assert np.array_equal(partial.flags, table.flags[rows])
        assert np.array_equal(partial.unsliced, table.unsliced)


@pytest.mark.parametrize("damage", ["DELETE FROM chunks", "UPDATE chunks SET data = x'00'"])
def test_damaged_chunk_fails_full_and_partial_reads(corpus, dccc, table, damage):
    digest = save_artifact(corpus, 1, encode_artifact(table))
    dccc.execute_sql(f"{damage} WHERE position = 1")

    with pytest.raises(CorruptArtifactError):
        load_artifact(corpus, digest, Table)
    with pytest.raises(CorruptArtifactError):
        load_artifact_rows(corpus, digest, Table, ["cells"], [36])
