"""Renders an experiment's results as Markdown, CSV and a figure."""

import csv
import io
import warnings
from typing import Any

import numpy as np

from flows.experiment.tables import GAIN, MEMBERS, ExperimentResults, Row, Table
from flows.rendering.assignments import escape_formula
from flows.rendering.markdown import render_markdown_table

FIGURE_TITLE = "Figure 4: CDIM-RR against CDIM-MDI"


def render_files(results: ExperimentResults) -> dict[str, bytes]:
    files = {}
    for name, table in results.tables.items():
        files[f"{name}.md"] = render_markdown(table).encode()
        files[f"{name}.csv"] = _render_csv(table.rows)
    return files | {
        "scores.csv": _render_csv(results.scores),
        "figure4.png": render_figure(results),
    }


def format_table(table: Table) -> tuple[list[str], list[list[str]]]:
    """Return the header and the rows of `table` as rounded strings."""
    return list(table.rows[0]), [
        [_format_cell(*cell) for cell in row.items()] for row in table.rows
    ]


def _format_cell(column: str, value: Any) -> str:
    match value:
        case dict():
            return " ± ".join(f"{part:.3f}" for part in value.values() if part is not None)
        case float():
            return format(value, "+.1f" if column == GAIN else ".3f")
        case int():
            return f"{value:,}"
    return str(value)


def render_markdown(table: Table) -> str:
    return f"### {table.title}\n\n{render_markdown_table(*format_table(table))}\n"


def _render_csv(rows: list[Row]) -> bytes:
    text = io.StringIO()
    flat = list(map(_flatten_row, rows))
    csv.writer(text).writerows([flat[0], *(row.values() for row in flat)])
    return text.getvalue().encode("utf-8-sig")


def _flatten_row(row: Row) -> Row:
    """Split each mean and deviation into two columns, so that a spreadsheet sees numbers."""
    flat: Row = {}
    for column, value in row.items():
        if isinstance(value, dict):
            flat |= {f"{column} {part}": number for part, number in value.items()}
        else:
            flat[column] = escape_formula(value) if isinstance(value, str) else value
    return flat


def render_figure(results: ExperimentResults) -> bytes:
    """Render Figure 4 as a PNG."""
    from matplotlib.figure import Figure

    corpora, scores = results.tables["table1"].rows, results.tables["table2"].rows[:-1]
    positions = np.arange(len(corpora))
    figure = Figure((max(6.0, min(1.0 + len(corpora), 40)), 4), dpi=120, layout="constrained")
    axes = figure.subplots()
    for member, shift in zip(MEMBERS, (-0.2, 0.2), strict=True):
        means = [row[member]["mean"] for row in scores]
        deviations = [row[member]["deviation"] or 0 for row in scores]
        axes.bar(positions + shift, means, 0.4, yerr=deviations, label=member)
    names = [f"{row['Corpus'][:14]}\nK = {row['K']}" for row in corpora]
    axes.set_xticks(positions, names, parse_math=False)
    axes.set(title=FIGURE_TITLE, ylabel="BCubed F, mean ± deviation over seeds", ylim=(0, 1))
    axes.legend()
    image = io.BytesIO()
    with warnings.catch_warnings():
        # Letters that the font lacks show as boxes. The tables have each name in full.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format="png")
    return image.getvalue()
