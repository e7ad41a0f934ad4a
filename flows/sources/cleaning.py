"""Document validation and content ids, the last step of every reader."""

from datetime import datetime
from hashlib import blake2b

from dccc_core.text.cleaning import clean_text
from flows.sources import limits
from flows.sources.records import Document, Skip


def build_document(
    id: str, text: str, location: str = "", label: str | None = None, time: datetime | None = None
) -> Document | Skip:
    if len(id.encode()) > limits.ID_BYTES:
        return Skip(location, f"its id is longer than {limits.ID_BYTES} bytes")
    if len(text) > limits.DOCUMENT_CHARACTERS:
        return Skip(location, limits.TOO_LONG, id or None)
    if not (text := clean_text(text)):
        return Skip(location, "its text is blank", id or None)
    return Document(id, text, location, label, time)


class ContentIds:
    """Generates ids from text hashes, which are stable when rows are added or reordered."""

    def __init__(self) -> None:
        self._counts: dict[int, int] = {}

    def __call__(self, text: str) -> str:
        digest = blake2b(text.encode(), digest_size=8).hexdigest()
        key = int(digest, 16)
        occurrence = self._counts[key] = self._counts.get(key, 0) + 1
        return digest if occurrence == 1 else f"{digest}-{occurrence}"
