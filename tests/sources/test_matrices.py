import gzip

import pytest
from scipy.io import mmwrite
from scipy.sparse import csr_array, save_npz

from dccc_core.errors import InputError
from flows.sources.catalog import list_partitions, locate
from tests.sources.samples import read_items, read_skips, read_texts, save_to_bytes, write_file

COUNTS = csr_array([[2, 0, 1.5], [0, 0, 0], [0, 3, 0]])
CLUTO = b"3 3 3\n1 2 3 1.5\n\n2 3\n"
FILES = {
    "a.mat": CLUTO,
    "a.mat.gz": gzip.compress(CLUTO),
    "a.MAT": b"3 3\n2 0 1.5\n0 0 0\n0 3 0\n",
    "a.mtx": save_to_bytes(lambda file: mmwrite(file, COUNTS)),
    "a.npz": save_to_bytes(lambda file: save_npz(file, COUNTS)),
}


@pytest.mark.parametrize("name", FILES)
def test_matrix_formats_yield_the_same_rows(tmp_path, name):
    write_file(tmp_path / "a.terms", "ink\npaper\ntoner\n")
    write_file(tmp_path / f"{name.removesuffix('.gz')}.rclass", "x\r\ny\r\nz\r\n")
    first, empty, third = read_items(write_file(tmp_path / name, FILES[name]))
    assert (first.id, first.text, first.label) == ("1", "ink\t2\ttoner\t1.5", "x")
    assert (third.id, third.text, third.label, third.is_count_matrix) == (
        "3",
        "paper\t3",
        "z",
        True,
    )
    assert (empty.id, empty.reason) == ("2", "it has no terms")


def test_unnamed_columns_are_zero_padded(tmp_path):
    write_file(tmp_path / "a.mat", "1 100 2\n9 1 100 2\n")
    assert read_texts(read_items(tmp_path)) == {"a.mat#1": "009\t1\t100\t2"}


def test_invalid_and_missing_rows_are_skipped(tmp_path):
    items = read_items(write_file(tmp_path / "a.mat", "7 3 6\n1 1\n4 1\n1\n1 -2\n1 nan\n2 x\n"))
    assert list(read_texts(items)) == ["1"]
    assert [skip.location for skip in read_skips(items)] == [f"row {n}" for n in range(2, 8)]
    assert items[-1].unreadable


def test_label_file_is_fingerprinted_and_must_match_row_count(tmp_path):
    path = write_file(tmp_path / "a.mat", CLUTO)
    [before] = list_partitions(locate(path), ignore=())
    write_file(tmp_path / "a.mat.rclass", "x\ny\n")
    assert list_partitions(locate(path), ignore=())[0].fingerprint != before.fingerprint
    with pytest.raises(InputError, match=r"has 2 lines, but a\.mat has 3 rows"):
        read_items(path)
