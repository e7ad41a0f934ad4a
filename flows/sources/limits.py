"""Size limits for sources, set well above the sizes of real documents."""

from dccc_core.errors import InputError

DOCUMENT_CHARACTERS = 20_000_000
ID_BYTES = 500
WHOLE_FILE_BYTES = 500_000_000  # for formats that cannot be streamed
MAIL_BYTES = 200_000_000  # one message with its attachments
SHEET_CELLS = 50_000_000
MATRIX_SIDE = 50_000_000
ARCHIVE_DEPTH = 5
EXPANSION_FLOOR = 500_000_000
EXPANSION_RATIO = 100

TOO_LONG = f"longer than the limit of {DOCUMENT_CHARACTERS:,} characters; split it"


class DecompressionBudget:
    """The maximum decompressed size of one file on disk, including nested archives."""

    def __init__(self, name: str, size: int) -> None:
        self._name = name
        self._limit = max(EXPANSION_FLOOR, EXPANSION_RATIO * size)
        self._consumed = 0

    def consume_bytes(self, size: int) -> None:
        self._consumed += size
        if self._consumed > self._limit:
            raise InputError(
                f"{self._name} unpacks to more than its limit of {self._limit // 10**6:,} MB. "
                "If you trust it, unpack or split it yourself."
            )
