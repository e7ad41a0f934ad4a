"""Recomputes a recorded execution from its recorded inputs, bypassing the cache."""

import functools
import inspect
import pkgutil
import typing
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

import flows.steps
from flows.engine.context import Ref
from flows.engine.step import REGISTERED_STEPS, VERSION_KEY
from storage.artifacts.blobs import read_encoded
from storage.artifacts.codec import Encoded, encode_artifact
from storage.corpus import Corpus
from storage.database import Transaction
from storage.errors import ArtifactDeletedError, CorruptArtifactError
from storage.lineage.graph import Execution, list_executions
from storage.runs import Run

# Tasks that depend on more than their recorded inputs.
UNREPLAYABLE_TASKS = ("ingest", "categories", "embed", "edit", "publish", "load", "forget")


@dataclass(frozen=True)
class RecordedStep:
    """The function behind a recorded execution."""

    function: Callable[..., Any]
    argument_names: dict[str, str]  # Python names by stored name
    is_current: bool  # False if the step's version has been increased since


def list_run_executions(connection: Transaction, run: Run) -> list[Execution]:
    """Return the executions of the fit and the edit run behind `run`, then those of `run`."""
    run_ids = dict.fromkeys(filter(None, [run.base_fit_id, run.fit_run_id, run.id]))
    return [execution for run_id in run_ids for execution in list_executions(connection, run_id)]


def check_artifact(corpus: Corpus, digest: str) -> Literal["valid", "damaged", "missing"]:
    try:
        read_encoded(corpus, digest)
    except CorruptArtifactError:
        return "damaged"
    except ArtifactDeletedError:
        return "missing"
    return "valid"


def find_step(execution: Execution) -> RecordedStep | None:
    """Return the registered step with the name and arguments of `execution`, if there is one.

    An argument with a default value may be absent from the record.
    """
    _import_steps()
    recorded_names = {link.role for link in execution.inputs} | execution.parameters.keys()
    for step, function in REGISTERED_STEPS:
        parameters = inspect.signature(function).parameters
        names = {step.stored_as.get(name, name): name for name in parameters}
        required = {
            stored
            for stored, name in names.items()
            if parameters[name].default is inspect.Parameter.empty
        }
        if not required <= recorded_names <= names.keys():
            continue
        values = {names[stored]: value for stored, value in execution.parameters.items()}
        if step.name.format_map(values) == execution.step:
            recorded_version = int(execution.libraries.get(VERSION_KEY, 1))
            return RecordedStep(function, names, recorded_version == step.version)
    return None


def replay_execution(execution: Execution, step: RecordedStep) -> list[Encoded]:
    """Recompute the outputs of `execution` without storing them."""
    hints, names = typing.get_type_hints(step.function), step.argument_names
    arguments = {names[stored]: value for stored, value in execution.parameters.items()}
    for role in {link.role for link in execution.inputs}:
        digests = [link.digest for link in execution.inputs if link.role == role]
        arguments[names[role]] = _build_refs(digests, hints[names[role]])
    result = step.function(**arguments)
    return [encode_artifact(value) for value in (result if isinstance(result, tuple) else [result])]


def _build_refs(digests: list[str], hint: Any) -> Any:
    """Build the value for `hint`: `Ref[T]` or `list[Ref[T]]`, either of which may be optional."""
    origin, inner_hint = typing.get_origin(hint), typing.get_args(hint)[0]
    if origin is list:
        return [_build_refs([digest], inner_hint) for digest in digests]
    return Ref(digests[0], inner_hint) if origin is Ref else _build_refs(digests, inner_hint)


@functools.cache
def _import_steps() -> None:
    for module in pkgutil.iter_modules(flows.steps.__path__, "flows.steps."):
        import_module(module.name)
