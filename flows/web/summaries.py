"""Aggregates over all documents. Each is computed once per run, so a page's cost is constant."""

from dataclasses import replace

from markupsafe import Markup

from dccc_core.text.counts import TextSettings
from flows.queries.breakdown import Breakdown, compute_breakdowns
from flows.queries.neighbours import compute_neighbours
from flows.queries.results import RankedTopic, RunResults, load_results
from flows.queries.trends import Trends, find_trends
from flows.report.map import build_map, choose_sample
from flows.report.timeline import Timeline, build_timeline
from flows.web.state import View
from flows.web.templating import render_fragment
from storage.results.outputs import load_output


def get_results(view: View) -> RunResults:
    return view.cache.get_or_load("results", lambda: load_results(view.corpus, view.run))


def get_ranked_topics(view: View) -> dict[int, RankedTopic]:
    """Return the topics by id, largest first, with their current names."""
    by_id = view.lookup.by_id
    return {t.id: replace(t, **vars(by_id[t.id])) for t in get_results(view).topics}


def get_text_settings(view: View) -> TextSettings:
    return view.cache.get_or_load("text", lambda: load_output(view.corpus, view.run, TextSettings))


def get_timeline(view: View) -> Timeline | None:
    return view.cache.get_or_load("timeline", lambda: build_timeline(get_results(view)))


def get_trends(view: View) -> Trends | None:
    return view.cache.get_or_load(
        "trends", lambda: find_trends(view.corpus, view.run, with_examples=False)
    )


def get_breakdowns(view: View) -> list[Breakdown]:
    """Return the breakdowns of the metadata columns whose values are categories."""
    breakdowns = view.cache.get_or_load("by", lambda: compute_breakdowns(view.corpus, view.run))
    return [item for item in breakdowns if item.is_informative]


def get_neighbours(view: View) -> dict[int, list[tuple[int, float]]]:
    return view.cache.get_or_load("neighbours", lambda: compute_neighbours(get_results(view)))


def get_map_html(view: View) -> Markup:
    """Return the report's map. It contains no name: page.js takes the labels from the list."""

    def render_map() -> Markup:
        results = get_results(view)
        sample = choose_sample(results)
        excerpts = results.load_excerpts(index for group in sample for index in group)
        layout = build_map(results, [[excerpts[index] for index in group] for group in sample])
        return render_fragment(
            "map_fragment.html", map=layout, topics=results.topics, summary=view.run.summary
        )

    return view.cache.get_or_load("map", render_map)
