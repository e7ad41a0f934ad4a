"""Finds links, mail addresses, chat ids and emoji shortcodes, which are not words."""

import regex

type Span = tuple[int, int]  # start and end character offsets

# Scripts without spaces are excluded, because their prose can directly follow a link.
_URL_TAIL = r"[\p{Latin}\p{Cyrillic}\p{Greek}0-9\-._~:/?#@!$&'*+,;=%]+(?<![.,;:!?'])"
# Each pattern starts at a literal and looks behind for its `prefix`, which is ten times as fast as
# attempting a match at every letter. A text without the literal is not searched.
_PATTERNS = [
    (literal, regex.compile(pattern))
    for literal, pattern in [
        ("://", rf"://(?<=(?P<prefix>[A-Za-z]{{2,12}})://){_URL_TAIL}"),
        ("www.", rf"www\.(?<![A-Za-z]www\.){_URL_TAIL}"),
        # A mail address, or without the prefix a mention such as @name.
        ("@", r"@(?<=(?P<prefix>(?:mailto:)?[A-Za-z0-9._%+$-]{0,64})@)[A-Za-z0-9_][A-Za-z0-9._-]*"),
        # Slack and Discord markup: <@U024BE7LH>, <#C024BE7LR|general>, <!here>.
        ("<", r"<(?:[@#][!&]?[A-Z0-9]+|!(?:here|channel|everyone|subteam\^\w+))(?:\|[^<>\n]*)?>"),
        (":", r":(?<![A-Za-z0-9]::|[A-Za-z0-9]:)[a-z][a-z0-9_+-]+:(?![A-Za-z0-9])"),
    ]
]


def find_link_spans(text: str) -> list[Span]:
    """Return the spans of `text` that are not words. They are unsorted, and may overlap."""
    return [
        (match.start(match.lastindex or 0), match.end())
        for literal, pattern in _PATTERNS
        if literal in text
        for match in pattern.finditer(text, concurrent=False)  # keeps the GIL between matches
    ]
