"""dccc lineage"""

import json

import click

from flows.cli.options import add_store_options, json_option, run_option
from flows.cli.output import print_json, print_stdout

FORMATS = ("tree", "json", "mermaid", "openlineage")


@click.command(short_help="Show where a result came from, or what used it.")
@click.argument("artifact", required=False)
@click.option("--up/--down", default=True, help="Towards the sources, or towards the results.")
@click.option("--format", "output_format", type=click.Choice(FORMATS), default="tree")
@run_option
@add_store_options
@json_option
def command(
    artifact: str | None,
    up: bool,
    output_format: str,
    run_id: int | None,
    store: str | None,
    name: str,
    as_json: bool,
) -> None:
    """Show the steps behind an artifact, and why each ran or was reused.

    ARTIFACT is a digest prefix, a step such as cdim-rr, or a kind such as model. Without
    it, the lineage starts at the published topics, or with --down at their documents. The
    openlineage format prints one run event per line, and sends nothing.
    """
    from flows.queries.lineage import list_lineage_runs, trace_artifact
    from flows.rendering.lineage import render_mermaid, render_tree
    from storage.corpus import open_corpus

    with open_corpus(store, name) as corpus:
        lineage = trace_artifact(corpus, artifact, run_id, upstream=up)
        if output_format == "openlineage":
            from flows.rendering.openlineage import build_run_events

            events = build_run_events(corpus, lineage, list_lineage_runs(corpus, lineage))
    if as_json or output_format == "json":
        print_json(events if output_format == "openlineage" else lineage)
    elif output_format == "openlineage":
        for event in events:
            print_stdout(json.dumps(event))
    elif output_format == "mermaid":
        print_stdout(render_mermaid(lineage))
    else:
        print_stdout(
            "\n".join(render_tree(lineage)) or f"Nothing was computed from {lineage.artifact[:12]}."
        )
