"""Text extraction from a MIME message: subject, body parts and attached messages."""

import re
from base64 import b64decode
from codecs import BOM_UTF8
from contextlib import suppress
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import getaddresses
from functools import lru_cache
from html import unescape
from typing import cast

import webencodings

from dccc_core.errors import InputError
from dccc_core.text.cleaning import clean_text
from dccc_core.text.markup import extract_mail_text
from flows.sources.decoding import decode_text
from flows.sources.input_file import InputFile
from flows.sources.readers.mail_quotes import (
    MessageKind,
    Recipients,
    parse_subject,
    strip_quoted_replies,
)

# Mail clients use these labels when they do not know the encoding.
_UNDECLARED_CHARSETS = {"", "us-ascii", "ascii", "unknown-8bit", "x-unknown"}
_CODEC_SUPERSETS = {"gbk": "gb18030", "iso2022_jp": "iso2022_jp_ext"}
_HEADER_END = re.compile(rb"\n\r?\n")
_HTML_CITATION = re.compile(r"""type=["']?cite|gmail_quote|yahoo_quoted""")
_HTML_MARKUP = re.compile(r"<(?:style.*?(?:</style>|$)|[^<>]*>)", re.S)
_STUB_HINT = re.compile(r"html|browser|https?:", re.I)
_MAX_STUB_LENGTH = 1000


def parse_message(data: bytes) -> Message:
    """Parse with the compat32 policy, which is several times faster than `policy.default`."""
    data = data.removeprefix(BOM_UTF8).lstrip()
    # The parser is slow per line, so it gets only the headers of a single-part message.
    header_end = _HEADER_END.search(data)
    headers = data[: header_end.end()] if header_end else data
    if b"multipart/" in (lowercase := headers.lower()) or b"message/" in lowercase:
        return message_from_bytes(data)
    message = message_from_bytes(headers)
    if message.get_payload():  # a malformed header line ended the headers early
        return message_from_bytes(data)
    message.set_payload(data[len(headers) :].decode("ascii", "surrogateescape"))
    return message


def extract_message_text(message: Message, file: InputFile, is_attached: bool = False) -> str:
    """Return the subject and the body, with forwarded messages and without quoted history."""
    subject, kind = parse_subject(_decode_subject(message, file))
    # Outlook sets In-Reply-To on forwards too, so without a prefix the recipients decide.
    recipients = []
    if kind == "new":
        recipients = getaddresses([str(message[name]) for name in ("To", "Cc") if name in message])
    if is_attached:
        kind = "forward"
    elif kind == "new" and "In-Reply-To" in message:
        kind = "reply"
    return f"{subject}\n{_extract_part_text(message, kind, recipients, file)}".strip()


def list_subparts(part: Message) -> list[Message]:
    return cast("list[Message]", part.get_payload())


def get_part_bytes(part: Message) -> bytes:
    # With trailing whitespace in this header, `get_payload` would leave base64 undecoded.
    if (encoding := str(part.get("Content-Transfer-Encoding", ""))) != encoding.strip():
        part.replace_header("Content-Transfer-Encoding", encoding.strip())
    return cast("bytes", part.get_payload(decode=True) or b"")


def decode_bytes(data: bytes, codec: str, file: InputFile) -> str:
    """Decode with `codec`, or like a text file of the source if `codec` is empty."""
    if codec:
        return data.decode(codec, "replace").removeprefix("\ufeff")
    return decode_text(data, file.source.encoding, file.name)


def _extract_part_text(
    part: Message, kind: MessageKind, recipients: Recipients, file: InputFile
) -> str:
    content_type = part.get_content_type()
    if part.is_multipart():
        children = list_subparts(part)
        if content_type in ("message/rfc822", "message/global"):
            if "base64" in str(part.get("Content-Transfer-Encoding", "")).lower():
                children = [parse_message(b64decode(get_part_bytes(children[0]) + b"=="))]
            return extract_message_text(children[0], file, is_attached=True)
        if content_type == "multipart/alternative":
            return _select_alternative(children, kind, recipients, file)
        texts = (
            _extract_part_text(child, kind, recipients, file)
            for child in children
            if _is_readable(child)
        )
        return "\n".join(filter(None, texts))
    if content_type not in ("text/plain", "text/html"):
        if _is_eml_file(part):
            return extract_message_text(parse_message(get_part_bytes(part)), file, is_attached=True)
        return ""
    text = clean_text(_decode_part(part, file))
    if content_type == "text/html":
        if kind == "new" and _HTML_CITATION.search(text):
            kind = "reply"
        text = extract_mail_text(text, file.name)
    elif "flowed" in str(part.get("Content-Type", "")).lower():
        text = _join_flowed_lines(text, str(part.get_param("delsp")).lower() == "yes")
    return strip_quoted_replies(text, kind, recipients)


def _is_eml_file(part: Message) -> bool:
    return part.get_filename("").lower().endswith(".eml")


def _is_readable(part: Message) -> bool:
    """Return whether `part` is inline content or an attached message."""
    return (
        part.get_content_disposition() != "attachment"
        or part.get_content_maintype() == "message"
        or _is_eml_file(part)
    )


def _select_alternative(
    parts: list[Message], kind: MessageKind, recipients: Recipients, file: InputFile
) -> str:
    """Return the first alternative that has text, or the HTML one if the first is a stub."""
    for index, part in enumerate(parts):
        if not (text := _extract_part_text(part, kind, recipients, file)):
            continue
        if part.is_multipart() or len(part.get_payload()) > 4 * _MAX_STUB_LENGTH:
            return text
        leaves = (leaf for other in parts[index + 1 :] for leaf in other.walk())
        html_part = next((leaf for leaf in leaves if leaf.get_content_type() == "text/html"), None)
        if html_part is not None:
            with suppress(InputError):  # an unreadable HTML part must not discard the plain one
                if _is_stub(_decode_part(part, file), _decode_part(html_part, file)):
                    html_text = _extract_part_text(html_part, kind, recipients, file)
                    if html_text and (_STUB_HINT.search(text) or len(html_text) >= 0.8 * len(text)):
                        return html_text
                    return f"{text}\n{html_text}"  # either part may be the actual message
        return text
    return ""


def _is_stub(plain_text: str, html: str) -> bool:
    """Return whether `plain_text` is short and lacks most words of `html`, without parsing it."""
    if len(plain_text) >= _MAX_STUB_LENGTH:
        return False
    html_words = set(unescape(_HTML_MARKUP.sub(" ", html)).split())
    return 2 * len(html_words.intersection(plain_text.split())) < len(html_words)


def _join_flowed_lines(text: str, delete_space: bool) -> str:
    """Join the soft line breaks of format=flowed text (RFC 3676)."""
    fragments: list[str] = []
    open_depth = None  # the quote depth of the previous line, if it ended in a soft break
    for line in text.split("\n"):
        content = line.lstrip(">")
        depth = len(line) - len(content)
        content = content.removeprefix(" ")
        if depth != open_depth:
            fragments.append("\n> " if depth else "\n")
        open_depth = depth if content.endswith(" ") and content != "-- " else None
        fragments.append(content[:-1] if delete_space and open_depth is not None else content)
    return "".join(fragments)


def _decode_subject(message: Message, file: InputFile) -> str:
    header = message.get("Subject", "")
    subject = str(header)
    # A subject that cannot be decoded is used as it is, so that the body is not skipped.
    with suppress(HeaderParseError, LookupError, ValueError):
        fragments = []
        for data, label in decode_header(header):
            if label == "unknown-8bit":  # raw bytes, which are in the charset of the body
                label = next(filter(None, message.get_charsets()), "")
            codec = _resolve_codec((label or "").partition("*")[0])
            fragments.append(data if isinstance(data, str) else decode_bytes(data, codec, file))
        subject = "".join(fragments)
    return " ".join(subject.split())


def _decode_part(part: Message, file: InputFile) -> str:
    data = get_part_bytes(part)
    try:
        return decode_bytes(data, _resolve_codec(part.get_content_charset("")), file)
    except LookupError:
        if file.source.encoding:
            return decode_bytes(data, "", file)
        raise InputError(
            f"{file.name} has a message in an unknown charset. Set its encoding with --encoding."
        ) from None


@lru_cache
def _resolve_codec(label: str) -> str:
    """Return the Python codec for a charset label, or "" if the label declares no encoding."""
    if label in _UNDECLARED_CHARSETS:
        return ""
    label = re.sub(r"^(?:x-)?(?:cp|ibm|ms|win|windows)[-_ ]?(\d+)$", r"cp\1", label)
    encoding = webencodings.lookup(label)
    # WHATWG disables some charsets that mail uses, such as iso-2022-kr.
    if encoding is None or encoding.name in ("replacement", "x-user-defined") or "utf" in label[:3]:
        return label
    codec: str = encoding.codec_info.name
    return _CODEC_SUPERSETS.get(codec, codec)
