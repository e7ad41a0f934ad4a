"""The user's regular expressions for text to remove."""

from functools import lru_cache

import regex

from dccc_core.errors import InputError

# For one pattern on one text. Only catastrophic backtracking takes this long.
TIMEOUT_SECONDS = 10.0


@lru_cache(256)
def compile_pattern(pattern: str) -> regex.Pattern[str]:
    """Compile `pattern`, with ^ and $ matching at each line. Raise InputError if it is invalid."""
    try:
        return regex.compile(pattern, regex.MULTILINE)
    except (regex.error, ValueError, RecursionError) as error:
        raise InputError(
            f"The strip pattern {pattern!r} is not a valid regular expression: {error}. "
            "Put a backslash before a special character to match it literally."
        ) from None


def find_pattern_spans(pattern: str, text: str) -> list[tuple[int, int]]:
    """Return the spans of the non-empty matches of `pattern` in `text`."""
    try:
        matches = compile_pattern(pattern).finditer(text, timeout=TIMEOUT_SECONDS)
        return [match.span() for match in matches if match.end() > match.start()]
    except TimeoutError:
        raise InputError(
            f"The strip pattern {pattern!r} exceeded the timeout of {TIMEOUT_SECONDS:g} seconds on "
            f"a text of {len(text):,} characters. Remove nested repetition, such as (a+)+, from it."
        ) from None
