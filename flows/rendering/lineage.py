"""Lineage as a text tree or a Mermaid chart. A step's per-shard executions form one node."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from storage.lineage.graph import Execution, Lineage

StepKey = tuple[int, str]  # a run id and a step name


@dataclass(frozen=True)
class StepNode:
    executions: list[Execution]

    @property
    def status(self) -> str:
        uncached = [execution for execution in self.executions if not execution.cached]
        if not uncached:
            return "reused"
        seconds = f"{sum(execution.seconds for execution in uncached):.2f} s"
        if len(self.executions) == 1:
            return f"ran in {seconds}"
        return f"ran on {len(uncached)} of {len(self.executions)} shards in {seconds}"

    @property
    def reason(self) -> str:
        return min(self.executions, key=lambda execution: execution.cached).reason

    @property
    def outputs(self) -> str:
        links = [link for execution in self.executions for link in execution.outputs]
        counts = Counter(link.kind for link in links)
        return ", ".join(
            f"{counts[kind]} × {kind}"
            if counts[kind] > 1
            else f"{kind} {link.digest[:8]}{'' if link.stored else ' (removed)'}"
            for kind, link in {link.kind: link for link in links}.items()
        )


def build_step_graph(
    lineage: Lineage,
) -> tuple[dict[StepKey, StepNode], list[tuple[StepKey, StepKey]]]:
    """Return the steps in execution order, and the transitive reduction of their links."""
    nodes: dict[StepKey, StepNode] = {}
    key_by_id = {execution.id: (execution.run, execution.step) for execution in lineage.executions}
    for execution in lineage.executions:
        nodes.setdefault(key_by_id[execution.id], StepNode([])).executions.append(execution)
    links = {(key_by_id[source], key_by_id[target]) for source, target in lineage.links}
    direct_links: list[tuple[StepKey, StepKey]] = []
    ancestors: dict[StepKey, set[StepKey]] = {}
    for key in nodes:
        parents = [source for source in ancestors if (source, key) in links]
        indirect_ancestors = set[StepKey]().union(*(ancestors[parent] for parent in parents))
        direct_links += [(parent, key) for parent in parents if parent not in indirect_ancestors]
        ancestors[key] = indirect_ancestors.union(parents)
    return nodes, direct_links


def render_mermaid(lineage: Lineage) -> str:
    nodes, links = build_step_graph(lineage)
    names = {key: f"s{index}" for index, key in enumerate(nodes)}
    lines = ["flowchart TD"]
    for (run, step), node in nodes.items():
        lines.append(f'    {names[run, step]}["{step}<br/>run {run}: {node.status}"]')
    return "\n".join(lines + [f"    {names[a]} --> {names[b]}" for a, b in links])


def render_tree(lineage: Lineage) -> Iterator[str]:
    """Yield the lines of the tree. Only a fork indents; `rich.tree` would indent every step."""
    nodes, links = build_step_graph(lineage)
    children: dict[StepKey, list[StepKey]] = {key: [] for key in nodes}
    for source, target in links:
        parent, child = (target, source) if lineage.direction == "up" else (source, target)
        children[parent].append(child)
    non_roots = {key for keys in children.values() for key in keys}
    visited: set[StepKey] = set()
    pending = [(key, "", "") for key in reversed(nodes) if key not in non_roots]
    while pending:
        key, prefix, indent = pending.pop()
        run, step = key
        if key in visited:
            yield f"{prefix}{step}  run {run}, as above"
            continue
        visited.add(key)
        node, child_keys = nodes[key], children[key]
        yield f"{prefix}{step}  run {run}, {node.status}  → {node.outputs}"
        yield f"{indent}{'│' if child_keys else ' '}  {node.reason}"
        if len(child_keys) == 1:
            pending.append((child_keys[0], indent, indent))
        elif child_keys:
            *others, last = child_keys
            pending.append((last, indent + "└─ ", indent + "   "))
            pending += [(other, indent + "├─ ", indent + "│  ") for other in reversed(others)]
