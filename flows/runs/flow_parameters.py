"""Exposes each field of `Settings` as a typed, documented parameter of a Prefect flow."""

import functools
import inspect
import operator
import typing
from collections.abc import Callable
from types import NoneType
from typing import Annotated, Any, Literal

from pydantic import Field

from flows.runs.settings import COUNT_RANGE_PATTERN, CountRange, Settings, describe_setting

# Titles label the tabs of the Prefect UI's form, which would otherwise read "None" and "str".
Saved = Annotated[None, Field(title="As saved")]


def expand_settings[R](function: Callable[..., R]) -> Callable[..., R]:
    """Replace the `settings` parameter of `function` by one optional parameter per setting."""
    annotations = typing.get_type_hints(Settings)
    parameters = list(inspect.signature(function).parameters.values())
    index = [parameter.name for parameter in parameters].index("settings")
    parameters[index : index + 1] = [
        parameters[index].replace(name=name, annotation=_to_form_type(annotation))
        for name, annotation in annotations.items()
    ]
    signature = inspect.signature(function).replace(parameters=parameters)

    @functools.wraps(function)
    def call_with_settings(*args: Any, **kwargs: Any) -> R:
        arguments = signature.bind(*args, **kwargs).arguments
        settings = {name: arguments.pop(name, None) for name in annotations}
        return function(**arguments, settings=settings)

    descriptions = "".join(f"\n    {name}: {describe_setting(name)}" for name in annotations)
    wrapper: Any = call_with_settings
    wrapper.__doc__ = f"{inspect.getdoc(function)}{descriptions}"
    wrapper.__signature__ = signature
    wrapper.__annotate__ = lambda _: {item.name: item.annotation for item in parameters}
    return call_with_settings


def _to_form_type(annotation: Any) -> Any:
    is_union = typing.get_origin(annotation) is typing.Union
    options = map(_add_title, typing.get_args(annotation)) if is_union else [annotation]
    return functools.reduce(operator.or_, [*(o for o in options if o is not NoneType), Saved])


def _add_title(option: Any) -> Any:
    if option is int:
        return Annotated[int, Field(ge=1, title="Number")]
    if option is CountRange:
        return Annotated[str, Field(pattern=COUNT_RANGE_PATTERN, title="Range")]
    if typing.get_origin(option) is Literal:
        return Annotated[option, Field(title=" or ".join(typing.get_args(option)).capitalize())]
    return option
