"""dccc explain"""

from typing import TYPE_CHECKING

import click

from flows.cli.options import add_store_options, json_option, run_option
from flows.cli.output import format_one_line, print_json, print_stdout, print_table

if TYPE_CHECKING:
    from dccc_core.classification.decomposition import Score
    from flows.queries.explain import Explanation, TopicName

MAX_DISPLAYED_WORDS = 12
STATUS_PHRASES = {
    "unassigned": "is unassigned",
    "skipped": "was skipped, so it has no topic",
    "removed": "has been removed",
    "forgotten": "has been forgotten",
    "later": "had not been added yet",
}
DECIDED_BY_PHRASES = {
    "consensus": "the consensus of the clustering algorithms",
    "classifier": "the classifier",
    "user": "a user",
}


@click.command(short_help="Show why a document is in its topic.")
@click.argument("document_id", metavar="ID")
@run_option
@add_store_options
@json_option
def command(
    document_id: str, run_id: int | None, store: str | None, name: str, as_json: bool
) -> None:
    """Show a document's topic, the votes and words that decided it, its history and its source."""
    from flows.queries.explain import explain_document
    from flows.queries.runs import get_published_run
    from storage.corpus import open_corpus

    with open_corpus(store, name) as corpus:
        explanation = explain_document(corpus, get_published_run(corpus, run_id), document_id)
    if as_json:
        print_json(explanation)
    else:
        _print_assignment(explanation)
        _print_evidence(explanation)
        _print_history(explanation)


def _print_assignment(explanation: Explanation) -> None:
    state = (
        f"is in topic {_format_topic(explanation.topic)}"
        if explanation.topic
        else STATUS_PHRASES[explanation.status]
    )
    print_stdout(format_one_line(f"Run {explanation.run}: '{explanation.id}' {state}."))
    if explanation.excerpt:
        print_stdout(f"  “{format_one_line(explanation.excerpt, 160)}”")
    if explanation.topic:
        decider = DECIDED_BY_PHRASES.get(explanation.decided_by or "", explanation.decided_by)
        print_stdout(f"Assigned by {decider}, with confidence {explanation.confidence:.2f}.")
    if explanation.runner_up:
        print_stdout(
            format_one_line(f"The runner-up is topic {_format_topic(explanation.runner_up)}.")
        )
    for note in explanation.notes:
        print_stdout(format_one_line(note))


def _print_evidence(explanation: Explanation) -> None:
    if explanation.votes:
        print_stdout()
        votes = [
            (member, _format_topic(topic) if topic else "(a cluster that did not become a topic)")
            for member, topic in explanation.votes.items()
        ]
        print_table(("algorithm", "chosen topic"), votes)
    pairs = (
        (explanation.topic, explanation.score),
        (explanation.runner_up, explanation.runner_up_score),
    )
    if scores := {f"topic {topic.id}": score for topic, score in pairs if topic and score}:
        print_stdout()
        rows = _build_word_rows(list(scores.values()))
        print_table(("word", "count", *scores), rows, right=("count", *scores))


def _build_word_rows(scores: list[Score]) -> list[tuple[str, ...]]:
    """Return rows for the words that best separate the topics. Each column sums to its score."""
    counts = {word.word: word.count for word in scores[0].words}
    columns = [{word.word: word.contribution for word in score.words} for score in scores]
    margins = {
        word: columns[0][word] - sum(other.get(word, 0) for other in columns[1:]) for word in counts
    }
    displayed_words = sorted(counts, key=lambda word: -abs(margins[word]))[:MAX_DISPLAYED_WORDS]
    rows = [
        (word, f"{counts[word]:g}", *(f"{column.get(word, 0):+.3f}" for column in columns))
        for word in sorted(displayed_words, key=lambda word: -margins[word])
    ]
    if other_words := counts.keys() - displayed_words:
        sums = (sum(column.get(word, 0) for word in other_words) for column in columns)
        rows.append((f"({len(other_words):,} more)", "", *(f"{total:+.3f}" for total in sums)))
    if scores[0].semantic is not None:
        rows.append(("(semantic)", "", *(f"{score.semantic:+.3f}" for score in scores)))
    rows.append(("(bias)", "", *(f"{score.bias:+.3f}" for score in scores)))
    return [*rows, ("= score", "", *(f"{score.total:+.3f}" for score in scores))]


def _print_history(explanation: Explanation) -> None:
    if explanation.history:
        print_stdout()
        history_rows = [
            (
                entry.run,
                entry.event,
                assignment.decided_by,
                None if assignment.topic_id is None else f"{assignment.confidence:.2f}",
                None
                if assignment.topic_id is None
                else f"{assignment.topic_id} ({assignment.topic_name})",
            )
            for entry in explanation.history
            for assignment in [entry.placement]
        ]
        header = "run", "event", "decided by", "confidence", "topic"
        print_table(header, history_rows, right=("run", "confidence"))
    if explanation.source and explanation.status != "skipped":
        print_stdout()
        print_stdout(
            format_one_line(f"Source: {explanation.source.file} {explanation.source.place}")
        )
    if explanation.chain:
        lineage_rows = [
            (
                entry.run,
                entry.step,
                entry.kind,
                entry.digest[:12] + ("" if entry.stored else " (removed)"),
            )
            for entry in explanation.chain
        ]
        print_table(("run", "step", "artifact", "digest"), lineage_rows, right=["run"])


def _format_topic(topic: TopicName) -> str:
    return f"{topic.id} ({topic.name})"
