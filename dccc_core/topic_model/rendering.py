"""The HTML table that a notebook shows for a fitted `TopicModel`."""

from html import escape

from dccc_core.topic_model.records import Topic

MAX_ROWS = 200
N_TERMS = 8
MAX_EXAMPLE_CHARACTERS = 160
_HEADINGS = "id", "topic", "size", "terms", "example"


def render_topics(topics: list[Topic], parents: list[Topic], n_documents: int) -> str:
    """Return a table of the `topics`, each under its parent. Users' text is escaped."""
    rows = [] if parents else [_render_row(topic, "td") for topic in topics]
    for parent in parents:
        rows.append(_render_row(parent, "th"))
        rows += [_render_row(topic, "td") for topic in topics if topic.parent_id == parent.id]
    caption = f"{len(topics):,} topics" + (f" under {len(parents):,} parents" if parents else "")
    unassigned_count = n_documents - sum(topic.size for topic in topics)
    caption += f". Documents: {n_documents:,}. Blank or unassigned: {unassigned_count:,}."
    if len(rows) > MAX_ROWS:
        caption += f" The first {MAX_ROWS} rows are shown; topics_ has all."
    # The classes keep MathJax from typesetting the text between two dollar signs.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{caption}</p><table>'
        f"<thead><tr>{''.join(_render_cell(heading, 'th') for heading in _HEADINGS)}</tr></thead>"
        f"<tbody>{''.join(rows[:MAX_ROWS])}</tbody></table></div>"
    )


def _render_row(topic: Topic, tag: str) -> str:
    example = " ".join(topic.examples[0].split()) if topic.examples and tag == "td" else ""
    if len(example) > MAX_EXAMPLE_CHARACTERS:
        example = f"{example[:MAX_EXAMPLE_CHARACTERS]}…"
    cells = str(topic.id), topic.name, f"{topic.size:,}", ", ".join(topic.terms[:N_TERMS]), example
    return f"<tr>{''.join(_render_cell(cell, tag) for cell in cells)}</tr>"


def _render_cell(text: str, tag: str) -> str:
    return f'<{tag} dir="auto" style="text-align: start">{escape(text)}</{tag}>'
