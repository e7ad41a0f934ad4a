"""The rows that `TopicModel` returns. `pandas.DataFrame` accepts a list of either."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Topic:
    """A topic, or a parent topic. The ids of both are distinct, and start at 1."""

    id: int
    name: str
    size: int
    terms: list[str]  # best first
    coherence: float
    examples: list[str]  # the most typical texts
    parent_id: int | None = None
    parent_name: str | None = None


@dataclass(frozen=True, slots=True)
class Assignment:
    """A document's topic, which is None if its text is blank or has no known word."""

    topic_id: int | None
    topic_name: str | None
    confidence: float
    parent_id: int | None
    parent_name: str | None
