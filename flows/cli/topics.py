"""dccc topics"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from flows.cli.options import add_store_options, json_option, run_option
from flows.cli.output import print_json, print_table

if TYPE_CHECKING:
    from storage.results.parents import PublishedParent
    from storage.results.topics import PublishedTopic

MAX_DISPLAYED_TERMS = 8


@click.command()
@click.option("--tree", is_flag=True, help="List the parent topics, each with its topics.")
@run_option
@add_store_options
@json_option
def command(tree: bool, run_id: int | None, store: str | None, name: str, as_json: bool) -> None:
    """List the topics, largest first."""
    from flows.queries.runs import get_published_run
    from flows.queries.topics import list_parents, list_topics
    from storage.corpus import open_corpus

    with open_corpus(store, name) as corpus:
        run = get_published_run(corpus, run_id)
        topics, parents = list_topics(corpus, run), list_parents(corpus, run) if tree else []
    if as_json and tree:
        # With a single level, the topics are the roots of the tree.
        print_json(parents or [vars(topic) | {"topics": []} for topic in topics])
    elif as_json:
        print_json(topics)
    elif parents:
        print_tree(parents)
    else:
        print_topics(topics)


def print_topics(topics: Sequence[PublishedTopic]) -> None:
    _print_rows([("", topic) for topic in topics])


def print_tree(parents: Sequence[PublishedParent], max_children: int | None = None) -> None:
    """Print each parent, and below it at most `max_children` of its topics."""
    rows: list[tuple[str, PublishedTopic | PublishedParent]] = []
    for parent in parents:
        rows.append(("", parent))
        for topic in parent.topics[:max_children]:
            rows.append(("└─ " if topic is parent.topics[-1] else "├─ ", topic))
    _print_rows(rows)


def _print_rows(prefixed_topics: Sequence[tuple[str, PublishedTopic | PublishedParent]]) -> None:
    rows = [
        (
            topic.id,
            f"{topic.size:,}",
            prefix + topic.name,
            ", ".join(topic.terms[:MAX_DISPLAYED_TERMS]),
        )
        for prefix, topic in prefixed_topics
    ]
    print_table(("id", "size", "name", "terms"), rows, right=("id", "size"))
