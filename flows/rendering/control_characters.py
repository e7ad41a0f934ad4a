"""Neutralizes the characters in users' text that control a terminal or disguise other text."""

import re

# C0 and C1 controls except the line feed, and the bidirectional overrides and isolates.
CONTROL_CHARACTER = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_control_characters(text: object) -> str:
    """Replace each control character with its Python escape sequence."""
    return CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], str(text))


def escape_json_controls(json_text: str) -> str:
    """Escape the control characters that `json` emits raw. The decoded value is unchanged."""
    return CONTROL_CHARACTER.sub(lambda match: f"\\u{ord(match[0]):04x}", json_text)
