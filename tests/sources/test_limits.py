import gzip

import openpyxl
import pytest

from dccc_core.errors import InputError
from flows.sources import limits
from tests.sources.samples import (
    build_docx,
    build_zip,
    read_items,
    read_skips,
    read_texts,
    save_to_bytes,
    write_file,
)

FILLER = b"a" * 5_000_000


@pytest.mark.parametrize(
    "name", ["a.txt.gz", "a.jsonl.gz", "a.zip", "a.docx", "a.xlsx", "a.npz", "nested.zip"]
)
def test_decompression_limit_is_enforced(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "EXPANSION_FLOOR", 1_000_000)
    content = gzip.compress(FILLER) if name.endswith(".gz") else build_zip({"a.txt": FILLER})
    write_file(tmp_path / name, build_zip({"a.zip": content}) if name == "nested.zip" else content)
    [skip] = read_items(tmp_path)
    assert skip.unreadable
    assert "limit of 1 MB" in skip.reason


def test_archive_depth_limit_is_enforced(tmp_path):
    content = build_zip({"a.txt": "words"})
    for _ in range(4):
        content = build_zip({"a.zip": content})
    assert list(read_texts(read_items(write_file(tmp_path / "five.zip", content))).values()) == [
        "words"
    ]
    [skip] = read_items(write_file(tmp_path / "six.zip", build_zip({"a.zip": content})))
    assert "5 archives deep" in skip.reason


def test_oversized_document_is_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "DOCUMENT_CHARACTERS", 100)
    long = "word " * 100
    write_file(tmp_path / "a.csv", f"id,text\n1,{long}\n2,short\n")
    write_file(tmp_path / "b.jsonl", f'{{"text": "{long}"}}\n{{"id": 3, "text": "short"}}\n')
    write_file(tmp_path / "c.txt", long)
    write_file(tmp_path / "d.docx", build_docx([long]))
    items = read_items(tmp_path)
    assert read_texts(items) == {"2": "short", "3": "short"}
    assert ["limit" in skip.reason for skip in read_skips(items)] == [True] * 4


def test_deep_nesting_skips_only_one_document(tmp_path):
    write_file(tmp_path / "a.html", "<div>" * 100_000 + "words")
    write_file(tmp_path / "b.jsonl", '{"id": 1, "text": ' + "[" * 600 + '"deep"' + "]" * 600 + "}")
    items = read_items(tmp_path)
    assert read_texts(items) == {"1": "deep"}
    assert "limit of 5,000" in items[0].reason


def test_sheet_cell_limit_ignores_formatted_empty_cells(tmp_path):
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet["A1"], sheet["A2"] = "text", "words"
    sheet["XFD50000"].number_format = "0.00"
    assert (
        read_items(write_file(tmp_path / "a.xlsx", save_to_bytes(workbook.save)))[0].text == "words"
    )
    sheet["XFD50000"] = "stray"
    with pytest.raises(InputError, match="stray cells"):
        read_items(write_file(tmp_path / "a.xlsx", save_to_bytes(workbook.save)))


@pytest.mark.parametrize("sizes", ["3 3 99999999999", "99999999999 3 1"])
def test_oversized_matrix_declaration_is_refused(tmp_path, sizes):
    path = write_file(
        tmp_path / "a.mtx", f"%%MatrixMarket matrix coordinate real general\n{sizes}\n1 1 1"
    )
    with pytest.raises(InputError, match="more"):
        read_items(path)
