"""Showing a run's warnings, skipped records, topics, metrics and lineage in the Prefect UI."""

import logging
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import Any

from flows.orchestration.redaction import WITHHELD, WITHHELD_HINT, should_send_content
from flows.prefect_defaults import prefect
from flows.rendering.lineage import render_mermaid
from flows.rendering.markdown import escape_markdown, render_markdown_table
from flows.rendering.trends import format_change, format_expected, format_period
from storage.corpus import Corpus, open_corpus
from storage.lineage.graph import trace_run
from storage.results.parents import PublishedParent, list_run_parents
from storage.results.topics import PublishedTopic, list_run_topics
from storage.runs import Run, get_run

MAX_DISPLAYED_TERMS = 10
KEY_PREFIX = "dccc-"
TOPICS_KEY = f"{KEY_PREFIX}topics"
SKIPS_KEY = f"{KEY_PREFIX}skipped"
# A runner or worker starts to log this long before a run's scheduled time, at most.
MAX_PREFETCH = timedelta(seconds=15)


def format_heading(corpus_name: str) -> str:
    """Return the start of each artifact's description, which erasure searches for."""
    return f"Corpus {escape_markdown(corpus_name)}, run "


def rename_flow_run(name: str) -> None:
    with prefect.get_client(sync_client=True) as client:
        client.set_flow_run_name(prefect.runtime.flow_run.id, name)


def list_warnings(result: dict[str, Any]) -> list[str]:
    """Return the warnings of `result` as the current server may store them."""
    warnings = list(result.get("warnings") or [])
    if warnings and not should_send_content():
        return [f"Warnings: {len(warnings)} {WITHHELD}. {WITHHELD_HINT}"]
    return warnings


def prepend_log_lines(messages: list[str]) -> None:
    """Send `messages`, unredacted, as warnings dated before the flow run's other log records."""
    from prefect.client.schemas.actions import LogCreate

    context: Any = prefect.context.FlowRunContext.get()
    flow_run = context.flow_run
    start = max(flow_run.created, flow_run.expected_start_time - MAX_PREFETCH)
    context.client.create_logs(
        LogCreate(
            name="prefect.flow_runs",
            level=logging.WARNING,
            message=message,
            timestamp=start + timedelta(microseconds=index),
            flow_run_id=flow_run.id,
        )
        for index, message in enumerate(messages)
    )


def publish_run_artifacts(
    store: str | None, result: dict[str, Any], renderers: Mapping[str, Callable[[Corpus, Run], str]]
) -> None:
    """Name the current flow run after `result`, and add its log lines and artifacts.

    `renderers` return the Markdown of further artifacts by name, or "" for none.
    """
    rename_flow_run(_format_run_name(result))
    skips = (result.get("skips") or []) if should_send_content() else []
    warnings = list_warnings(result)
    if lines := [*warnings, *map(_format_skip, skips)]:
        prepend_log_lines(lines)
    artifacts = {SKIPS_KEY: _render_skips(result, warnings, skips)} if skips else {}
    if result["mode"] != "none":
        artifacts |= _render_published_run(store, result)
        if should_send_content():
            artifacts |= _apply_renderers(store, result, renderers)
    if result["trends"]:
        artifacts[f"{KEY_PREFIX}trends"] = _render_trends(result["trends"])
    description = f"{format_heading(result['corpus'])}{result['run']} ({result['mode']})"
    for key, markdown in artifacts.items():
        prefect.artifacts.create_markdown_artifact(markdown, key, description)


def _apply_renderers(
    store: str | None, result: dict[str, Any], renderers: Mapping[str, Callable[[Corpus, Run], str]]
) -> dict[str, str]:
    with open_corpus(store, result["corpus"]) as corpus:
        with corpus.database.read() as connection:
            run = get_run(connection, corpus, result["run"])
        rendered = {name: render(corpus, run) for name, render in renderers.items()}
    return {f"{KEY_PREFIX}{name}": markdown for name, markdown in rendered.items() if markdown}


def _format_run_name(result: dict[str, Any]) -> str:
    counts = result["documents"]
    kinds = [kind for kind in ("new", "changed", "removed", "skipped") if counts[kind]]
    parts = [result["mode"], *(f"{counts[kind]:,} {kind}" for kind in kinds)]
    return f"{result['corpus']}, run {result['run']}: {', '.join(parts)}"


def _format_skip(skip: dict[str, Any]) -> str:
    location = ", ".join(filter(None, (skip["file"], skip["location"])))
    return f"Skipped {location}: {skip['reason']}"


def _render_skips(result: dict[str, Any], warnings: list[str], skips: list[dict[str, Any]]) -> str:
    rows = [(skip["file"], skip["location"], skip["reason"]) for skip in skips]
    table = render_markdown_table(("File", "Location", "Reason"), rows)
    total = (
        f"Skipped in all sources: {result['documents']['skipped']:,}. `dccc skipped` lists them."
    )
    return "\n\n".join([*map(escape_markdown, warnings), table, total])


def _render_trends(trends: list[dict[str, Any]]) -> str:
    has_names = should_send_content()
    rows = [
        (
            trend["topic_id"],
            trend["topic_name"] if has_names else WITHHELD,
            trend["observed"],
            format_expected(trend["expected"]),
            format_change(trend["ratio"]),
            "spike" if trend["spike"] else "",
        )
        for trend in trends
    ]
    table = render_markdown_table(("Id", "Topic", "Observed", "Expected", "Change", "Alert"), rows)
    return f"Documents in {format_period(trends[0]['start'], trends[0]['end'])}.\n\n{table}"


def _render_topics(title: str, topics: Sequence[PublishedTopic | PublishedParent]) -> str:
    rows = [
        (topic.id, topic.name, topic.size, ", ".join(topic.terms[:MAX_DISPLAYED_TERMS]))
        for topic in topics
    ]
    return render_markdown_table(("Id", title, "Documents", "Terms"), rows)


def _render_published_run(store: str | None, result: dict[str, Any]) -> dict[str, str]:
    """Return the Markdown of the topics, metrics and lineage artifacts, by key."""
    with open_corpus(store, result["corpus"]) as corpus, corpus.database.read() as connection:
        run = get_run(connection, corpus, result["run"])
        topics, parents = list_run_topics(connection, run), list_run_parents(connection, run)
        graph = render_mermaid(trace_run(connection, corpus, run))
    metrics = {"topics": result["k"], "parents": len(parents), "documents": result["size"]}
    metrics |= {"agreement": result["agreement"], **result["metrics"]}
    metrics_table = render_markdown_table(
        ("Measure", "Value"), [(name, round(value, 3)) for name, value in metrics.items()]
    )
    if not should_send_content():
        sizes = render_markdown_table(
            ("Id", "Documents"), [(topic.id, topic.size) for topic in topics]
        )
        return {
            TOPICS_KEY: f"Names and terms {WITHHELD}. {WITHHELD_HINT}\n\n{sizes}",
            f"{KEY_PREFIX}metrics": metrics_table,
        }
    tables = [_render_topics("Topic", topics)]
    if parents:
        tables = [_render_topics("Parent", parents)]
        for parent in parents:
            tables += [
                f"### {escape_markdown(parent.name)}",
                _render_topics("Topic", parent.topics),
            ]
    return {
        TOPICS_KEY: "\n\n".join(tables),
        f"{KEY_PREFIX}metrics": f"Why it ran: {escape_markdown(run.reason)}.\n\n{metrics_table}",
        f"{KEY_PREFIX}lineage": f"```mermaid\n{graph}\n```",
    }
