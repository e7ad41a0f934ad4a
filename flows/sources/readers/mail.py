"""Readers for single mail messages and mbox files."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from email.message import Message
from email.parser import BytesHeaderParser
from email.utils import parsedate_to_datetime
from functools import partial
from io import TextIOWrapper
from itertools import chain, pairwise

from dccc_core.errors import InputError
from dccc_core.text.cleaning import clean_text
from flows.sources import limits
from flows.sources.cleaning import ContentIds, build_document
from flows.sources.input_file import InputFile
from flows.sources.readers.documents import read_text
from flows.sources.readers.mail_ids import extract_id_text
from flows.sources.readers.mail_parts import extract_message_text, parse_message
from flows.sources.records import Item, Skip
from flows.sources.tabular.dates import to_utc

# A body line may start with "From" too, so a separator needs a full date or a header below it.
_SEPARATOR = re.compile(
    rb"From \S+ .*\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +(\w{3} +\d|\d\d? \w{3} ).*\d\d:\d\d"
    rb"|From ((-|MAILER-DAEMON|[^\s@]+@\S+)( .*)?)?[ \t]*(\r\n?|\n)[\w-]+:"
)
_MAILDIR_TRASHED = re.compile(r"[:;!]2,[A-Z]*T[A-Za-z]*$")
_MOZILLA_EXPUNGED = re.compile(r"\s*[\da-f]{3}[89a-f]\s*", re.I)  # bit 0x0008
_SAMPLE_BYTES = 1 << 16
_MAX_LINE_BYTES = 1 << 20
# These distinguish a mail from a memo that starts with "From:".
_TRANSPORT_HEADERS = ("Message-ID", "Received", "MIME-Version")


def read_unmarked(file: InputFile) -> Iterator[Item]:
    """Read a file without a suffix as an mbox, a message or plain text, by its first bytes."""
    with file.open() as stream:
        sample = stream.read(_SAMPLE_BYTES)
    if _SEPARATOR.match(sample):
        return read_mbox(file)
    headers = BytesHeaderParser().parsebytes(sample)
    if "From" in headers and any(name in headers for name in _TRANSPORT_HEADERS):
        return read_eml(file)
    return read_text(file)


def read_eml(file: InputFile) -> Iterator[Item]:
    message = parse_message(file.read_bytes(limits.MAIL_BYTES))
    if not (_is_deleted(message) or _MAILDIR_TRASHED.search(file.format_name)):
        text = extract_message_text(message, file)
        yield build_document(file.name, text, time=_parse_date(message))


def read_mbox(file: InputFile) -> Iterator[Item]:
    compute_content_id = ContentIds()
    for number, data in enumerate(_split_mbox(file), 1):
        location = f"message {number}"
        if len(data) > limits.MAIL_BYTES:
            reason = f"it is larger than the limit of {limits.MAIL_BYTES // 10**6} MB"
            yield Skip(location, reason, unreadable=True)
            continue
        try:
            message = parse_message(data)
            text = extract_message_text(message, file)
            # Deleted messages get an id too, because content ids number their duplicates.
            message_id = clean_text(str(message.get("Message-ID", ""))).strip("<>")
            if not message_id:
                # No body starts with NUL, so the fallback cannot renumber another message.
                message_id = compute_content_id(extract_id_text(message, file) or f"\0{text}")
        except (ValueError, RecursionError) as error:
            reason = str(error) if isinstance(error, InputError) else "it is damaged"
            yield Skip(location, reason, unreadable=True)
            continue
        if not _is_deleted(message):
            document_id = f"{file.name}#{message_id}"
            yield build_document(document_id, text, location, time=_parse_date(message))


def _split_mbox(file: InputFile) -> Iterator[bytes]:
    """Yield the bytes of each message, truncated just past `limits.MAIL_BYTES`."""
    message = bytearray()
    with file.open() as stream:
        is_cr_only = b"\n" not in stream.read(_SAMPLE_BYTES)
    with file.open() as stream:
        if is_cr_only:  # classic Mac OS; Latin-1 round-trips every byte
            read_line = partial(TextIOWrapper(stream, "latin-1").readline, _MAX_LINE_BYTES)
            lines: Iterator[bytes] = (line.encode("latin-1") for line in iter(read_line, ""))
        else:
            lines = iter(partial(stream.readline, _MAX_LINE_BYTES), b"")
        for line, next_line in pairwise(chain(lines, [b""])):
            if line.startswith(b"From ") and _SEPARATOR.match(line + next_line):
                if message.strip():
                    yield bytes(message)
                message.clear()
            elif len(message) <= limits.MAIL_BYTES:
                # ">From " is the mbox escape for "From ", not a quote.
                message += line[1:] if line.startswith(b">From ") else line
    yield bytes(message)


def _is_deleted(message: Message) -> bool:
    is_expunged = _MOZILLA_EXPUNGED.fullmatch(str(message.get("X-Mozilla-Status", "")))
    return bool(is_expunged) or str(message.get("X-Status", "")).strip("AFT ") == "D"


def _parse_date(message: Message) -> datetime | None:
    with suppress(ValueError, OverflowError):
        return to_utc(parsedate_to_datetime(str(message.get("Date", ""))))
    return None
