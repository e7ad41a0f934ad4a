"""The event names, and the text of their notifications."""

import re
from dataclasses import dataclass
from typing import Any

from flows.rendering.control_characters import escape_control_characters
from flows.rendering.trends import format_expected, format_period

RUN_PUBLISHED = "dccc.run.published"
RUN_FAILED = "dccc.run.failed"
TOPIC_CREATED = "dccc.topic.created"
TOPIC_SUGGESTED = "dccc.topic.suggested"
TOPIC_SPIKED = "dccc.topic.spiked"

MAX_CONTENT_CHARACTERS = 500
# The positions at which a zero-width space breaks a mention or a link.
_BREAK_POSITION = re.compile(r"(?<=@)|(?<=:)(?=//)|(?<=\])(?=\()|(?<=www)(?=\.)", re.IGNORECASE)


@dataclass(frozen=True)
class Message:
    title: str
    body: str
    severity: str  # an Apprise notification type


def build_message(
    corpus_name: str, event: str, data: dict[str, Any], content: str | None
) -> Message:
    """`content` is a topic's name, a candidate's terms or an error; None if it was erased."""
    detail = f": {escape_text(content)}" if content else ""
    if event == RUN_FAILED:
        subject, severity = "run failed", "failure"
        body = (
            f"A run failed with {data['error_type']}{detail.rstrip('.')}.\n"
            "This error is not reported again until a run has succeeded."
        )
    elif event == TOPIC_SPIKED:
        subject, severity = f"topic {data['topic_id']} spiked", "warning"
        body = (
            f"Topic {data['topic_id']}{detail}\n{data['observed']:,} documents in "
            f"{format_period(data['start'], data['end'])}, against "
            f"{format_expected(data['expected'])} expected. `dccc trends` shows examples."
        )
    elif event == TOPIC_CREATED:
        subject, severity = f"new topic {data['topic_id']}", "info"
        body = (
            f"Topic {data['topic_id']}{detail}\nRun {data['run']} created it with "
            f"{data['size']:,} documents. `dccc documents --topic {data['topic_id']}` lists them."
        )
    else:
        subject, severity = "possible new topic", "info"
        body = (
            f"Possible new topic{detail}\nRun {data['run']} found {data['size']:,} such documents, "
            "and added no topic because the number of topics is fixed."
        )
    # Apprise does not escape titles, so users' text is in the body.
    return Message(f"dccc: {subject}", f"{body}\nCorpus: {escape_text(corpus_name)}", severity)


def escape_text(text: str) -> str:
    """Return one line with no mention, link or tag. Apprise escapes Markdown and HTML itself."""
    line = escape_control_characters(" ".join(text.split())[:MAX_CONTENT_CHARACTERS])
    return _BREAK_POSITION.sub("\u200b", line.replace("<", "‹").replace(">", "›"))
