"""Turns raw benchmark results into Markdown tables, and holds them against the goals."""

import math
import operator
from statistics import fmean, median

from flows.rendering.markdown import render_markdown_table
from tests.benchmarks.contenders import LARGE, PEERS, VECTORIZERS

COMPARED = ["DCCC", *PEERS]
SCORES = ("bcubed_f", "nmi", "accuracy")
COMPARISONS = {"≥": operator.ge, "≤": operator.le, "above": operator.gt}


class Figures:
    """Results by corpus and method. What is not measured is NaN, as is all that follows from it."""

    def __init__(self, rows):
        self.rows = rows
        self.corpora = {row["corpus"]: row for row in rows}

    def get_value(self, corpus, method, field):
        """The mean over seeds; for times the median, which one disturbed run cannot spoil."""
        rows = [row for row in self.rows if (row["corpus"], row["method"]) == (corpus, method)]
        average = median if field == "seconds" else fmean
        return average([row[field] for row in rows] or [math.nan])

    def get_mean(self, method, field):
        return fmean(self.get_value(corpus, method, field) for corpus in self.corpora)

    def get_speedup(self, corpus, slow, fast="DCCC"):
        return self.get_value(corpus, slow, "seconds") / self.get_value(corpus, fast, "seconds")

    def get_margin(self, corpus):
        """DCCC's mean of the three scores, less that of the better of LSA and sIB."""
        own, *peers = (
            fmean(self.get_value(corpus, method, field) for field in SCORES)
            for method in ("DCCC", "LSA", "sIB")
        )
        return _find_worst(min, [own - peer for peer in peers])


def render_results(rows):
    figures = Figures(rows)
    if not rows:
        return "Nothing was measured."
    sections = {
        "Goals": _build_goals(figures),
        "Quality with K given: BCubed F / NMI / accuracy / collapsed topics": _build_quality_table(
            figures
        ),
        "Counts to labels: seconds / MiB added at the peak": _build_cost_table(figures),
        "Automatic K, and accuracy by confidence": _build_automatic_k_table(figures),
        "Text to counts: seconds": _build_text_table(figures),
        "Delay of a process's first fit: seconds": _build_compilation_table(rows),
    }
    tables = [
        f"## {title}\n\n{render_markdown_table(header, body)}"
        for title, (header, *body) in sections.items()
        if body
    ]
    return "\n\n".join([_describe_method(rows), *tables])


def _describe_method(rows):
    def list_values(field):
        return ", ".join(sorted({str(row[field]) for row in rows}))

    text = (
        f"Cores: {list_values('cores')}, for every method. Seeds: {list_values('seed')}; "
        "peers get the first "
        f"alone above {LARGE:,} documents. Scores and memory are means, and times are medians."
    )
    if len({row["began"] for row in rows}) > 1:
        text += (
            f"\n\nThese results come from several runs, begun at {list_values('began')}. "
            "For ratios from one run, delete the results file and run again."
        )
    return text


def format_number(value, form=".3f"):
    return "-" if math.isnan(value) else format(value, form)


def _find_worst(pick, values):
    return math.nan if not values or any(map(math.isnan, values)) else pick(values)


def _build_goals(figures):
    def find_worst(name, pick, measure, corpora=figures.corpora):
        value = _find_worst(pick, [measure(corpus) for corpus in corpora])
        return name if math.isnan(value) else f"{name} ({pick(corpora, key=measure)})", value

    def get_confidence_gap(corpus):
        high, low = (
            figures.get_value(corpus, "DCCC", f"{end}_confident") for end in ("most", "least")
        )
        return high - low

    def get_collapsed_share(corpus):
        return figures.get_value(corpus, "DCCC", "collapsed")

    def compare_speed(peer, own="DCCC"):
        return lambda corpus: figures.get_speedup(corpus, peer, own)

    mean_f = figures.get_mean("DCCC", "bcubed_f")
    retained_share = figures.get_mean("DCCC-auto", "bcubed_f") / mean_f
    large = [corpus for corpus, row in figures.corpora.items() if row["documents"] > 5_000]
    news = [corpus for corpus in figures.corpora if corpus == "20ng"]
    timed = [corpus for corpus in figures.corpora if corpus in ("20ng", "stackoverflow")]
    text_speed_up = compare_speed("CountVectorizer", "TextVectorizer")
    goals = [
        (("Mean BCubed F", mean_f), "≥", 0.57),
        (("Mean NMI", figures.get_mean("DCCC", "nmi")), "≥", 0.56),
        (("Mean accuracy", figures.get_mean("DCCC", "accuracy")), "≥", 0.63),
        (
            find_worst("Mean score less the better peer's, at worst", min, figures.get_margin),
            "≥",
            -0.03,
        ),
        (find_worst("Share of collapsed topics, at worst", max, get_collapsed_share), "≤", 0.1),
        (("Share of mean F kept by automatic K", retained_share), "≥", 0.9),
        (
            find_worst(
                "Time of automatic K over one fit, at worst", max, compare_speed("DCCC-auto")
            ),
            "≤",
            4,
        ),
        (
            find_worst(
                "Accuracy gained in the more confident half, at worst", min, get_confidence_gap
            ),
            "above",
            0,
        ),
        (find_worst("Speed-up over LSA", min, compare_speed("LSA"), timed), "≥", 2),
        (find_worst("Speed-up over sIB", min, compare_speed("sIB"), news), "≥", 15),
        (
            find_worst(
                "Speed-up over LSA above 5,000 documents, at worst",
                min,
                compare_speed("LSA"),
                large,
            ),
            "above",
            1,
        ),
        (find_worst("Speed-up over CountVectorizer", min, text_speed_up, news), "≥", 2),
    ]
    return build_goal_table(goals)


def build_goal_table(goals):
    table = [["figure", "measured", "goal", "met"]]
    for (name, value), sign, goal in goals:
        met = "yes" if COMPARISONS[sign](value, goal) else "NO"
        verdict = "not measured" if math.isnan(value) else met
        table.append([name, format_number(value), f"{sign} {goal}", verdict])
    return table


def _build_quality_table(figures):
    def format_scores(look_up, *corpus):
        return [
            " / ".join(format_number(look_up(*corpus, method, field)) for field in SCORES)
            + f" / {format_number(look_up(*corpus, method, 'collapsed'), '.0%')}"
            for method in COMPARED
        ]

    table = [["corpus", "documents", "K", *COMPARED, "mean score less the better peer's"]]
    for corpus, row in figures.corpora.items():
        lead = format_number(figures.get_margin(corpus), "+.3f")
        table.append(
            [
                corpus,
                f"{row['documents']:,}",
                row["k"],
                *format_scores(figures.get_value, corpus),
                lead,
            ]
        )
    return [*table, ["mean", "", "", *format_scores(figures.get_mean), ""]]


def _build_cost_table(figures):
    table = [["corpus", *COMPARED, *(f"speed-up over {peer}" for peer in PEERS)]]
    for corpus in figures.corpora:
        costs = [
            f"{format_number(figures.get_value(corpus, method, 'seconds'), '.2f')} / "
            f"{format_number(figures.get_value(corpus, method, 'mib'), '.0f')}"
            for method in COMPARED
        ]
        speed_ups = [format_number(figures.get_speedup(corpus, peer), ".1f") for peer in PEERS]
        table.append([corpus, *costs, *speed_ups])
    return table


def _build_automatic_k_table(figures):
    automatic = ["K", "K chosen", "F", "share of F kept", "time over one fit"]
    table = [["corpus", *automatic, "accuracy, more confident half", "less confident half"]]
    for corpus, row in figures.corpora.items():
        f = figures.get_value(corpus, "DCCC-auto", "bcubed_f")
        table.append(
            [
                corpus,
                row["k"],
                format_number(figures.get_value(corpus, "DCCC-auto", "found"), ".1f"),
                format_number(f),
                format_number(f / figures.get_value(corpus, "DCCC", "bcubed_f"), ".0%"),
                format_number(figures.get_speedup(corpus, "DCCC-auto"), ".1f"),
                format_number(figures.get_value(corpus, "DCCC", "most_confident")),
                format_number(figures.get_value(corpus, "DCCC", "least_confident")),
            ]
        )
    return table


def _build_text_table(figures):
    table = [["corpus", *VECTORIZERS, "speed-up"]]
    for corpus in figures.corpora:
        own, peer = (figures.get_value(corpus, method, "seconds") for method in VECTORIZERS)
        if not (math.isnan(own) and math.isnan(peer)):
            table.append(
                [
                    corpus,
                    format_number(own, ".2f"),
                    format_number(peer, ".2f"),
                    format_number(peer / own, ".1f"),
                ]
            )
    return table


def _build_compilation_table(rows):
    return [["first ever, compiling", "later, from numba's cache"]] + [
        [format_number(row["empty_cache"], ".2f"), format_number(row["full_cache"], ".2f")]
        for row in rows
        if row["method"] == "compile"
    ]
