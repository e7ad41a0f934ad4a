"""Determines the events of a published run, and queues those that were not reported before."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from dccc_core.errors import InputError
from flows.alerts.delivery import has_targets
from flows.alerts.messages import RUN_PUBLISHED, TOPIC_CREATED, TOPIC_SPIKED, TOPIC_SUGGESTED
from storage import alerts
from storage.alerts import AlertState
from storage.corpus import Corpus
from storage.database import Transaction
from storage.errors import RunNotFoundError
from storage.results.edits import load_edits
from storage.results.topics import list_run_topics, list_topic_events
from storage.runs import Run, get_head_run, get_run

if TYPE_CHECKING:
    from flows.queries.new_topics import Candidate
    from flows.queries.trends import Trend

Event = dict[str, Any]
# Candidates that share this fraction of the smaller one's documents are the same.
MIN_CANDIDATE_OVERLAP = 0.25


@contextmanager
def schedule_check(corpus: Corpus, run_id: int) -> Iterator[None]:
    """Publish within this block, so that the next run finds the events of a killed one."""
    with corpus.database.write() as connection:
        alerts.add_alert(connection, corpus, RUN_PUBLISHED, "unchecked", {"run": run_id})
    try:
        yield
    except InputError:  # the run is discarded, and must leave the store unchanged
        with corpus.database.write() as connection:
            for check in alerts.list_alerts(connection, corpus, RUN_PUBLISHED):
                if check.data["run"] == run_id and not _find_published(connection, corpus, run_id):
                    alerts.delete_alert(connection, check)
        raise


def collect_events(corpus: Corpus) -> dict[str, Any]:
    """Return the `events`, `trends` and `candidates` of the unchecked runs, and queue alerts."""
    with corpus.database.read() as connection:
        checks = alerts.list_alerts(connection, corpus, RUN_PUBLISHED)
        if not checks:
            return {"events": [], "trends": [], "candidates": []}
        run_ids = sorted({check.data["run"] for check in checks})
        runs = [run for run_id in run_ids if (run := _find_published(connection, corpus, run_id))]
        head = get_head_run(connection, corpus)
    trends, candidates = None, []
    if head and head in runs:
        # Lazy imports: a no-op run must not load SciPy.
        from flows.queries.new_topics import list_candidates
        from flows.queries.trends import find_trends

        trends = find_trends(corpus, head, with_examples=False)
        candidates = list_candidates(corpus, head)

    events: list[Event] = []
    with corpus.database.write() as connection:
        for run in runs:
            events += [_describe_publication(run), *_queue_new_topics(connection, corpus, run)]
        created_ids = {event["topic_id"] for event in events if event["event"] == TOPIC_CREATED}
        if head:
            events += _queue_candidates(connection, corpus, head, candidates)
        if head and trends:
            events += _queue_spikes(connection, corpus, head, trends.spikes, created_ids)
        for check in checks:
            alerts.delete_alert(connection, check)
    return {
        "events": events,
        "trends": [_drop_key(asdict(row), "examples") for row in trends.rows] if trends else [],
        "candidates": [_drop_key(asdict(candidate), "keys") for candidate in candidates],
    }


def _find_published(connection: Transaction, corpus: Corpus, run_id: int) -> Run | None:
    """Return the run, unless it published nothing or its results were deleted since."""
    try:
        run = get_run(connection, corpus, run_id)
    except RunNotFoundError:
        return None
    return run if run.fit_run_id and not run.freed_by else None


def _describe_publication(run: Run) -> Event:
    counts = {"k": run.summary["k"], "size": run.summary["size"]}
    return {"event": RUN_PUBLISHED, "run": run.id, "mode": run.mode, **counts}


def _queue_new_topics(connection: Transaction, corpus: Corpus, run: Run) -> list[Event]:
    """Report detected topics, and those that a refit made mostly of new documents."""
    if run.replaced_run_id is None:  # every topic of a first fit is new
        return []
    new_ids = {e.topic for e in list_topic_events(connection, run.id) if e.kind == "new"}
    for edit in load_edits(corpus, run).items:
        if edit.is_detected and edit.run_id == run.id:
            new_ids.update(edit.new_topic_ids)
    events = []
    for topic in list_run_topics(connection, run):
        if topic.id in new_ids:
            data = {"run": run.id, "topic_id": topic.id, "size": topic.size}
            alerts.add_alert(connection, corpus, TOPIC_CREATED, _choose_state(), data, topic.name)
            names = {"topic_name": topic.name, "terms": topic.terms}
            events.append({"event": TOPIC_CREATED, **data, **names})
    return events


def _queue_candidates(
    connection: Transaction, corpus: Corpus, run: Run, candidates: list[Candidate]
) -> list[Event]:
    history, events = alerts.list_alerts(connection, corpus, TOPIC_SUGGESTED), []
    for candidate in candidates:
        keys = set(candidate.keys)
        for alert in history:
            known_keys = set(alert.data["keys"])
            if len(keys & known_keys) >= MIN_CANDIDATE_OVERLAP * min(len(keys), len(known_keys)):
                # The keys follow the candidate, as its first documents cease to be recent.
                alerts.update_alert(connection, alert, data=alert.data | {"keys": candidate.keys})
                break
        else:
            data, content = {"run": run.id, "size": candidate.size}, ", ".join(candidate.terms)
            stored = data | {"keys": candidate.keys}
            alerts.add_alert(connection, corpus, TOPIC_SUGGESTED, _choose_state(), stored, content)
            events.append({"event": TOPIC_SUGGESTED, **data, "terms": candidate.terms})
    return events


def _queue_spikes(
    connection: Transaction, corpus: Corpus, run: Run, spikes: list[Trend], created_ids: set[int]
) -> list[Event]:
    """Report a spike unless its period overlaps one in which it was reported or still lasted."""
    history = alerts.list_alerts(connection, corpus, TOPIC_SPIKED)
    last_by_topic, events = {alert.data["topic_id"]: alert for alert in history}, []
    for spike in spikes:
        last = last_by_topic.pop(spike.topic_id, None)
        # ISO 8601 times in UTC compare as strings.
        if last and spike.start < last.data["ongoing_until"] and last.data["start"] < spike.end:
            alerts.update_alert(connection, last, data=last.data | {"ongoing_until": spike.end})
            continue
        names = "topic_id", "observed", "expected", "start", "end"
        data = {"run": run.id, **{name: getattr(spike, name) for name in names}}
        # A new topic has no history, so its spike is no news.
        state = "closed" if spike.topic_id in created_ids else _choose_state()
        stored = data | {"ongoing_until": spike.end}
        alerts.add_alert(connection, corpus, TOPIC_SPIKED, state, stored, spike.topic_name)
        if spike.topic_id not in created_ids:
            events.append({"event": TOPIC_SPIKED, **data, "topic_name": spike.topic_name})
    for ended in last_by_topic.values():
        if ended.data["ongoing_until"] != ended.data["end"]:
            data = ended.data | {"ongoing_until": ended.data["end"]}
            alerts.update_alert(connection, ended, data=data)
    return events


def _choose_state() -> AlertState:
    """Nothing is queued without a target, so that setting one later sends no backlog."""
    return "pending" if has_targets() else "closed"


def _drop_key(values: dict[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name != key}
