"""The report as one self-contained HTML page."""

import base64
import hashlib
import re
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import chain
from pathlib import Path, PurePath
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from dccc_core.text.boilerplate import Passages
from dccc_core.text.counts import TextSettings
from flows.queries.results import RunResults, load_results
from flows.queries.review import list_review_items
from flows.queries.topics import list_parents
from flows.queries.trends import find_trends
from flows.rendering.control_characters import CONTROL_CHARACTER
from flows.rendering.trends import format_change, format_expected, format_period
from flows.report.agreement import summarize_agreement
from flows.report.breakdown import list_breakdowns
from flows.report.changes import summarize_changes
from flows.report.confusion import build_confusion_table
from flows.report.graph import build_lineage_graph
from flows.report.map import build_map, choose_sample
from flows.report.search import compute_search_stems
from flows.report.timeline import build_timeline
from storage.corpus import DEFAULT_CORPUS, Corpus
from storage.results.outputs import has_output
from storage.runs import Run

TEMPLATES = Path(__file__).with_name("templates")
MAX_BYTES = 5_000_000
MAX_REVIEW_ITEMS = 40
MAX_TOPICS = 1000
MAX_TEXT_CHARACTERS = 400


def render_report(corpus: Corpus, run: Run, *, show_excerpts: bool = True) -> bytes:
    """Return the page in UTF-8, shortened until it is smaller than `MAX_BYTES`."""
    context = _build_context(load_results(corpus, run), show_excerpts)
    size_factor = 1.0
    while len(page := _render_page(context, size_factor)) >= MAX_BYTES:
        size_factor /= 2
    return page


def _build_context(results: RunResults, show_excerpts: bool) -> dict[str, Any]:
    """Return the variables of the templates."""
    sample = choose_sample(results)
    listed_topics = results.topics[:MAX_TOPICS]
    examples = (topic.examples for topic in listed_topics)
    excerpts = results.load_excerpts(chain(*sample, *examples))
    sources = [PurePath(source["location"]).name for source in results.run.sources or []]
    text_settings = results.load_output(TextSettings)
    has_passages = show_excerpts and has_output(results.run, Passages)
    return {
        "subject": _choose_subject(results.corpus.name, sources),
        "corpus": results.corpus.name,
        "run": results.run,
        "fit": results.fit,
        "sources": sources,
        "topics": results.topics,
        "parents": list_parents(results.corpus, results.run),
        "show_excerpts": show_excerpts,
        "excerpts": excerpts,
        "language": text_settings.language,
        "stems": compute_search_stems(listed_topics, text_settings),
        "map": build_map(results, [[excerpts[index] for index in group] for group in sample]),
        "timeline": build_timeline(results),
        "trends": find_trends(results.corpus, results.run),
        "breakdowns": list_breakdowns(results.corpus, results.run),
        "changes": summarize_changes(results),
        "agreement": summarize_agreement(results),
        "review": list_review_items(results, MAX_REVIEW_ITEMS) if show_excerpts else [],
        "confusion": build_confusion_table(results),
        "passages": results.load_output(Passages).passages if has_passages else [],
        "graph": build_lineage_graph(results),
    }


def _choose_subject(corpus_name: str, sources: list[str]) -> str:
    """Return the subject of the title: a custom corpus name, else the only source's name."""
    if corpus_name != DEFAULT_CORPUS:
        return corpus_name
    name = PurePath(sources[0].removesuffix(".gz")).stem if len(sources) == 1 else ""
    return name if re.fullmatch(r"\w[\w .-]*", name) else "the documents"


def create_environment(size_factor: float = 1.0) -> Environment:
    """Return the templates' environment. `size_factor` < 1 makes `clip` truncate texts more."""

    def clip_text(text: object, length: int = 200) -> str:
        line = " ".join(CONTROL_CHARACTER.sub(" ", str(text)).split())
        length = max(1, min(length, int(MAX_TEXT_CHARACTERS * size_factor)))
        return line if len(line) <= length else line[:length].rstrip() + "…"

    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {
        "clip": clip_text,
        "thousands": "{:,}".format,
        "percent": _format_percent,
        "time": _format_time,
        "period": format_period,
        "expected": format_expected,
        "change": format_change,
    }
    return environment


def _render_page(context: dict[str, Any], size_factor: float) -> bytes:
    """Render the page. `size_factor` < 1 truncates texts, and below 1/8 also lists fewer topics."""
    environment = create_environment(size_factor)
    script = (TEMPLATES / "page.js").read_text("utf-8")
    page = environment.get_template("page.html").render(
        context,
        listed_topics=context["topics"][: min(MAX_TOPICS, int(8 * MAX_TOPICS * size_factor))],
        version=version("dccc"),
        style=(TEMPLATES / "page.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return page.encode(errors="replace")


def _format_percent(share: float) -> str:
    """Format `share` as a percentage. Only exactly 0 and 1 become "0%" and "100%"."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.0995 or 0.99 < share < 1 else f"{share:.0%}"


def _format_time(seconds: float) -> str:
    timestamp = datetime.fromtimestamp(seconds, UTC)
    return f"{timestamp.day} {timestamp:%B %Y, %H:%M} UTC"
