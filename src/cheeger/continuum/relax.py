"""Smoothing a set until its border is a minimal one.

The least cut of a graph swerves through the gaps in the sample. Diffusing a set and thresholding it
again moves its border by its mean curvature (Merriman, Bence and Osher), and averages the gaps out.
A set holds a `share` from 0 to 1 of each cell, so that its border can move by less than a cell.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cheeger._core.arrays import Flags, Floats, Integers
from cheeger._core.jit import compiled
from cheeger.continuum.space import Space
from cheeger.graph.csr import Indices

_SETTLED = 1e-3  # a value this near 0 or 1 does not wake its neighbours
_SHARPNESS = 1.4  # the threshold then takes about two cells to go from 0 to 1
_MOMENTUM = 0.7  # triples the pace of long, slow bends, and stays stable
_BLUR = 0.35  # the most variance, over the squared radius of the set
_FEW_STEPS = 4  # a threshold as soft as suits fewer would let a set smear
_BISECTIONS = 24
_ASLEEP, _AWAKE, _SPREAD = range(3)


class Schedule(NamedTuple):
    """The steps of the random walk before each threshold, and the number of such rounds."""

    steps: int
    rounds: int


def relax(space: Space, side: Flags, fraction: float | None, schedule: Schedule) -> Floats:
    """Shorten the border at a `fraction` of the volume or, with None, lower the Cheeger ratio."""
    volumes, total = space.graph.sizes, space.graph.sizes.sum()
    if fraction is None and volumes @ side > total / 2:
        side = ~side
    share = softened(space, side.astype(float))
    steps = min(schedule.steps, _most_steps(space, side))
    sharpness, previous = _SHARPNESS * math.sqrt(max(steps, _FEW_STEPS)), None
    for _ in range(schedule.rounds):
        values, band = diffuse(space, share, steps)
        if not len(band):
            break
        ahead = values[band]
        if previous is not None:
            ahead += _MOMENTUM * (ahead - previous[band])
        # Where the steps are longer, the same curvature moves the values further.
        own, radii, size = volumes[band], space.near.distances[band, -1], volumes @ share
        slope = sharpness / values.max()  # a small set is flattened as well as blurred
        base, gain = 0.5 + slope * (ahead - 0.5), slope * radii.astype(float)
        price = _price_for(base, gain, own, (fraction or 0.5) * total - size + own @ share[band])
        if fraction is None:  # grow while volume costs less than the ratio, but not past one half
            leaked = (own / radii) @ (share[band] * (1 - values[band]))
            price = min(price, leaked / (2 * size))
        moved = share.copy()
        moved[band] = np.clip(base + price * gain, 0, 1)
        if moved.max() <= 0.5:
            break
        share, previous = moved, values
    return share


def softened(space: Space, share: Floats) -> Floats:
    """Move the shares along the border just off 0 and 1, so that `diffuse` starts from them."""
    along = space.near.on_border(share > 0.5)
    return np.where(along, np.clip(share, _SETTLED, 1 - _SETTLED), share)


def _most_steps(space: Space, side: Flags) -> int:
    """Return the steps that blur over about half of the set. More would dissolve it."""
    count = min(np.count_nonzero(side), np.count_nonzero(~side))
    squared_radius = (count / space.near.indices.shape[1]) ** (2 / space.dim)
    step_variance = 1 / (space.dim + 4)
    return max(round(float(_BLUR * squared_radius / step_variance)), 1)


def diffuse(space: Space, share: Floats, steps: int) -> tuple[Floats, Integers]:
    """Average over some steps of the walk, working outwards from the shares between 0 and 1.

    Also return the vertices that were reached.
    """
    values, state = np.stack([share, share]), np.where((share > 0) & (share < 1), _AWAKE, _ASLEEP)
    state = state.astype(np.uint8)
    _walk(values, state, np.empty(len(share), np.int64), space.near.indices, space.chances, steps)
    return values[steps % 2], np.flatnonzero(state)


@compiled(reorder=True, borrows=True)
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


@compiled(reorder=True, borrows=True)
def _walk(
    values: Floats,
    state: NDArray[np.uint8],
    band: Integers,
    indices: Indices,
    chances: NDArray[np.float32],
    steps: int,
) -> None:
    """Step back and forth between the two rows of `values`. `band` is room for the woken."""
    count = 0
    for vertex in range(len(state)):
        if state[vertex] != _ASLEEP:
            band[count] = vertex
            count += 1
    for step in range(steps):
        old, new = values[step % 2], values[1 - step % 2]
        for index in range(count):
            vertex = band[index]
            if state[vertex] == _AWAKE and (step == 0 or _SETTLED < old[vertex] < 1 - _SETTLED):
                state[vertex] = _SPREAD
                for rank in range(indices.shape[1]):
                    other = indices[vertex, rank]
                    if state[other] == _ASLEEP:
                        band[count], state[other] = other, _AWAKE
                        count += 1
        for index in range(count):
            vertex, change = band[index], 0.0
            own = old[vertex]
            for rank in range(indices.shape[1]):
                change += chances[vertex, rank] * (old[np.uint32(indices[vertex, rank])] - own)
            new[vertex] = own + change
