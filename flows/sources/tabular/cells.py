"""Conversion of cell values to text."""

from collections.abc import Iterator

from dccc_core.text.cleaning import clean_text

_FORMATTING_KEYS = {"type", "version", "marks", "attrs"}


def format_cell(value: object) -> str:
    """Return the text of a cell. Nested values are joined by newlines."""
    if isinstance(value, str):
        return clean_text(value)
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bytes):
        return clean_text(value.decode(errors="replace"))
    if isinstance(value, list | dict):
        return "\n".join(filter(None, map(format_cell, _iter_leaves(value))))
    return str(value)


def _iter_leaves(value: object) -> Iterator[object]:
    """Yield nested values without rich-text formatting. Iterative, as the depth is unbounded."""
    stack = [value]
    while stack:
        if isinstance(value := stack.pop(), dict):
            is_node = "type" in value and value.keys() - {"text", "content"} <= _FORMATTING_KEYS
            stack += (
                [value.get("content"), _get_text(value)] if is_node else [*value.values()][::-1]
            )
        elif isinstance(value, list) and _is_inline_run(value):
            yield "".join(_get_text(node) or " " for node in value)
        elif isinstance(value, list):
            stack += reversed(value)
        else:
            yield value


def _is_inline_run(nodes: list[object]) -> bool:
    """Return whether `nodes` are the differently formatted spans of one paragraph."""
    spans = [node for node in nodes if isinstance(node, dict)]
    if not spans or any(not span.get("type") or span.get("content") for span in spans):
        return False
    return str in map(type, nodes) or any(span["type"] in ("text", "plain") for span in spans)


def _get_text(node: object) -> str:
    if isinstance(node, dict):
        attributes = node.get("attrs")  # holds the text of a mention or a status
        node = node.get("text") or (isinstance(attributes, dict) and attributes.get("text"))
    return str(node or "")
