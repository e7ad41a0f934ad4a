"""Edits and their previews."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body
from pydantic import BaseModel, Field

from flows.queries import edits
from flows.queries.edits import EditEntry
from flows.runs.edits import apply, preview, requests
from flows.runs.edits.apply import EditResult
from flows.runs.edits.preview import Preview
from flows.web.filters import MAX_INTEGER
from flows.web.paths import CORPUS_PATH
from flows.web.state import WRITE_ACCESS, CorpusParameter, ViewParameter

Number = Annotated[int, Field(ge=1, le=MAX_INTEGER, strict=True)]
TopicReference = Number | str

router = APIRouter(prefix=CORPUS_PATH)


class EditBody(BaseModel, extra="forbid"):
    expected_run: Number | None = Field(
        None, description="The run that the caller saw. 409 if the edit's topics changed since."
    )


class MergeBody(EditBody):
    kind: Literal["merge"]
    topics: list[TopicReference] = Field(min_length=2)
    name: str | None = None

    def to_request(self) -> requests.Merge:
        return requests.Merge(self.topics, self.name)


class SplitBody(EditBody):
    kind: Literal["split"]
    topic: TopicReference
    into: Number = 2

    def to_request(self) -> requests.Split:
        return requests.Split(self.topic, self.into)


class MoveBody(EditBody):
    kind: Literal["move"]
    targets: dict[str, TopicReference] = Field(min_length=1, description="By document id")
    create_topics: bool = Field(False, description="An unknown name becomes a new topic")

    def to_request(self) -> requests.Move:
        return requests.Move(self.targets, self.create_topics)


class UndoBody(EditBody):
    kind: Literal["undo"]
    edit: Number

    def to_request(self) -> requests.Undo:
        return requests.Undo(self.edit)


@router.get("/edits")
def list_edits(view: ViewParameter) -> list[EditEntry]:
    """List the edits, oldest first."""
    return edits.list_edits(view.corpus, view.run)


@router.post("/edits", dependencies=WRITE_ACCESS)
def apply_edit(
    view: ViewParameter,
    body: Annotated[MergeBody | SplitBody | MoveBody | UndoBody, Body(discriminator="kind")],
) -> EditResult:
    """Apply an edit and publish it as a run. During another run, the status is 409."""
    explorer = view.explorer
    with explorer.edit_lock:
        result = apply.apply_edit(
            explorer.request.store,
            view.corpus.name,
            body.to_request(),
            expected_run=body.expected_run,
            wait=False,
        )
    explorer.predictor.expire_models()
    return result


@router.post("/edits/preview")
def preview_edit(
    corpus: CorpusParameter, body: Annotated[MergeBody | SplitBody, Body(discriminator="kind")]
) -> Preview:
    """Return the topics that a merge or split would produce. Nothing is changed."""
    return preview.preview_edit(corpus, body.to_request())
