"""The query parameters that select documents, shared by the API and the pages."""

from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Query

from dccc_core.errors import InputError
from flows.queries.document_filter import DocumentFilter
from flows.web.state import ViewParameter

MAX_INTEGER = 2**31 - 1
MAX_CONDITIONS = 50
Offset = Annotated[int, Query(ge=0, le=MAX_INTEGER)]
Limit = Annotated[int, Query(ge=0, le=1000)]


@dataclass(frozen=True)
class Selection:
    filter: DocumentFilter = field(default_factory=DocumentFilter)
    parameters: dict[str, str | list[str]] = field(default_factory=dict)  # for links


def parse_selection(
    view: ViewParameter,
    topic: Annotated[str, Query(description="A topic's or parent's id or name")] = "",
    where: Annotated[tuple[str, ...], Query(description="COLUMN=VALUE; repeatable")] = (),
    search: str = "",
    similar_to: Annotated[str, Query(description="A document id")] = "",
    since: Annotated[str, Query(description="An ISO 8601 date or time")] = "",
    until: Annotated[str, Query(description="An ISO 8601 date or time, inclusive")] = "",
) -> Selection:
    """An empty parameter is ignored, as a form submits its blank fields too."""
    conditions, search = [item for item in where if item], search.strip()
    if len(conditions) > MAX_CONDITIONS:
        raise InputError(f"where takes at most {MAX_CONDITIONS} values; got {len(conditions)}.")
    values_by_column: dict[str, list[str]] = {}
    for condition in conditions:
        column, separator, value = condition.partition("=")
        if not separator:
            raise InputError(f"where must have the form COLUMN=VALUE; got {condition!r}.")
        values_by_column.setdefault(column, []).append(value)
    if similar_to:
        view.load_document(similar_to)  # An unknown id is a 404.
    texts = {
        "topic": topic,
        "search": search,
        "similar_to": similar_to,
        "since": since,
        "until": until,
    }
    present = {name: text for name, text in texts.items() if text}
    return Selection(
        DocumentFilter(where=values_by_column, **present),
        {**present, "where": conditions} if conditions else {**present},
    )


SelectionParameter = Annotated[Selection, Depends(parse_selection)]
