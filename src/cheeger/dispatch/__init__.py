"""The public functions that also take Dask collections. Dask is loaded only when given one.

Each family has a module of its own, so that using one does not import the others.
"""

import functools
import importlib
import inspect
from collections.abc import Callable
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def also_on_dask(function: Callable[Arguments, Result], module: str) -> Callable[Arguments, Result]:
    """Send calls with a Dask collection to the namesake in a module of `cheeger.distributed`."""

    @functools.wraps(function)
    def either(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if not any(type(each).__module__.startswith("dask.") for each in (*args, *kwargs.values())):
            return function(*args, **kwargs)
        call = inspect.signature(function).bind(*args, **kwargs)
        call.apply_defaults()
        namesakes = importlib.import_module(f"cheeger.distributed.{module}")
        result: Result = getattr(namesakes, function.__name__)(*call.args, **call.kwargs)
        return result

    either.__module__ = "cheeger"  # where pickle will find it
    return either
