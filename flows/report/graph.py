"""A layered layout of the lineage graph, from the sources down to the published topics."""

from dataclasses import dataclass, replace

from flows.queries.lineage import trace_run
from flows.queries.results import RunResults
from flows.rendering.lineage import StepKey, StepNode, build_step_graph


@dataclass(frozen=True)
class Box:
    run: int
    step: str
    node: StepNode
    column: float  # 0 is the centre of the fit's steps
    layer: int


@dataclass(frozen=True)
class Graph:
    boxes: list[Box]
    arrows: list[tuple[Box, Box]]


def build_lineage_graph(results: RunResults) -> Graph:
    """Lay out the steps of the run and of its fit. Steps of other runs are omitted."""
    lineage = trace_run(results.corpus, results.run)
    steps = [step for step in lineage.executions if step.run in (results.run.id, results.fit.id)]
    step_ids = {step.id for step in steps}
    step_links = [link for link in lineage.links if step_ids.issuperset(link)]
    nodes, links = build_step_graph(replace(lineage, executions=steps, links=step_links))

    # Each step is one layer above its first consumer, which keeps the arrows short.
    height: dict[StepKey, int] = {}
    for key in reversed(nodes):
        height[key] = max((height[b] + 1 for a, b in links if a == key), default=0)
    top = max(height.values())
    layers = [[key for key in sorted(nodes) if height[key] == level] for level in range(top + 1)]
    fit_layers = [[key for key in layer if key[0] == results.fit.id] for layer in layers]
    # The steps of an incremental update are to the right of all steps of the fit.
    update_column = (max(map(len, fit_layers)) + 1) / 2
    boxes: dict[StepKey, Box] = {}
    for layer, fit_keys in zip(layers, fit_layers, strict=True):
        for index, key in enumerate(layer):
            if key in fit_keys:
                column = index - (len(fit_keys) - 1) / 2
            else:
                column = update_column + index - len(fit_keys)
            boxes[key] = Box(*key, nodes[key], column, top - height[key])
    return Graph([boxes[key] for key in nodes], [(boxes[a], boxes[b]) for a, b in links])
