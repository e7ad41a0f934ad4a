"""Dispatch of files to readers, and conversion of reader failures to skips or errors."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from dccc_core.errors import InputError
from flows.sources.input_file import InputFile, get_suffix
from flows.sources.objects import TransientSkip, UnavailableObjectError, download_object
from flows.sources.readers import (
    delimited,
    documents,
    json_rows,
    mail,
    matrices,
    parquet,
    workbooks,
)
from flows.sources.readers.archives import iter_zip_members, open_disk_file, open_gzip_member
from flows.sources.records import Columns, Document, Item, Skip, Source, SourcePartition

_TABLE_OPTIONS = {"id", "text", "label", "train_label", "time", "metadata", "date_order"}
_OPTIONS_BY_READER: dict[object, set[str]] = {
    delimited.read_csv: {*_TABLE_OPTIONS, "encoding", "delimiter", "header_row"},
    json_rows.read_json: {*_TABLE_OPTIONS, "encoding", "records"},
    workbooks.read_workbook: {*_TABLE_OPTIONS, "encoding", "sheet", "header_row"},
    parquet.read_parquet: _TABLE_OPTIONS,
    documents.read_pdf: set(),
    documents.read_office: set(),
}
_TAB_HEADER = re.compile(r"([^\t\n]{1,60}\t)+[^\t\n]{0,60}\n")

# A message moves from new/ to cur/ and gains flags when it is read, so neither is part of its id.
_MAILDIR_PATH = re.compile(r"(.*/)?(?:cur|new)/(\d{9,10}\.[\w-]+\.[^/:]+)(?::2,\w*)?")


def read_file(source: Source, partition: SourcePartition, named: bool) -> Iterator[Item]:
    def iter_items() -> Iterator[Item]:
        file = open_disk_file(Path(partition.path), partition.name, source, named)
        yield from _dispatch_file(replace(file, start=partition.start))

    return _catch_reader_errors(iter_items(), partition.name, named)


def read_object(source: Source, partition: SourcePartition, named: bool) -> Iterator[Item]:
    try:
        with download_object(source, partition, named) as file:
            yield from _catch_reader_errors(_dispatch_file(file), partition.name, named)
    except UnavailableObjectError as error:
        if named:
            raise InputError(str(error)) from None
        yield TransientSkip("", str(error), unreadable=True)


def list_supported_options(path: str, source: Source) -> set[str]:
    """Return the `Source` fields that affect how the file at `path` is read."""
    suffix = get_suffix(re.sub(r"(?i)(\.gz)+$", "", path), source)
    if suffix == ".zip":
        return set(Source.model_fields)
    return {"format", *_OPTIONS_BY_READER.get(_READERS.get(suffix), {"encoding"})}


def _dispatch_file(file: InputFile) -> Iterator[Item]:
    if reader := _READERS.get(file.suffix):
        yield from reader(file)
    elif match := _MAILDIR_PATH.fullmatch(file.name):
        yield from mail.read_eml(replace(file, name=match.expand(r"\1\2")))
    elif file.named:
        raise InputError(
            f"{file.name} is not of a type that dccc reads. Set --format, or save it as one of: "
            f"{', '.join(SUFFIXES)}."
        )
    else:
        yield Skip("", f"dccc does not read {file.suffix} files")


def _read_txt(file: InputFile) -> Iterator[Item]:
    """Read plain text, but refuse a tab-separated table, which would become one document."""
    for item in documents.read_text(file):
        if isinstance(item, Document) and "\t" in item.text[:61] and not file.source.format:
            header, *lines = item.text[:100_000].split("\n", 20)[:20]
            row_count = sum(line.count("\t") >= header.count("\t") for line in lines)
            if _TAB_HEADER.match(item.text) and row_count >= max(2, 0.75 * len(lines)):
                raise InputError(
                    f"{file.name} looks like a tab-separated table. Set --format tsv to read "
                    "its rows, or --format txt to read it as one document."
                )
        yield item


def _read_zip(file: InputFile) -> Iterator[Item]:
    for member in iter_zip_members(file):
        member_path = member.name if file.named else member.name[len(file.name) + 1 :]
        for item in _catch_reader_errors(_dispatch_file(member), member.name, named=False):
            if not isinstance(item, Columns):
                item = replace(
                    item,
                    location=f"{member_path}, {item.location}" if item.location else member_path,
                )
            yield item


def _catch_reader_errors(items: Iterator[Item], name: str, named: bool) -> Iterator[Item]:
    last_document = None
    try:
        for item in items:
            if isinstance(item, Document):
                last_document = item
            yield item
    except InputError as error:
        if named:
            raise
        yield Skip("", str(error), unreadable=True)
    except BaseException as error:  # parsers raise errors of every kind on damaged files
        # A panic in a Rust parser is not an Exception, and its class cannot be imported.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        reason = f"{name} {_describe_error(error)}"
        if named and last_document is None:
            raise InputError(reason) from None
        yield Skip(
            f"after {last_document.location}" if last_document and last_document.location else "",
            reason,
            unreadable=True,
        )


def _describe_error(error: BaseException) -> str:
    """Describe `error` without its message, which may quote a document."""
    if isinstance(error, OSError) and error.strerror:
        return f"cannot be read: {error.strerror.lower()}. Check the file and its permissions."
    if isinstance(error, EOFError):
        return "is cut short. Copy or export it again."
    if isinstance(error, MemoryError):
        return "does not fit in memory. Split it."
    return f"is damaged, or not what its name says ({type(error).__name__}). Save it again."


_READERS: dict[str, Callable[[InputFile], Iterator[Item]]] = {
    ".csv": delimited.read_csv,
    ".tsv": delimited.read_csv,
    ".json": json_rows.read_json,
    ".jsonl": json_rows.read_json,
    ".ndjson": json_rows.read_json,
    ".xlsx": workbooks.read_workbook,
    ".xlsm": workbooks.read_workbook,
    ".xls": workbooks.read_workbook,
    ".parquet": parquet.read_parquet,
    "": mail.read_unmarked,
    ".txt": _read_txt,
    ".text": documents.read_text,
    ".md": documents.read_text,
    ".markdown": documents.read_text,
    ".rst": documents.read_text,
    ".html": documents.read_html,
    ".htm": documents.read_html,
    ".pdf": documents.read_pdf,
    ".docx": documents.read_office,
    ".pptx": documents.read_office,
    ".eml": mail.read_eml,
    ".mbox": mail.read_mbox,
    ".mat": matrices.read_cluto,
    ".mtx": matrices.read_matrix_market,
    ".npz": matrices.read_npz,
    ".gz": lambda file: _dispatch_file(open_gzip_member(file)),
    ".zip": _read_zip,
}
SUFFIXES = tuple(filter(None, _READERS))
