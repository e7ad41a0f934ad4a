"""Normalizes line endings and removes characters that cannot be stored or displayed."""

import re

_ANSI_COLOR = re.compile(r"\x1b\[[\d;]*m")
_SURROGATE = re.compile("[\ud800-\udfff]")


def clean_text(text: str) -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        text = text.replace("\0", " ")
    if "\x1b" in text:
        text = _ANSI_COLOR.sub("", text)
    if not text.isascii():
        text = _SURROGATE.sub("\ufffd", text)
    return text.strip()
