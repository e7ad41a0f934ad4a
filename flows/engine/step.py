"""`@step` gives a pure function its task, cache key, artifact storage and lineage."""

import functools
import inspect
import json
import time
import typing
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any, overload

from dccc_core.stored_names import get_kind
from flows.engine.code_fingerprint import compute_code_fingerprint
from flows.engine.context import Ref, get_run_context
from flows.engine.progress import report_progress
from flows.engine.runners import Pending
from storage.lineage import executions
from storage.lineage.executions import Edge, StepResult, StepSpec
from storage.run_records import RunOutputs
from storage.runs import Run

# Recorded beside the library versions, for steps whose version is above 1.
VERSION_KEY = "step version"

# Every imported step, so that a recorded execution can be replayed.
REGISTERED_STEPS: list[tuple[step, Callable[..., Any]]] = []


class Task[**P, R]:
    """A function of a flow. `name` may contain `{argument}` placeholders."""

    def __init__(self, name: str, function: Callable[P, R]) -> None:
        @functools.wraps(function)
        def run_with_progress(*args: P.args, **kwargs: P.kwargs) -> R:
            report_progress(self.format_name(*args, **kwargs))
            return function(*args, **kwargs)

        self._name = name
        self._signature = inspect.signature(function)
        self._function = run_with_progress

    def bind_arguments(self, *args: P.args, **kwargs: P.kwargs) -> dict[str, Any]:
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return bound.arguments

    def format_name(self, *args: P.args, **kwargs: P.kwargs) -> str:
        return self._name.format_map(self.bind_arguments(*args, **kwargs))

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        name = self.format_name(*args, **kwargs)
        return get_run_context().runner.call(name, self._function, *args, **kwargs)

    def submit(self, *args: P.args, **kwargs: P.kwargs) -> Pending[R]:
        name = self.format_name(*args, **kwargs)
        return get_run_context().runner.submit(name, self._function, *args, **kwargs)

    def submit_if_remote(self, *args: P.args, **kwargs: P.kwargs) -> Pending[R]:
        """Submit to a cluster, or run now. For tasks that use every core of a machine."""
        if get_run_context().runner.remote:
            return self.submit(*args, **kwargs)
        future: Future[R] = Future()
        future.set_result(self(*args, **kwargs))
        return future


def task[**P, R](name: str) -> Callable[[Callable[P, R]], Task[P, R]]:
    """Declare a task with side effects, such as `ingest`, which records its own lineage."""
    return functools.partial(Task, name)


def wait_for_results[R](futures: Iterable[Pending[R]]) -> list[R]:
    """Consume `futures`, which submits all of them, and then wait for each result."""
    return [future.result() for future in list(futures)]


@dataclass(frozen=True)
class step:
    """Declare a pure function as a cached step.

    Arguments that are `Ref`s, or lists of them, are its inputs. The others are its parameters,
    and must be JSON values. It returns an artifact or a tuple of them, and callers get references.

    Attributes:
        name: The stored name of the step. It may contain `{argument}` placeholders.
        stored_as: The stored name of each argument whose Python name differs from it.
        version: Increase it when a release changes the result on purpose. `dccc verify` only
            recomputes executions of the current version.
    """

    name: str
    stored_as: Mapping[str, str] = field(default_factory=dict)
    version: int = 1

    @overload
    def __call__[**P, A, B, C](  # type: ignore[overload-overlap]
        self, function: Callable[P, tuple[A, B, C]]
    ) -> Task[P, tuple[Ref[A], Ref[B], Ref[C]]]: ...
    @overload
    def __call__[**P, A, B](  # type: ignore[overload-overlap]
        self, function: Callable[P, tuple[A, B]]
    ) -> Task[P, tuple[Ref[A], Ref[B]]]: ...
    @overload
    def __call__[**P, A](self, function: Callable[P, A]) -> Task[P, Ref[A]]: ...
    def __call__(self, function: Callable[..., Any]) -> Task[..., Any]:
        return_type = typing.get_type_hints(function)["return"]
        tuple_types = typing.get_args(return_type)

        @functools.wraps(function)
        def run_cached(*args: Any, **kwargs: Any) -> Any:
            def compute_outputs() -> list[Edge]:
                result = function(*args, **kwargs)
                values = result if tuple_types else [result]
                return [to_edge(get_run_context().save_artifact(value)) for value in values]

            arguments = step_task.bind_arguments(*args, **kwargs)
            edges = execute_step(self._build_spec(function, arguments), compute_outputs)
            digests = [digest for _, digest in edges]
            refs = tuple(map(Ref, digests, tuple_types or [return_type], strict=True))
            return refs if tuple_types else refs[0]

        REGISTERED_STEPS.append((self, function))
        step_task = Task(self.name, run_cached)
        return step_task

    def _build_spec(self, function: Callable[..., Any], arguments: dict[str, Any]) -> StepSpec:
        stored = {self.stored_as.get(name, name): value for name, value in arguments.items()}
        spec = build_step_spec(self.name.format_map(arguments), function.__module__, **stored)
        if self.version == 1:
            return spec
        libraries = spec.build.libraries | {VERSION_KEY: str(self.version)}
        return replace(spec, build=replace(spec.build, libraries=libraries))


def to_edge(ref: Ref[Any]) -> Edge:
    return get_kind(ref.type), ref.digest


def to_outputs(*refs: Ref[Any]) -> RunOutputs:
    return {get_kind(ref.type): ref.digest for ref in refs}


def get_ref[A](outputs: RunOutputs, cls: type[A]) -> Ref[A]:
    """Return the reference to the artifact of type `cls` in `outputs`."""
    return Ref(outputs[get_kind(cls)], cls)


def get_output[A](run: Run, cls: type[A]) -> Ref[A]:
    """Return the reference to the output of type `cls` of a finished run."""
    return get_ref(run.outputs, cls)


def build_step_spec(name: str, module: str, /, **arguments: Any) -> StepSpec:
    """Split `arguments` into inputs and parameters, and add the code fingerprint of `module`."""
    inputs: list[Edge] = []
    parameters = {}
    for role, value in arguments.items():
        items = value if isinstance(value, list) and value else [value]
        if isinstance(items[0], Ref):
            inputs += [(role, item.digest) for item in items]
        else:
            parameters[role] = value
    json_parameters = json.loads(json.dumps(parameters))
    return StepSpec(name, json_parameters, inputs, compute_code_fingerprint(module))


def execute_step(spec: StepSpec, compute_outputs: Callable[[], list[Edge]]) -> list[Edge]:
    """Return the cached outputs of `spec`, or compute them. Both cases are recorded."""
    context, started_at = get_run_context(), time.time()
    result = executions.find_cached_result(context.corpus, spec)
    if result is None:
        reason = executions.explain_cache_miss(context.corpus, context.run_id, spec)
        result = StepResult(compute_outputs(), False, reason)
    record_step(spec, result, started_at)
    return result.outputs


def record_step(spec: StepSpec, result: StepResult, started_at: float) -> None:
    context = get_run_context()
    corpus = context.corpus
    with corpus.database.write() as connection:
        executions.record_execution(connection, corpus, context.run_id, spec, result, started_at)
    verb = "Reused" if result.cached else "Ran"
    context.runner.log(f"{verb}: {result.reason}", reused=result.cached)
