import csv
import gzip
import io
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array, save_npz

from dccc_core.errors import InputError
from flows.sources.records import Document
from tests.sources import samples
from tests.sources.samples import read_items, write_file

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=30)
VALID = {
    "csv": lambda: b'id,text,label\n1,"a, b",x\n2,c,y\n',
    "csv.gz": lambda: gzip.compress(b"id,text\n1,a\n", mtime=0),
    "json": lambda: b'[{"id": 1, "text": "a", "more": {"b": [1]}}]',
    "jsonl": lambda: b'{"id": 1, "text": "a"}\n{"id": 2, "text": "b"}\n',
    "xlsx": lambda: samples.build_xlsx(Sheet=[["id", "text"], [1, "a"]]),
    "parquet": lambda: samples.build_parquet({"id": [1], "text": ["a"]}),
    "txt": lambda: "café".encode("utf-16"),
    "html": lambda: b"<title>a</title><nav>b</nav><p>c &amp; d</p>",
    "eml": lambda: bytes(samples.build_mail("café\n> quoted", cte="base64")),
    "mbox": lambda: samples.build_mbox([samples.build_mail("a"), samples.build_mail("b")]),
    "pdf": lambda: samples.build_pdf(["a"]),
    "docx": lambda: samples.build_docx(["a"]),
    "zip": lambda: samples.build_zip({"a.txt": "a", "b.csv": "text\nb"}),
    "mat": lambda: b"2 3 3\n1 2 3 1\n2 1\n",
    "mtx": lambda: b"%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n2 2 3\n",
    "npz": lambda: samples.save_to_bytes(lambda file: save_npz(file, csr_array([[1, 2]]))),
}
DOCUMENT_COUNTS = dict.fromkeys(["csv", "jsonl", "mbox", "zip", "mat", "mtx"], 2)


@cache
def build_valid_file(suffix):
    return VALID[suffix]()


@st.composite
def corrupt_bytes(draw, content):
    start = draw(st.integers(0, len(content)))
    junk = draw(st.binary(max_size=8))
    end = draw(st.sampled_from([start, start + len(junk), len(content)]))
    return content[:start] + junk + content[end:]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("any")


@pytest.mark.parametrize("suffix", VALID)
def test_valid_file_yields_its_documents(directory, suffix):
    items = read_items(write_file(directory / f"a.{suffix}", build_valid_file(suffix)))
    assert [type(item) for item in items] == [Document] * DOCUMENT_COUNTS.get(suffix, 1)


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@SEEDED
@given(junk=st.binary(max_size=40))
def test_corrupt_tail_does_not_affect_earlier_rows(directory, suffix, junk):
    path = write_file(directory / f"a.{suffix}", build_valid_file(suffix) + junk)
    assert [item.id for item in read_items(path, encoding="utf-8")[:2]] == ["1", "2"]


@pytest.mark.parametrize("suffix", VALID)
@SEEDED
@given(data=st.data())
def test_corrupt_file_yields_documents_skips_or_input_error(directory, suffix, data):
    content = data.draw(corrupt_bytes(build_valid_file(suffix)) | st.binary(max_size=200))
    path = write_file(directory / f"a.{suffix}", content)
    try:
        items = read_items(path)
    except InputError as error:
        assert path.name in str(error)
        items = []
    for item in items:
        stored = item.id + item.text if isinstance(item, Document) else item.location + item.reason
        assert b"\0" not in stored.encode()
        assert item.text.strip() if isinstance(item, Document) else item.reason
    assert path.read_bytes() == content


@settings(SEEDED, max_examples=150)
@given(
    cells=st.lists(st.text('ab ,;\t|"\né', max_size=20), min_size=1, max_size=8),
    delimiter=st.sampled_from(",;\t|"),
)
def test_csv_round_trip_preserves_every_row(directory, cells, delimiter):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows([("id", "text"), *enumerate(cells)])
    items = read_items(write_file(directory / "rows.csv", buffer.getvalue()))
    expected = [(str(number), cell.strip()) for number, cell in enumerate(cells)]
    assert [(item.id, getattr(item, "text", "")) for item in items] == expected
