"""Traverses the lineage graph upstream or downstream from an artifact."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Connection, Select, select

from dccc_core.errors import InputError
from storage.corpus import Corpus
from storage.runs import Run
from storage.schema import artifacts, builds, edges, executions


@dataclass(frozen=True)
class Link:
    """An artifact, as an input or an output of an execution."""

    role: str
    digest: str
    kind: str
    bytes: int
    stored: bool  # false once its payload is removed


@dataclass(frozen=True)
class Execution:
    id: int
    run: int
    step: str
    cached: bool
    reason: str
    started_at: float
    seconds: float
    parameters: dict[str, Any]
    code: dict[str, str]
    libraries: dict[str, str]
    inputs: list[Link]
    outputs: list[Link]


@dataclass(frozen=True)
class Lineage:
    artifact: str
    direction: Literal["up", "down"]
    roots: list[int]  # ids of the executions adjacent to the artifact
    executions: list[Execution]  # oldest first
    links: list[tuple[int, int]]  # (producer, consumer) execution ids


def find_artifact(connection: Connection, corpus: Corpus, run_id: int, name: str) -> str:
    """Resolve `name` to a digest: a step or kind as of run `run_id`, else a digest prefix."""
    name = name.encode(errors="replace").decode()  # surrogates cannot be sent to the database
    outputs = (
        _select_execution_ids(corpus, is_output=True)
        .with_only_columns(artifacts.c.digest)
        .where(executions.c.run_id <= run_id)
        .order_by(executions.c.id.desc(), edges.c.position)
    )
    by_name = outputs.where((executions.c.step == name) | (artifacts.c.kind == name)).limit(1)
    if digest := connection.scalar(by_name):
        return str(digest)
    has_prefix = artifacts.c.digest.startswith(name.lower(), autoescape=True)
    query = select(artifacts.c.digest).where(artifacts.c.corpus_id == corpus.id, has_prefix)
    match list(connection.scalars(query.limit(2))):
        case [digest]:
            return str(digest)
        case []:
            kinds = connection.scalars(outputs.with_only_columns(artifacts.c.kind).limit(1000))
            raise InputError(
                f"There is no artifact '{name}'. Use a digest prefix, a step name, "
                f"or one of: {', '.join(sorted(set(kinds)))}."
            )
    raise InputError(f"Several artifacts start with '{name}'. Use a longer prefix.")


def trace_up(connection: Connection, corpus: Corpus, digest: str, run_id: int) -> Lineage:
    """Return the executions that led to the artifact `digest`, as of run `run_id`."""
    last_producer = (
        _select_execution_ids(corpus, is_output=True).order_by(executions.c.id.desc()).limit(1)
    )

    def list_producers(execution: Execution) -> Iterable[int]:
        query = last_producer.where(executions.c.id < execution.id)
        for link in execution.inputs:
            yield from connection.scalars(query.where(artifacts.c.digest == link.digest)).all()

    root_query = last_producer.where(artifacts.c.digest == digest)
    root = connection.scalar(root_query.where(executions.c.run_id <= run_id))
    roots = [root] if root else list(connection.scalars(root_query))
    return _traverse_graph(connection, digest, "up", roots, list_producers)


def trace_run(connection: Connection, corpus: Corpus, run: Run) -> Lineage:
    """Return the executions that led to the publication of `run`."""
    return trace_up(connection, corpus, run.outputs["publication"], run.id)


def trace_down(connection: Connection, corpus: Corpus, digest: str) -> Lineage:
    """Return the executions, in any run, that computed something from the artifact `digest`."""
    consumers = (
        _select_execution_ids(corpus, is_output=False).where(~executions.c.cached).distinct()
    )

    def list_consumers(execution: Execution) -> Iterable[int]:
        reads_output = artifacts.c.digest.in_([link.digest for link in execution.outputs])
        return connection.scalars(
            consumers.where(reads_output, executions.c.id > execution.id)
        ).all()

    roots = sorted(connection.scalars(consumers.where(artifacts.c.digest == digest)))
    return _traverse_graph(connection, digest, "down", roots, list_consumers)


def list_executions(connection: Connection, run_id: int) -> list[Execution]:
    """Return the executions of run `run_id`, ordered by id."""
    query = select(executions.c.id).where(executions.c.run_id == run_id).order_by(executions.c.id)
    return [
        read_execution(connection, execution_id) for execution_id in connection.scalars(query).all()
    ]


def read_execution(connection: Connection, execution_id: int) -> Execution:
    query = select(executions, builds.c.code, builds.c.libraries)
    query = query.join(builds, builds.c.digest == executions.c.build)
    row = connection.execute(query.where(executions.c.id == execution_id)).one()
    link_columns = edges.c.role, artifacts.c.digest, artifacts.c.kind, artifacts.c.bytes
    edge_query = (
        select(edges.c.is_output, *link_columns, artifacts.c.manifest.is_not(None))
        .join(artifacts)
        .where(edges.c.execution_id == execution_id)
        .order_by(edges.c.position)
    )
    inputs_and_outputs: tuple[list[Link], list[Link]] = [], []
    for edge in connection.execute(edge_query):
        inputs_and_outputs[edge.is_output].append(Link(*edge[1:]))
    return Execution(
        row.id,
        row.run_id,
        row.step,
        row.cached,
        row.reason,
        row.started_at,
        row.seconds,
        row.parameters,
        row.code,
        row.libraries,
        *inputs_and_outputs,
    )


def _traverse_graph(
    connection: Connection,
    digest: str,
    direction: Literal["up", "down"],
    roots: list[int],
    list_neighbors: Callable[[Execution], Iterable[int]],
) -> Lineage:
    """Collect the executions that are reachable from `roots`, depth first."""
    visited: dict[int, Execution] = {}
    links: set[tuple[int, int]] = set()
    stack = list(roots)
    while stack:
        if (current := stack.pop()) in visited:
            continue
        visited[current] = read_execution(connection, current)
        for neighbor in list_neighbors(visited[current]):
            links.add((neighbor, current) if direction == "up" else (current, neighbor))
            stack.append(neighbor)
    ordered = [execution for _, execution in sorted(visited.items())]
    return Lineage(digest, direction, roots, ordered, sorted(links))


def _select_execution_ids(corpus: Corpus, *, is_output: bool) -> Select[Any]:
    return (
        select(executions.c.id)
        .select_from(artifacts.join(edges).join(executions))
        .where(artifacts.c.corpus_id == corpus.id, edges.c.is_output == is_output)
    )
