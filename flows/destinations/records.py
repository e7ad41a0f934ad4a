"""The description of a destination, and the errors of a load."""

from dataclasses import dataclass
from typing import Any

from dccc_core.errors import InputError

NO_DESTINATION = "none"
STATE_SUFFIX = "_dccc_state"
# PostgreSQL truncates an identifier to 63 bytes.
MAX_TABLE_BYTES = 63 - len(STATE_SUFFIX)


class ForeignTableError(InputError):
    """The table exists, but this corpus did not create it with these columns."""


class LoadError(OSError):
    """A load failed and was rolled back. `result` is that of the run that it followed, if any."""

    result: dict[str, Any] | None = None


@dataclass(frozen=True)
class Destination:
    location: str  # a URL without a password
    table: str  # "name" or "schema.name"

    def __post_init__(self) -> None:
        names = self.table.split(".")
        is_valid = len(names) <= 2 and all(name.strip() and name.isprintable() for name in names)
        if not is_valid or len(names[-1].encode()) > MAX_TABLE_BYTES:
            raise InputError(
                f"--destination-table must be NAME or SCHEMA.NAME, with a NAME of at most "
                f"{MAX_TABLE_BYTES} bytes; got {self.table[:80]!r}."
            )
        if len(names) == 2 and self.location.startswith("sqlite"):
            raise InputError(f"SQLite has no schemas. Remove the dot from {self.table!r}.")

    def __str__(self) -> str:
        return f"table {self.table} of {self.location}"
