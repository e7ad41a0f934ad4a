"""Document-term count matrices: CLUTO, Matrix Market and SciPy's .npz."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from io import BytesIO
from itertools import chain, compress, islice
from typing import Any

from dccc_core.errors import InputError
from dccc_core.text.cleaning import clean_text
from flows.sources import limits
from flows.sources.cleaning import build_document
from flows.sources.input_file import InputFile
from flows.sources.paths import LABEL_SUFFIXES, TERM_SUFFIXES, find_side_files
from flows.sources.readers.archives import check_zip, open_disk_file, open_gzip_member
from flows.sources.records import Document, Item, Skip

Counts = tuple[Sequence[int], Sequence[float]]  # 0-based column indices and their counts

_MAX_COUNT = 3e38  # counts are stored as 32-bit floats


def read_cluto(file: InputFile) -> Iterator[Item]:
    lines = file.iter_lines()
    header = next(lines, None) or ""
    if not re.fullmatch(r"\s*\d+\s+\d+(\s+\d+)?\s*", header):
        raise InputError(
            f"{file.name} is not a CLUTO matrix: its first line must be 'rows columns non-zeros'. "
            "Save a MATLAB matrix as Matrix Market (.mtx)."
        )
    height, width, *sparse = map(int, header.split())
    rows = (_parse_cluto_row(line, width, bool(sparse)) for line in islice(lines, height))
    row_count = 0
    for row_count, item in enumerate(_iter_documents(file, rows, height, width), 1):  # noqa: B007
        yield item
    if row_count < height or any(line is None or line.strip() for line in lines):
        reason = f"the file does not have the {height} rows that its first line declares"
        yield Skip(f"row {row_count + 1}", reason, unreadable=True)


def read_matrix_market(file: InputFile) -> Iterator[Item]:
    from scipy.io import mminfo, mmread

    data = clean_text(file.text()).encode() + b"\n"
    height, width, entries, *_ = mminfo(BytesIO(data))
    _check_shape(file, height, width)
    if entries > len(data):
        raise InputError(f"{file.name} declares more entries than it holds. Export it again.")
    return _read_sparse_matrix(file, mmread(BytesIO(data), spmatrix=False))


def read_npz(file: InputFile) -> Iterator[Item]:
    from scipy.sparse import load_npz

    with file.seekable() as stream:
        check_zip(file, stream)
        try:
            matrix = load_npz(stream)
        except ValueError:
            raise InputError(
                f"{file.name} is not a sparse matrix. Write it with scipy.sparse.save_npz."
            ) from None
    _check_shape(file, *matrix.shape)
    if matrix.format in ("csr", "csc", "bsr"):
        matrix.check_format()
    return _read_sparse_matrix(file, matrix)


def _parse_cluto_row(line: str | None, width: int, sparse: bool) -> Counts | None:
    if line is None:
        return None
    cells = line.split()
    try:
        columns = [int(cell) - 1 for cell in cells[::2]] if sparse else range(width)
        counts = list(map(float, cells[1::2] if sparse else cells))
    except ValueError:
        return None
    is_in_range = not columns or (min(columns) >= 0 and max(columns) < width)
    return (columns, counts) if is_in_range and len(columns) == len(counts) else None


def _read_sparse_matrix(file: InputFile, matrix: Any) -> Iterator[Item]:
    from scipy.sparse import csr_array

    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{file.name} holds {matrix.dtype} values. Give term counts.")
    matrix = csr_array(matrix, dtype=float)
    matrix.sum_duplicates()
    spans = map(slice, matrix.indptr[:-1], matrix.indptr[1:], strict=True)
    rows = ((matrix.indices[span].tolist(), matrix.data[span].tolist()) for span in spans)
    return _iter_documents(file, rows, *matrix.shape)


def _check_shape(file: InputFile, height: int, width: int) -> None:
    if max(height, width) > limits.MATRIX_SIDE:
        raise InputError(
            f"{file.name} has more than {limits.MATRIX_SIDE:,} rows or columns. "
            "Drop the empty ones."
        )


def _iter_documents(
    file: InputFile, rows: Iterable[Counts | None], height: int, width: int
) -> Iterator[Document | Skip]:
    _check_shape(file, height, width)
    labels = _read_side_file(file, LABEL_SUFFIXES, height, "rows")
    terms = _read_side_file(file, TERM_SUFFIXES, width, "columns")
    format_number = f"{{:0{len(str(width))}}}".format
    get_term = cache(lambda column: (terms and terms[column]) or format_number(column + 1))
    format_count = lru_cache(4096)(lambda count: repr(count).removesuffix(".0"))
    prefix = "" if file.named else f"{file.name}#"
    for number, row in enumerate(rows, 1):
        id, location = f"{prefix}{number}", f"row {number}"
        if row is None:
            yield Skip(location, f"it is not a row of counts for columns 1 to {width}", id)
        elif not any(row[1]):
            yield Skip(location, "it has no terms", id)
        elif min(row[1]) < 0 or not sum(row[1]) < _MAX_COUNT:
            yield Skip(location, "it has a negative, infinite or missing count", id)
        else:
            pairs = zip(map(get_term, row[0]), map(format_count, row[1]), strict=True)
            item = build_document(
                id, "\t".join(chain.from_iterable(compress(pairs, row[1]))), location
            )
            if isinstance(item, Document):
                item.label = (labels[number - 1] or None) if labels else None
                item.is_count_matrix = True
            yield item


def _read_side_file(file: InputFile, suffixes: Sequence[str], count: int, axis: str) -> list[str]:
    paths = find_side_files(file.path, suffixes) if file.path else []
    if not paths:
        return []
    side_file = open_disk_file(paths[0], paths[0].name, file.source)
    text = (open_gzip_member(side_file) if side_file.suffix == ".gz" else side_file).text()
    lines = clean_text(f".{text}")[1:].split("\n")
    if len(lines) != count:
        raise InputError(
            f"{side_file.name} has {len(lines)} lines, but {file.name} has {count} {axis}. "
            "The counts must be equal."
        )
    return [" ".join(line.split()) for line in lines]
