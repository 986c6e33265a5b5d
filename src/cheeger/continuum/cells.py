"""The volume of each point's Voronoi cell, within the space that the points fill.

Volumes from a local density are each off by a quarter, and too large along an edge. Cells tile the
space, so their sums are nearly exact, whether the sample is random, graded or a lattice.
"""

import functools
from typing import NamedTuple

import numpy as np

from cheeger._core.arrays import Flags, Floats
from cheeger._core.jit import compiled
from cheeger._core.workers import Workers, chunks
from cheeger.continuum.tangents import Neighbourhoods
from cheeger.geometry.kernels import ball_volume

_RAYS = {1: 2, 2: 32}  # enough to measure a cell to a few per cent, with no bias
_RAYS_IN_SPACE = 64
_FANS = 31  # differently turned, so that the cells of a lattice do not all share one error
_SPREADING_STEPS = 40
# A neighbour further off the tangent plane than this share of the neighbourhood's radius lies round
# a bend or on another sheet. Anything less may be noise, and is ignored.
_OFF_PLANE = 0.4


class Cells(NamedTuple):
    """The volume of each cell, and whether its point is outermost in some direction."""

    volumes: Floats
    outermost: Flags
    steepness: Floats


def measure_cells(near: Neighbourhoods, workers: Workers) -> Cells:
    """Measure the cells along rays in their tangent planes, clipped to their neighbours' hull.

    The hull of a random sample falls short of the edge by one point's volume for each of its
    corners, on average (Efron's identity), so each corner is given that much more.
    """
    n, fans = len(near.points), _fans(near.dim)
    cells = Cells(np.empty(n), np.empty(n, bool), np.empty(n))

    def measure(part: slice) -> None:
        room = np.empty((4, fans.shape[2]))
        own = Cells(*(column[part] for column in cells))
        _cast_rays(own, near.flattened(part), near.distances[part], fans, room)

    workers.map(measure, chunks(n, near.chunk), "Measuring volumes")
    volumes, corners = ball_volume(near.dim) * cells.volumes, np.flatnonzero(cells.outermost)
    volumes[corners] += volumes[near.indices[corners]].mean(axis=1)
    return cells._replace(volumes=volumes)


@functools.cache
def _fans(dim: int) -> Floats:
    """Return sets of evenly spread unit vectors, of shape (sets, dim, rays)."""
    rng = np.random.default_rng(0)
    half = _RAYS.get(dim, _RAYS_IN_SPACE) // 2
    if dim <= 2:
        angles = np.pi * np.arange(half) / half
        rays = np.column_stack([np.cos(angles), np.sin(angles)])[:, :dim]
    else:
        rays = rng.standard_normal((half, dim))
        for _ in range(_SPREADING_STEPS):  # each ray is pushed off the lines of those nearest to it
            rays /= np.linalg.norm(rays, axis=1, keepdims=True)
            rays -= 0.2 * (rays @ rays.T - np.eye(half)) ** 9 @ rays
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    turns = np.linalg.qr(rng.standard_normal((_FANS, dim, dim)))[0]
    return np.ascontiguousarray(turns @ np.vstack([rays, -rays]).T)


@compiled(reorder=True)
def _cast_rays(cells: Cells, flat: Floats, distances: Floats, fans: Floats, room: Floats) -> None:
    """Store the mean over the rays of (the distance to the cell's wall) ** dim."""
    count, dim = flat.shape[1:]
    along, nearness, extent = room[0], room[1], room[2]  # nearness is one over that distance
    rays = len(along)
    for point in range(len(flat)):
        fan, radius = fans[point % len(fans)], distances[point, count - 1]
        for ray in range(rays):
            nearness[ray], extent[ray] = 1 / radius, 0.0
        bend = _bend(flat[point], distances[point])
        cells.steepness[point] = bend * radius**2
        for j in range(count):
            squared = 0.0
            for ray in range(rays):
                along[ray] = 0.0
            for axis in range(dim):
                offset = flat[point, j, axis]
                squared += offset * offset
                for ray in range(rays):
                    along[ray] += offset * fan[axis, ray]
            if distances[point, j] ** 2 - squared > (_OFF_PLANE * radius) ** 2 or squared == 0:
                squared = distances[point, j] ** 2
            else:  # an arc is longer than its shadow on the plane
                squared *= 1 + 2 / 3 * bend * squared
            for ray in range(rays):
                wall = along[ray] * (2 / squared)
                nearness[ray] = wall if wall > nearness[ray] else nearness[ray]
                extent[ray] = along[ray] if along[ray] > extent[ray] else extent[ray]
        cells.outermost[point] = _clip_to_hull(nearness, extent, fan, radius)
        total = 0.0
        for ray in range(rays):
            power = 1.0
            for _ in range(dim):
                power *= nearness[ray]
            total += 1 / power
        cells.volumes[point] = total / rays


@compiled(inline=True)
def _bend(flat: Floats, distances: Floats) -> float:
    """Fit (height above the plane)² = bend · distance⁴. Noise hardly shows in that."""
    heights = fourth_powers = 0.0
    for j in range(len(flat)):
        heights += distances[j] ** 2
        fourth_powers += distances[j] ** 4
        for axis in range(flat.shape[1]):
            heights -= flat[j, axis] ** 2
    return heights / fourth_powers


@compiled(inline=True)
def _clip_to_hull(nearness: Floats, extent: Floats, fan: Floats, radius: float) -> bool:
    """Stop the rays at each plane past which there is no neighbour. Is the point on such a one?"""
    least, outermost = np.inf, False
    for ray in range(len(nearness)):
        least = min(least, nearness[ray])
    for plane in range(len(extent)):
        if extent[plane] * least < 1:
            outermost |= extent[plane] == 0
            for ray in range(len(nearness)):
                cosine = 0.0
                for axis in range(len(fan)):
                    cosine += fan[axis, plane] * fan[axis, ray]
                nearness[ray] = max(nearness[ray], cosine / (extent[plane] + 1e-9 * radius))
    return outermost
