"""The text summary that `dccc run` prints."""

from collections.abc import Iterator
from typing import Any

from flows.alerts.messages import TOPIC_CREATED, TOPIC_SPIKED
from flows.cli.destination_options import format_load
from flows.cli.output import format_count, format_one_line, print_stdout
from flows.cli.topics import print_topics, print_tree
from flows.queries.runs import get_published_run
from flows.queries.topics import list_parents, list_topics
from flows.rendering.trends import format_expected
from storage.corpus import open_corpus

MAX_DISPLAYED_TOPICS = 30
MAX_DISPLAYED_CANDIDATES = 5
MODE_PHRASES = {
    "fit": "fitted the topics",
    "assign": "updated the existing topics",
    "edit": "added to the existing topics",
    "none": "had nothing to do",
}
METRIC_TITLES = {
    "bcubed_f": "BCubed F",
    "bcubed_precision": "precision",
    "bcubed_recall": "recall",
    "accuracy": "accuracy",
    "nmi": "NMI",
    "ari": "ARI",
}


def print_result(store: str | None, result: dict[str, Any]) -> None:
    for warning in result.get("warnings") or ():
        print_stdout(f"Warning: {warning}")
    print_stdout(
        f"Run {result['run']} {MODE_PHRASES[result['mode']]}: {result['reason'].rstrip('.')}."
    )
    print_stdout(_format_document_counts(result["documents"]))
    if result["mode"] != "none":
        print_stdout()
        _print_largest_topics(store, result)
        print_stdout()
        for line in _format_metrics(result):
            print_stdout(line)
    for note in result["notes"]:
        print_stdout(note)
    for line in _format_alerts(result):
        print_stdout(format_one_line(line))
    if (load := result.get("load")) and "error" not in load:
        print_stdout(format_load(load))


def _format_alerts(result: dict[str, Any]) -> Iterator[str]:
    for event in result.get("events", ()):
        if event["event"] == TOPIC_CREATED:
            size = format_count(event["size"], "document")
            yield f"New topic {event['topic_id']}: {event['topic_name']} ({size})."
        elif event["event"] == TOPIC_SPIKED:
            yield (
                f"Spike in topic {event['topic_id']}: {event['topic_name']} ({event['observed']:,} "
                f"documents in 7 days, {format_expected(event['expected'])} expected)."
            )
    for candidate in result.get("candidates", ()):
        yield (
            f"Possible new topic: {', '.join(candidate['terms'])} ({candidate['size']:,} "
            f"documents, such as '{candidate['document_ids'][0]}'). It is not added: --k is set."
        )


def _print_largest_topics(store: str | None, result: dict[str, Any]) -> None:
    with open_corpus(store, result["corpus"]) as corpus:
        run = get_published_run(corpus, result["run"])
        topics, parents = list_topics(corpus, run), list_parents(corpus, run)
    is_truncated = len(topics) > MAX_DISPLAYED_TOPICS
    if parents:
        max_children = MAX_DISPLAYED_TOPICS // len(parents) if is_truncated else None
        print_tree(parents[:MAX_DISPLAYED_TOPICS], max_children)
    else:
        print_topics(topics[:MAX_DISPLAYED_TOPICS])
    if is_truncated:
        print_stdout(f"`dccc topics{' --tree' if parents else ''}` lists all {len(topics)}.")


def _format_document_counts(counts: dict[str, int]) -> str:
    parts = [f"{counts[k]:,} {k}" for k in ("new", "changed", "unchanged", "skipped") if counts[k]]
    line = (
        f"Read {format_count(counts['read'], 'record')}: {', '.join(parts)}."
        if parts
        else "No new or modified input."
    )
    line += f" Removed {format_count(counts['removed'], 'document')}." if counts["removed"] else ""
    return line + (" `dccc skipped` lists the reasons." if counts["skipped"] else "")


def _format_metrics(result: dict[str, Any]) -> list[str]:
    metrics = result["metrics"]
    language = f" Language: {result['language']}." if result["language"] else ""
    parents = f" Parents: {result['parents']}." if result["parents"] else ""
    lines = [
        f"Topics: {result['k']}.{parents} Documents: {result['size']:,}.{language}",
        f"The clustering algorithms agree on {result['agreement']:.0%} of the distinct texts. "
        f"Term coherence: {metrics['coherence']:.2f} (from -1 to 1).",
    ]
    if result["mode"] == "fit" and result["k_evidence"]:
        ranked = sorted(result["k_evidence"], key=lambda entry: -entry["score"])
        candidates = ", ".join(str(entry["k"]) for entry in ranked[:MAX_DISPLAYED_CANDIDATES])
        lines.append(
            f"The number of topics was chosen automatically (best candidates: {candidates}). "
            "Set it with --k."
        )
    if result["categories"]:
        lines.append(
            f"Known categories: {result['categories']:,}. "
            f"Documents with a train label: {result['train_labels']:,}."
        )
    if result["unassigned"]:
        unassigned = format_count(result["unassigned"], "document")
        lines.append(f"Unassigned: {unassigned}, unrelated to every topic or with no known word.")
    if scores := [
        f"{title} {metrics[key]:.3f}" for key, title in METRIC_TITLES.items() if key in metrics
    ]:
        scored = format_count(result["scored"], "document")
        suffix = " without a train label" if result["train_labels"] else ""
        lines.append(f"Scores against the labels of {scored}{suffix}: {', '.join(scores)}.")
    return lines
