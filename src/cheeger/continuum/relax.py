"""Smoothing a set until its border is a minimal one.

The least cut of a graph swerves through the gaps in the sample. Diffusing a set and thresholding it
again moves its border by its mean curvature (Merriman, Bence and Osher), and averages the gaps out.
A set is a `share` from 0 to 1 of each cell, so that its border can move by less than a cell.
"""

import math

import numpy as np

from cheeger._core.arrays import Flags, Floats, Integers
from cheeger._core.jit import compiled
from cheeger.continuum.space import Space
from cheeger.graph.csr import Indices

_SETTLED = 1e-3  # a value this near 0 or 1 does not wake its neighbours
_SHARPNESS = 1.4
_MOMENTUM = 0.7
_BISECTIONS = 24


def diffuse(space: Space, share: Floats, steps: int) -> tuple[Floats, Integers]:
    """Return the values after some steps of the random walk, and the vertices that took part."""
    values, spare = share.copy(), share.copy()
    band = np.empty(len(share), np.int64)
    count = _walk(
        space.near.indices,
        space.chances,
        values,
        spare,
        band,
        np.zeros(len(share), np.uint8),
        steps,
    )
    return (spare if steps % 2 else values), np.sort(band[:count])


def relax(space: Space, side: Flags, fraction: float | None, steps: int, rounds: int) -> Floats:
    """Shorten the border at a `fraction` of the volume or, with None, lower the Cheeger ratio."""
    volumes, total = space.graph.sizes, space.graph.sizes.sum()
    slope = _SHARPNESS * math.sqrt(steps)
    share, previous = np.abs(side - _SETTLED * space.on_border(side)), None
    for _ in range(rounds):
        if fraction is None and volumes @ share > total / 2 * (1 + 1e-3):
            share, previous = 1 - share, None
        values, band = diffuse(space, share, steps)
        if not len(band):
            break
        own = volumes[band]
        degrees = own / space.near.distances[band, -1]
        ahead = values[band]
        if previous is not None:
            ahead = ahead + _MOMENTUM * (ahead - previous[band])
        previous = values
        base, gain = 0.5 + slope * (ahead - 0.5), slope * own / degrees
        size = volumes @ share
        wanted = (fraction or 0.5) * total - size + own @ share[band]
        price = _price_for(base, gain, own, wanted)
        if fraction is None:
            energy = degrees @ (share[band] * (1 - values[band]))
            price = min(price, energy / (2 * size))
        moved = share.copy()
        moved[band] = np.clip(base + price * gain, 0, 1)
        if not 0 < volumes @ moved < total:
            break
        share = moved
    return share


@compiled(reorder=True)
def _price_for(base: Floats, gain: Floats, volumes: Floats, wanted: float) -> float:
    """Return the price at which the shares `base + price * gain`, clipped, hold a volume."""
    low, high = np.inf, -np.inf
    for i in range(len(base)):
        low, high = min(low, -base[i] / gain[i]), max(high, (1 - base[i]) / gain[i])
    for _ in range(_BISECTIONS):
        price, held = (low + high) / 2, 0.0
        for i in range(len(base)):
            held += volumes[i] * min(max(base[i] + price * gain[i], 0.0), 1.0)
        low, high = (price, high) if held < wanted else (low, price)
    return (low + high) / 2


@compiled(reorder=True)
def _walk(
    indices: Indices,
    chances: Floats,
    values: Floats,
    spare: Floats,
    band: Integers,
    state: Flags,
    steps: int,
) -> int:
    count = 0
    for vertex in range(len(values)):
        if 0 < values[vertex] < 1:
            band[count], state[vertex] = vertex, 1
            count += 1
    for step in range(steps):
        for index in range(count):
            vertex = band[index]
            if state[vertex] == 1 and (step == 0 or _SETTLED < values[vertex] < 1 - _SETTLED):
                state[vertex] = 2
                for other in indices[vertex]:
                    if not state[other]:
                        band[count], state[other] = other, 1
                        count += 1
        for index in range(count):
            vertex, change = band[index], 0.0
            own = values[vertex]
            for rank in range(indices.shape[1]):
                change += chances[vertex, rank] * (values[np.uint32(indices[vertex, rank])] - own)
            spare[vertex] = own + change
        values, spare = spare, values
    return count
