"""The text that is hashed into the id of a mailbox message that has no Message-ID.

These rules are part of store format 0001 and must not change. A store knows a forgotten document
only by a hash of its id, so a different id would duplicate documents and restore forgotten ones.
They do not affect a document's text, which `mail_parts` extracts.
"""

import re
from email.message import Message
from itertools import takewhile

from dccc_core.text.cleaning import clean_text
from dccc_core.text.markup import PAGE_BOILERPLATE, extract_body_text
from flows.sources.input_file import InputFile
from flows.sources.readers.mail_parts import decode_bytes, get_part_bytes, list_subparts

_CODECS = {
    "iso-8859-1": "cp1252",
    "gb2312": "gb18030",
    "ks_c_5601-1987": "cp949",
    "windows-874": "cp874",
    "iso-8859-8-i": "cp1255",
    "shift_jis": "cp932",
    "x-sjis": "cp932",
    "x-gbk": "gb18030",
    "us-ascii": "",
    "unknown-8bit": "",
}
_EXCLUDED_ELEMENTS = (
    f"{PAGE_BOILERPLATE}, blockquote, .gmail_quote, .gmail_signature, .moz-signature, "
    ".moz-cite-prefix, .yahoo_quoted, #Signature"
)
_QUOTE = re.compile(r"\s*>")
_ATTRIBUTION = re.compile(
    r"(?=.*[:：]$)(On|Am|Le|El|Il|Op|Em|Den|在)\D*\d.*"
    r"(wrote|schrieb|a écrit|escribió|ha scritto|schreef|escreveu|skrev|写道).*[:：]"
)
_WROTE = re.compile(r".*\b(wrote|writes):")
_DIVIDER = re.compile(
    r"-{2,} ?(Original Message|Forwarded message|Ursprüngliche Nachricht|Message d'origine"
    r"|Mensaje original|原始邮件) ?-{2,}|Begin forwarded message:|_{20,}",
    re.IGNORECASE,
)
_SENDER = re.compile(r"\*?(From|Von|De|Da|Van|发件人) ?[:：]")
_HEADER = re.compile(
    r"\*?(From|Von|De|Da|Van|Sent|Gesendet|Envoyé|Enviado|Inviato|Verzonden|Date|Datum|To|An|À|Para"
    r"|Cc|Subject|Betreff|Objet|Asunto|Oggetto|发件人|发送时间|收件人|主题) ?[:：]"
)
_SIGNATURE = re.compile(
    r"--|Sent from my [\w ]{1,30}|Get Outlook for \w+.*|Von meinem \w+ gesendet"
)
_SIGN_OFF = re.compile(
    r"((best|kind|warm|with best|with kind) )?(regards|wishes)|best|cheers|(many )?thanks|thank you"
    r"|(yours )?sincerely|(mit freundlichen|viele|beste) grü(ß|ss)en?|(bien )?cordialement"
    r"|(un )?saludos?|cordiali saluti|met vriendelijke groet(en)?|atenciosamente",
    re.IGNORECASE,
)
_GREETING = re.compile(r"(hi|hello|hey|dear|hallo|bonjour|hola)( \S+){0,2}[,!]?", re.IGNORECASE)
_FORWARD = re.compile(r"\s*>? ?Begin forwarded message:")
_POSSIBLE_MARKER = re.compile(r"[:：>]|--|Sent from my|Get Outlook|Von meinem")
_MAX_SIGNATURE_LINES = 10
_MAX_MARKER_LENGTH = 300


def extract_id_text(message: Message, file: InputFile) -> str:
    """Return the body without history and signature, or "" if it cannot be decoded."""
    try:
        return _strip_history(clean_text(_extract_body(message, file)))
    except LookupError, ValueError:
        return ""


def _extract_body(part: Message, file: InputFile) -> str:
    if part.is_multipart():
        inline = (
            child
            for child in list_subparts(part)
            if child.get_content_disposition() != "attachment"
        )
        bodies = filter(str.strip, (_extract_body(child, file) for child in inline))
        is_alternative = part.get_content_subtype() == "alternative"
        return next(bodies, "") if is_alternative else "\n".join(bodies)
    content_type = part.get_content_type()
    if content_type not in ("text/plain", "text/html"):
        return ""
    label = part.get_content_charset("")
    text = decode_bytes(get_part_bytes(part), _CODECS.get(label, label), file)
    is_html = content_type == "text/html"
    return extract_body_text(text, file.name, _EXCLUDED_ELEMENTS) if is_html else text


def _strip_history(body: str) -> str:
    if _FORWARD.match(body):
        body = re.sub(r"(?m)^> ?", "", body)
    lines = [line.rstrip() for line in body.split("\n")]
    if not _POSSIBLE_MARKER.search(body):
        return "\n".join(_strip_sign_off(lines))
    body_lines: list[str] = []
    index = 0
    while index < len(lines):
        line = lines[index]
        if _QUOTE.match(line):
            index += 1
        elif length := _count_marker_lines(lines, index):
            index += length
            following = next(filter(None, lines[index : index + 3]), "")
            if not _QUOTE.match(following) and any(body_lines):
                break
        elif _SIGNATURE.fullmatch(line) and any(body_lines):
            break
        else:
            index += 1
            body_lines.append(line)
    return "\n".join(_strip_sign_off(body_lines))


def _count_marker_lines(lines: list[str], index: int) -> int:
    """Return the number of lines at `index` that introduce a quoted message."""
    line, next_line, *_ = [*(text.strip() for text in lines[index : index + 2]), ""]
    if not line or len(line) > _MAX_MARKER_LENGTH:
        return 0
    if _ATTRIBUTION.fullmatch(line) or (_WROTE.fullmatch(line) and _QUOTE.match(next_line)):
        return 1
    wrapped = (
        "@" in line + next_line and len(next_line) < 80 and not _ATTRIBUTION.fullmatch(next_line)
    )
    if wrapped and _ATTRIBUTION.fullmatch(f"{line} {next_line}"):
        return 2
    if _DIVIDER.fullmatch(line) and (line[0] != "_" or _SENDER.match(next_line)):
        return 1
    if _SENDER.match(line) and _HEADER.match(next_line):
        block = (text.strip() for text in lines[index : index + 10])
        return len(list(takewhile(_HEADER.match, block)))
    return 0


def _strip_sign_off(lines: list[str]) -> list[str]:
    nonblank_indices = [index for index, line in enumerate(lines) if line]
    end = len(lines)
    start = 2 if nonblank_indices and _GREETING.fullmatch(lines[nonblank_indices[0]].strip()) else 1
    for index in reversed(nonblank_indices[start:][-_MAX_SIGNATURE_LINES:]):
        line = lines[index].strip()
        if _SIGN_OFF.fullmatch(line.rstrip(",.!")):
            end = index
        elif len(line) > 80 or (len(line.split()) > 3 and line.endswith((".", "?", "!"))):
            break
    return lines[:end]
