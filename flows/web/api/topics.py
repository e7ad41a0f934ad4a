"""Topics, parents and trends."""

from fastapi import APIRouter
from pydantic import BaseModel

from flows.queries.trends import DEFAULT_PERIOD, Trend, compute_trends
from flows.runs.rename import rename_topic
from flows.web.paths import CORPUS_PATH
from flows.web.state import WRITE_ACCESS, ViewParameter
from storage.errors import EditConflictError
from storage.results.parents import PublishedParent
from storage.results.topics import PublishedTopic

router = APIRouter(prefix=CORPUS_PATH)


class RenameRequest(BaseModel, extra="forbid"):
    name: str


@router.get("/topics")
def list_topics(view: ViewParameter) -> list[PublishedTopic]:
    """List the topics, largest first."""
    return view.lookup.topics


@router.get("/parents")
def list_parents(view: ViewParameter) -> list[PublishedParent]:
    """List the parents with their topics, largest first; none for a single level."""
    return view.lookup.parents


@router.get("/topics/{topic:segment}")
def get_topic(view: ViewParameter, topic: str) -> PublishedTopic | PublishedParent:
    """Get a topic or parent by id or name. A merged topic resolves to its successor."""
    return view.lookup.get_topic(topic)


@router.patch("/topics/{topic:segment}", dependencies=WRITE_ACCESS)
def set_topic_name(
    view: ViewParameter, topic: str, body: RenameRequest
) -> PublishedTopic | PublishedParent:
    """Rename a topic or parent. Unlike a read, it does not follow a merge."""
    target = view.lookup.get_topic(topic)
    if view.lookup.find_id(topic) != target.id:
        raise EditConflictError(
            f"Nothing was changed: topic {topic} has been merged into topic {target.id}."
        )
    renamed = rename_topic(view.corpus, str(target.id), body.name)
    view.explorer.predictor.expire_models()
    return renamed


@router.get("/trends")
def list_trends(
    view: ViewParameter, period: str = DEFAULT_PERIOD, by: str | None = None
) -> list[Trend]:
    """List each topic's observed and expected count in the latest period, spikes first."""
    return compute_trends(view.corpus, view.run, period, by).rows
