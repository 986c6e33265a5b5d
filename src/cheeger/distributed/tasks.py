"""The few shapes of task graph that the jobs are made of.

Every task is a pure function of others, and nothing is scattered, so Dask can redo whatever a lost
worker held. Parts are always joined in one order, so a result does not depend on the cluster.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

import dask
import numpy as np
from dask.utils import format_bytes, funcname
from distributed import get_client
from distributed.system import MEMORY_LIMIT

from cheeger._core.workers import Workers, chunks

Outcome = TypeVar("Outcome")
#: A value that Dask will compute.
Lazy: TypeAlias = Any
#: The pieces that are bound for each of some numbered places.
Parcels: TypeAlias = dict[int, list[Any]]

_RESIDENT = 350e6  # bytes that a worker takes for its libraries and kernels
_FAN_IN = 8  # parts merged at once: few enough to hold together
_FAN_OUT = 64  # places served in one stage of an exchange, which takes as many tasks for each part


def each(function: Callable[..., Any], *columns: Iterable[Any]) -> list[Lazy]:
    """Apply `function` lazily, as `map` does. It is sent once to a worker, with all it holds."""
    shared = dask.delayed([function], name=None, traverse=False)
    call = dask.delayed(_call, name=funcname(function).strip("_"), pure=False)
    return [call(shared, *items) for items in zip(*columns, strict=True)]


def together(function: Callable[[list[Any]], Any], parts: Sequence[Lazy]) -> Lazy:
    """Apply `function` lazily to the list of all the parts, on one worker."""
    return each(function, [list(parts)])[0]


def fold(merge: Callable[[list[Any]], Any], parts: Sequence[Lazy]) -> Lazy:
    """Merge the parts, a few at a time and in order, until one is left."""
    while len(parts) > 1:
        parts = each(merge, [list(parts[group]) for group in chunks(len(parts), _FAN_IN)])
    return parts[0]


def gathered(parts: Sequence[Lazy]) -> Lazy:
    """Join tuples of arrays, column by column, into one list on one worker."""
    return together(end_to_end, parts)


def end_to_end(parts: Iterable[Sequence[Any]]) -> list[Any]:
    """Join the first arrays of all the parts, and the second, and so on."""
    return list(map(np.concatenate, zip(*parts, strict=True)))


def compute(lazy: Lazy, workers: Workers, stage: str) -> Any:
    """Run a stage, on the current client if there is one, and return its result."""
    workers.report(stage, 0.0)
    (result,) = dask.compute(lazy)
    workers.report(stage, 1.0)
    return result


def keep(*lists: list[Lazy]) -> tuple[list[Lazy], ...]:
    """Start on some parts, and leave them with the workers for several stages to use."""
    return tuple(dask.persist(*lists))


def exchange(parcels: Sequence[Lazy], places: int) -> list[Lazy]:
    """Turn each part's `Parcels` into each place's list of pieces, in the order of the parts."""
    return list(_deliver(parcels, range(places)))


def pooled(parcels: Sequence[Lazy], size: float = _FAN_IN) -> list[Lazy]:
    """Put light `Parcels` together, so many at a time, so that an exchange takes fewer tasks."""
    batches = chunks(len(parcels), int(np.clip(size, 1, _FAN_OUT)))
    return each(_pool, [list(parcels[b]) for b in batches]) if size >= 2 else list(parcels)


def require_room(needed: float, what: str, remedy: str) -> None:
    """Refuse a step that would need more bytes on one worker than the smallest may use."""
    try:
        workers = get_client().scheduler_info(n_workers=-1)["workers"].values()
    except ValueError:  # no client: the tasks run in this process
        workers = []
    limit = min(
        (worker["memory_limit"] or MEMORY_LIMIT for worker in workers), default=MEMORY_LIMIT
    )
    if (needed := needed + _RESIDENT) > limit:
        raise MemoryError(
            f"{what} would need about {format_bytes(int(needed))} on one worker, which may use "
            f"{format_bytes(limit)}. Raise the workers' `memory_limit`, or {remedy}."
        )


def _call(shared: list[Callable[..., Outcome]], *arguments: Any) -> Outcome:
    return shared[0](*arguments)


def _deliver(parcels: Sequence[Lazy], places: range) -> Iterator[Lazy]:
    """Pass through depots when there are many places, lest the tasks number parts × places."""
    step = -(-len(places) // _FAN_OUT)
    for group in chunks(len(places), step):
        served = places[group]
        picked = [dask.delayed(_pick)(parcel, served.start, served.stop) for parcel in parcels]
        if len(served) == 1:
            yield together(functools.partial(_arrivals, served.start), picked)
        else:
            yield from _deliver(pooled(picked, _FAN_OUT), served)


def _pick(parcels: Parcels, start: int, stop: int) -> Parcels:
    return {place: parcels[place] for place in range(start, stop) if place in parcels}


def _pool(several: list[Parcels]) -> Parcels:
    return {place: _arrivals(place, several) for place in set().union(*several)}


def _arrivals(place: int, several: list[Parcels]) -> list[Any]:
    return [piece for parcels in several for piece in parcels.get(place, [])]
