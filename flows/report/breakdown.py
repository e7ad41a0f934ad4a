"""Topics by metadata column, for the report and for the run's page in the Prefect UI."""

from flows.queries.breakdown import Breakdown, compute_breakdowns
from flows.rendering.markdown import escape_markdown, render_markdown_table
from storage.corpus import Corpus
from storage.runs import Run

MAX_COLUMNS = 8
MAX_TOPICS = 100
MAX_VALUE_CHARACTERS = 40
# A rarer value may identify a person, and says nothing about a topic.
MIN_VALUE_DOCUMENTS = 5


def list_breakdowns(corpus: Corpus, run: Run) -> list[Breakdown]:
    """Return the breakdowns of the columns whose values are categories, for the largest topics."""
    breakdowns = compute_breakdowns(corpus, run, min_count=MIN_VALUE_DOCUMENTS)
    return [
        Breakdown(item.column, item.values, item.topics[:MAX_TOPICS])
        for item in breakdowns
        if item.is_informative
    ][:MAX_COLUMNS]


def render_breakdown_markdown(corpus: Corpus, run: Run) -> str:
    """Return one table of document counts per column, or "" if there is none."""
    sections = []
    for item in list_breakdowns(corpus, run):
        values = (value[:MAX_VALUE_CHARACTERS] for value in item.values)
        table = render_markdown_table(
            ("Topic", *values, "(other)", "(blank)"),
            [(row.topic.name, *row.counts, row.other, row.blank) for row in item.topics],
        )
        sections.append(f"### Documents by {escape_markdown(item.column)}\n\n{table}")
    return "\n\n".join(sections)
