"""Markdown with users' text escaped."""

import re
from collections.abc import Iterable, Sequence

# All characters but an inline-safe set. A dot is safe only in a number, as www.a.org is a link.
_UNSAFE_CHARACTER = re.compile(r"[^\w ,.'%()/+\-±≥≤]|_|(?<!\d)\.|\.(?!\d)")


def escape_markdown(value: object) -> str:
    """Escape `value` so that it cannot form a link, image, tag or table cell."""
    return _UNSAFE_CHARACTER.sub(lambda match: f"&#{ord(match[0])};", str(value))


def render_markdown_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    head, *body = (f"| {' | '.join(map(escape_markdown, row))} |" for row in (header, *rows))
    return "\n".join([head, "|" + "---|" * len(header), *body])
