"""The description of a source, and the items that its readers yield."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from dccc_core.errors import InputError

DateOrder = Literal["dmy", "mdy"]
Row = tuple[str, Mapping[str, object]]  # a table row's location, and its cells by column name


class SourceNotFoundError(InputError):
    """The file, directory or table is unavailable. Its documents are not treated as deleted."""


class Source(BaseModel):
    """The location of documents and the options for reading them. It holds no password."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    location: str = Field(description="A file, directory, glob or database URL.")
    id: str | None = Field(default=None, description="The column that identifies each document.")
    text: tuple[str, ...] = Field(default=(), description="The columns to join into the text.")
    label: str | None = Field(
        default=None, description="The column of known classes, used only to score the topics."
    )
    train_label: str | None = Field(
        default=None, description="The column of known categories that steer the fit; may be blank."
    )
    time: str | None = Field(default=None, description="The column with each document's date.")
    metadata: tuple[str, ...] | None = Field(
        default=None, description="The columns to store with each document, for filters."
    )
    date_order: DateOrder | None = Field(
        default=None, description="Whether 01/02/2024 has the day (dmy) or the month (mdy) first."
    )
    encoding: str | None = Field(
        default=None, description="The encoding of text files, such as cp1251. Detected if unset."
    )
    sheet: str | None = Field(
        default=None, description="The one sheet of a workbook to read. All are read if unset."
    )
    table: str | None = Field(default=None, description="The database table or view to read.")
    query: str | None = Field(default=None, description="A SELECT statement to read.")
    cursor: str | None = Field(
        default=None,
        description="A time or number column that grows, so that updates read only recent rows.",
    )
    overlap: float | None = Field(
        default=None,
        ge=0,
        allow_inf_nan=False,
        description="How far behind the cursor to look for late commits: seconds for a time "
        "(3600 if unset), or a difference for a number (1000 if unset).",
    )
    format: str | None = Field(default=None, description="Overrides file suffixes, such as tsv.")
    delimiter: str | None = Field(
        default=None, pattern=r'^[^"\r\n]$', description="The CSV delimiter. Detected if unset."
    )
    header_row: int | None = Field(
        default=None, ge=0, le=10_000, description="The header's row number, or 0 for no header."
    )
    records: str | None = Field(default=None, description="The dotted path to a JSON array.")


@dataclass(frozen=True, slots=True)
class SourcePartition:
    """The unit of change detection in a source: a file or a SQL result."""

    name: str
    fingerprint: str | None  # None: changes cannot be detected, so it is always read
    modified: float
    busy: bool = False  # still being written
    path: str = ""  # of a file; unlike `name`, it may hold undecodable bytes
    start: tuple[int, int] | None = None  # the byte offset and line number of the appended rows


# Not frozen: that would triple the construction time, and a source may have millions.
@dataclass(slots=True)
class Document:
    id: str
    text: str
    location: str = ""  # within its partition, such as "line 12"
    label: str | None = None
    time: datetime | None = None  # in UTC
    is_count_matrix: bool = False  # the text is a matrix row: "term\tcount\tterm\tcount..."
    metadata: dict[str, str] | None = None  # the non-blank values, by the names in `Source`
    train_label: str | None = None


@dataclass(frozen=True, slots=True)
class Skip:
    """A file or row that yielded no document. The reason never quotes its text."""

    location: str
    reason: str
    id: str | None = None
    unreadable: bool = False  # an unknown number of documents was not read, so none is missing


@dataclass(frozen=True, slots=True)
class Cursor:
    """The last item from a SQL source with a cursor column: where the next read starts."""

    value: str
    partial: bool  # only rows past the earlier cursor were read


@dataclass(frozen=True, slots=True)
class Columns:
    """The columns that a reader chose for a table."""

    id: str | None
    text: tuple[str, ...]
    label: str | None
    time: str | None
    available: tuple[str, ...]
    is_id_guessed: bool = False  # not `--id`, a column named "id" or the primary key
    metadata: tuple[str, ...] = ()  # in the order of `Source.metadata`
    suggested_time: str | None = None  # a column of dates, if `time` is None
    train_label: str | None = None

    @property
    def used(self) -> list[str]:
        names = self.id, *self.text, self.label, self.train_label, self.time, *self.metadata
        return list(dict.fromkeys(filter(None, names)))


# What a reader yields. A table's `Columns` precede its documents.
Item = Document | Skip | Columns
