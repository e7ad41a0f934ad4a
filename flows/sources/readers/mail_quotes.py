"""Removal of quoted history from replies. Text that may be the only copy is never removed."""

import re
from collections.abc import Sequence
from typing import Literal

MessageKind = Literal["new", "reply", "forward"]
Recipients = Sequence[tuple[str, str]]  # display names and addresses

_REPLY_PREFIXES = (
    "re|aw|sv|antw|odp|r|rif|res|ynt|vá|atb|απ|отв|ответ|回复|答复|回覆|返信|회신|답장"
)
# "VS" is a forward in Danish and a reply in Finnish. Treating it as a forward loses no text.
_FORWARD_PREFIXES = (
    "fwd?|wg|tr|rv|enc|i|doorst|vs|vb|vl|pd|ilt|továbbítás|πρθ|пересл|转发|轉寄|転送|전달"
)
_SUBJECT_PREFIX = re.compile(
    rf"(\[[^\]]{{0,40}}\] ?|\[)?(?:({_REPLY_PREFIXES})|{_FORWARD_PREFIXES})(?:\[\d+\])? ?[:：] ?",
    re.I,
)
_FORWARD_MARKER = re.compile(
    r"(-{2,} ?|begin |anfang der |début du |inicio del |inizio )"
    r"(forwarded (message|by .*)|weitergeleitete\w? nachricht|message (transféré|réexpédié)"
    r"|mensaje reenviado|messaggio inoltrato|mensagem encaminhada|doorgestuurd bericht)[ :-]*",
    re.I,
)
_DIVIDER = re.compile(r"-{4,} ?\w[^-]{2,40}-{4,}|_{20,}")
_ORIGINAL_MESSAGE = re.compile(r"-+ ?(\w+ d?'?)?(origin|ursprüng|oprindel|oorspronk|原始).*-", re.I)
_ATTRIBUTION = re.compile(
    r"(?=.*[:：]$)(On|Am|Le|El|Il|Op|Em|Den|在)\D*\d.*"
    r"(wrote|schrieb|a écrit|escribió|ha scritto|schreef|escreveu|skrev|写道)"
)
# An attribution in any language, provided that quoted lines follow it.
_QUOTE_INTRODUCTION = re.compile(r"(?=.*[:：]$)(.*\bwrote:|.*@\S+>|(?=.*\d{4}).*\d:\d\d.*@)")
# Distinguishes a generated attribution from prose such as "On 3 March at 9:00 he wrote:".
_TIMESTAMP = re.compile(r"\d{4}.*(@|\d:\d\d)")
_FIELD = re.compile(r"\*?([^\s\d:：*][^\d:：*]{0,24}?) ?\*?[:：]\*? ?(.*)")
_SENDER_LABEL = re.compile(
    "from|von|de|da|van|fra|från|frá|od|от|від|lähettäjä|feladó|kimden|de la|από|dari|từ|จาก|מאת|من"
    "|发件人|寄件者|差出人|보낸 ?사람"
)
_SUBJECT_LABEL = re.compile(
    "subject|betreff|objet|asunto|assunto|oggetto|onderwerp|emne|ämne|efni|temat|předmět|predmet"
    "|тема|aihe|tárgy|konu|subiect|θέμα|subjek|chủ đề|เรื่อง|נושא|الموضوع|主题|主旨|件名|제목"
)
_ROUTING_LABELS = {"from", "sent", "date", "to", "cc", "reply-to"}
_SENDER_ADDRESS = re.compile(r"(<|\[mailto:)[^\s@]+@")
_INLINE_ANSWERS = re.compile(r"\b(in-?line|below)\b", re.I)
_MAX_MARKER_LENGTH = 300
_MAX_HEADER_LINES = 8


def parse_subject(subject: str) -> tuple[str, MessageKind]:
    """Return `subject` without prefixes such as "Re:", and the kind that the first one implies."""
    kind: MessageKind = "new"
    tags, start = "", 0
    while prefix := _SUBJECT_PREFIX.match(subject, start):
        if kind == "new":
            kind = "reply" if prefix[2] else "forward"
        tags, start = tags or prefix[1] or "", prefix.end()
    return tags + subject[start:], "forward" if subject.endswith("(fwd)") else kind


def strip_quoted_replies(body: str, kind: MessageKind, recipients: Recipients = ()) -> str:
    """Return `body` without quoted history, unless it is a forward or has no other text.

    An embedded mail whose sender is not among `recipients`, if any, is treated as forwarded.
    """
    if not (":" in body or ">" in body or "：" in body or "--" in body):
        return body.strip()
    lines = [line.rstrip() for line in body.split("\n")]
    if kind == "forward":
        return _format_forward(lines)
    is_reply, in_history = kind == "reply", False
    output: list[str] = []
    for index, line in enumerate(lines):
        content = line.lstrip("> \t")
        is_quoted = line.lstrip().startswith(">")
        if not content:
            output += [] if in_history else [""]
            continue
        if not in_history and _FORWARD_MARKER.fullmatch(content):
            return "\n".join([*output, _format_forward(lines[index:])]).strip()
        if in_history := is_quoted and is_reply:
            continue
        if not is_quoted and (":" in line or "：" in line) and len(line) <= _MAX_MARKER_LENGTH:
            following = [text for text in lines[index + 1 : index + 2 * _MAX_HEADER_LINES] if text]
            previous = output[-1] if output else ""
            is_wrapped = _is_wrapped_attribution(previous, content)
            is_attribution = is_wrapped or _ATTRIBUTION.match(content)
            if following and following[0].lstrip().startswith(">"):
                if is_attribution or _QUOTE_INTRODUCTION.match(content):
                    del output[len(output) - is_wrapped :]
                    is_reply = in_history = True
                    continue
            elif (is_attribution and (is_reply or _TIMESTAMP.search(line))) or _is_history_header(
                [content, *following], is_reply or bool(_ORIGINAL_MESSAGE.match(previous))
            ):
                own_text = "\n".join(
                    output[:-1] if is_wrapped or _DIVIDER.fullmatch(previous) else output
                )
                is_forward = not is_attribution and _is_third_party(content, recipients)
                if own_text.strip() and not (is_forward or _INLINE_ANSWERS.search(own_text)):
                    return own_text.strip()
                return f"{own_text}\n{_format_forward(lines[index:])}".strip()
        output.append(line)
    return "\n".join(output).strip() or _format_forward(lines)


def _is_wrapped_attribution(previous: str, line: str) -> bool:
    return (
        len(previous) <= _MAX_MARKER_LENGTH
        and "@" in previous + line
        and not _ATTRIBUTION.match(line)
        and bool(_ATTRIBUTION.match(f"{previous} {line}"))
    )


def _parse_header_block(lines: list[str]) -> list[re.Match[str]]:
    """Return the fields of the embedded mail header that `lines` start with, or []."""
    if not (sender := _FIELD.match(lines[0])):
        return []
    has_address = _SENDER_ADDRESS.search(sender[2][:_MAX_MARKER_LENGTH])
    if not (has_address or _SENDER_LABEL.fullmatch(sender[1].lower())):
        return []
    fields = list(filter(None, (_FIELD.match(line.strip()) for line in lines[:_MAX_HEADER_LINES])))
    has_subject = any(_SUBJECT_LABEL.fullmatch(field[1].lower()) for field in fields)
    has_time = any(re.search(r"\d[:.]\d\d", field[2]) for field in fields[1:3])
    return fields if len(fields) >= 3 and (has_subject or (has_address and has_time)) else []


def _is_history_header(lines: list[str], is_reply: bool) -> bool:
    """Return whether `lines` start with the header of a quoted mail, rather than of a web form."""
    fields = _parse_header_block(lines)
    return bool(fields) and (
        is_reply or any(_SUBJECT_PREFIX.match(field[2]) for field in fields[3:])
    )


def _is_third_party(sender_line: str, recipients: Recipients) -> bool:
    """Return whether the embedded "From:" line `sender_line` names none of `recipients`."""
    # Outlook shows only the display name of a sender in the same organization.
    keys = [address if "@" in sender_line else name for name, address in recipients]
    # Encoded words (RFC 2047) do not match, which errs toward keeping the text.
    return any(keys) and not any(key and key.lower() in sender_line.lower() for key in keys)


def _format_forward(lines: list[str]) -> str:
    """Join `lines` without quote marks, forward markers and routing headers."""
    lines = [line.lstrip("> \t") for line in lines]
    output = []
    header_end = 0
    for index, line in enumerate(lines):
        if field := (":" in line or "：" in line) and _FIELD.match(line):
            if index >= header_end and _parse_header_block(
                lines[index : index + _MAX_HEADER_LINES]
            ):
                header_end = index + _MAX_HEADER_LINES
            if index < header_end and field[1].lower() in _ROUTING_LABELS:
                continue
            if index < header_end and _SUBJECT_LABEL.fullmatch(field[1].lower()):
                line = parse_subject(field[2])[0]
        elif not line:
            header_end = 0
        if not (_FORWARD_MARKER.fullmatch(line) or _ORIGINAL_MESSAGE.fullmatch(line)):
            output.append(line)
    return "\n".join(output).strip()
